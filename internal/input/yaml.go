package input

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	maxDocuments = 10_000
	// maxDepth is more than twice that of the deepest CustomResourceDefinitions.
	maxDepth = 100
	// These two are for a whole file, with its aliases expanded. Keys count as values.
	maxValues = 1_000_000
	maxText   = MaxAddon
)

// LimitError says which limit a YAML file has passed.
type LimitError struct {
	// Line is 0 if the parser has not said.
	Line   int
	Reason string
}

func (e LimitError) Error() string {
	if e.Line == 0 {
		return e.Reason
	}
	return fmt.Sprintf("line %d: %s", e.Line, e.Reason)
}

var (
	tooDeep  = fmt.Sprintf("is nested more than %d levels deep", maxDepth)
	tooMuch  = fmt.Sprintf("holds more than %d MiB of text, with its aliases expanded", maxText>>20)
	tooMany  = fmt.Sprintf("holds more than %d documents; split the file", maxDocuments)
	tooLarge = fmt.Sprintf("has a document of more than %d MiB", MaxFile>>20)
)

// CheckYAML returns a LimitError if text must not be given to a parser. Mistakes of syntax are that parser's to word.
func CheckYAML(text []byte) error {
	for _, err := range Documents(text, maxValues) {
		if _, passed := errors.AsType[LimitError](err); passed {
			return err
		}
	}
	return nil
}

// Documents yields the root of each YAML document, up to the first mistake of syntax or LimitError.
// Together they may hold so many values.
func Documents(text []byte, values int) iter.Seq2[*yaml.Node, error] {
	return func(yield func(*yaml.Node, error) bool) {
		// A parsed document takes up to a hundred times the room of its text, so each has a limit of its own.
		document := &io.LimitedReader{R: bytes.NewReader(text), N: MaxFile + 1}
		spent := budget{mostValues: values}
		for root, err := range Unlimited(document) {
			switch spent.documents++; {
			case document.N == 0:
				err = LimitError{Reason: tooLarge}
			case err != nil && strings.Contains(err.Error(), "exceeded max depth"): // the parser's own, far above ours
				err = LimitError{Reason: tooDeep}
			case err != nil:
			case spent.documents > maxDocuments:
				err = LimitError{root.Line, tooMany}
			default:
				err = spent.add(root, 0)
			}
			if document.N = MaxFile + 1; !yield(root, err) || err != nil {
				return
			}
		}
	}
}

// Unlimited is Documents for what prusik has written itself.
func Unlimited(r io.Reader) iter.Seq2[*yaml.Node, error] {
	return func(yield func(*yaml.Node, error) bool) {
		for stream := yaml.NewDecoder(r); ; {
			var document yaml.Node
			if err := stream.Decode(&document); errors.Is(err, io.EOF) {
				return
			} else if err != nil {
				yield(nil, err)
				return
			}
			if !yield(document.Content[0], nil) {
				return
			}
		}
	}
}

type budget struct{ documents, values, mostValues, text int }

// add walks n as a reader would, through its aliases. It stops at a limit, so a bomb or a cycle costs little.
func (b *budget) add(n *yaml.Node, depth int) error {
	line := n.Line
	if n.Kind == yaml.AliasNode {
		n = n.Alias
	}
	b.values, b.text = b.values+1, b.text+len(n.Value)
	switch {
	case depth > maxDepth:
		return LimitError{line, tooDeep}
	case b.values > b.mostValues:
		return LimitError{line, fmt.Sprintf("holds more than %d values, with any aliases expanded", b.mostValues)}
	case b.text > maxText:
		return LimitError{line, tooMuch}
	}
	for _, inner := range n.Content {
		if err := b.add(inner, depth+1); err != nil {
			return err
		}
	}
	return nil
}
