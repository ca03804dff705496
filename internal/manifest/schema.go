package manifest

import (
	_ "embed"
	"maps"
	"slices"
	"strings"
	"sync"
	"unicode"
)

//go:embed schema.txt
var schemaText string

// schema returns the block types of schema.txt by name. The head of that file explains its form.
var schema = sync.OnceValue(func() map[string]*valueType { return parseSchema(schemaText) })

type shape int

const (
	scalarShape shape = iota
	blockShape
	listShape
	mapShape
	anyShape
)

// A valueType says what may be written at a path.
type valueType struct {
	shape shape
	name  string     // of a scalar or a block
	words []string   // the values of a scalar that is an enumeration
	elem  *valueType // of a list or a map

	fields []*field
	choice bool // the block takes exactly one field
	flags  bool // the block holds a component's flags
}

// A field is a key of a block.
type field struct {
	name     string
	typ      *valueType
	required bool
	flag     string // empty unless the field is a component's flag
	repeated bool   // the flag is given once for each value
	verdicts verdicts
}

// verdicts holds an entry for each provider that does not honour a field.
type verdicts map[string]verdict

// A verdict says why a field is not honoured.
type verdict struct {
	reason string
	refuse bool
	unless []string // values that are honoured all the same
}

// field finds a field by its name in any letter case, or returns nil.
func (t *valueType) field(name string) *field {
	for _, f := range t.fields {
		if strings.EqualFold(f.name, name) {
			return f
		}
	}
	return nil
}

// at returns the type below a chain of fields, or one with no name and no fields if there is none.
func (t *valueType) at(path string) *valueType {
	for name := range strings.SplitSeq(path, ".") {
		f := t.field(name)
		if f == nil {
			return &valueType{}
		}
		t = f.typ
	}
	return t
}

func (t *valueType) fieldNames() []string {
	names := make([]string, len(t.fields))
	for i, f := range t.fields {
		names[i] = f.name
	}
	return names
}

// walk visits every field below t. Paths mark a list's items with [].
func (t *valueType) walk(path string, visit func(path string, f *field)) {
	if t.shape == listShape {
		t.elem.walk(path+"[]", visit)
	}
	for _, f := range t.fields {
		visit(child(path, f.name), f)
		f.typ.walk(child(path, f.name), visit)
	}
}

func sortedKeys[V any](m map[string]V) []string {
	return slices.Sorted(maps.Keys(m))
}

// schemaParser reads schema.txt. The file is part of the program, so a test checks it rather than the parser.
type schemaParser struct {
	blocks   map[string]*valueType
	declared map[string]verdict // by key
	block    *valueType         // the one being declared
	verdicts verdicts           // for the fields that follow
}

func parseSchema(text string) map[string]*valueType {
	p := schemaParser{blocks: map[string]*valueType{}, declared: map[string]verdict{}}
	for line := range strings.Lines(text) {
		if words := strings.Fields(line); len(words) > 0 && words[0] != "#" {
			p.line(words[0], words[1:])
		}
	}
	return p.blocks
}

func (p *schemaParser) line(head string, rest []string) {
	switch head {
	case "note", "refuse":
		p.declared[rest[0]] = verdict{reason: strings.Join(rest[1:], " "), refuse: head == "refuse"}
	case "type":
		p.block, p.verdicts = p.valueType(rest[0]), nil
		p.block.choice = slices.Contains(rest, "choice")
		p.block.flags = slices.Contains(rest, "flags")
	case "->":
		p.verdicts = verdicts{}
		for rule := range strings.SplitSeq(strings.Join(rest, " "), ", ") {
			p.rule(rule)
		}
	default:
		typ := p.valueType(head)
		for _, word := range rest {
			p.block.fields = append(p.block.fields, p.field(word, typ))
		}
	}
}

// rule reads KEY [unless A|B] [on PROVIDER].
func (p *schemaParser) rule(text string) {
	text, only, _ := strings.Cut(text, " on ")
	key, unless, excepted := strings.Cut(text, " unless ")
	v := p.declared[key]
	if excepted {
		v.unless = strings.Split(unless, "|")
	}
	if only != "" {
		p.verdicts[only] = v
		return
	}
	p.verdicts[CloudLocal], p.verdicts[CloudAWS] = v, v
}

func (p *schemaParser) field(word string, typ *valueType) *field {
	f := &field{typ: typ, verdicts: p.verdicts}
	word, f.required = strings.CutSuffix(word, "!")
	word, f.repeated = strings.CutSuffix(word, "*")
	f.name, f.flag, _ = strings.Cut(word, "=")
	if f.flag == "" && p.block.flags && f.verdicts == nil && typ.shape != blockShape {
		f.flag = kebab(f.name)
	}
	return f
}

func (p *schemaParser) valueType(word string) *valueType {
	if elem, ok := strings.CutPrefix(word, "[]"); ok {
		return &valueType{shape: listShape, elem: p.valueType(elem)}
	}
	if elem, ok := strings.CutPrefix(word, "map:"); ok {
		return &valueType{shape: mapShape, elem: p.valueType(elem)}
	}
	switch {
	case word == "any":
		return &valueType{shape: anyShape}
	case strings.Contains(word, "|"):
		return &valueType{name: "enum", words: strings.Split(word, "|")}
	case unicode.IsLower(rune(word[0])):
		return &valueType{name: word}
	}
	if p.blocks[word] == nil {
		p.blocks[word] = &valueType{shape: blockShape, name: word}
	}
	return p.blocks[word]
}
