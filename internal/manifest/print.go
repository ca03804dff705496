package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"go.yaml.in/yaml/v3"
)

// YAML prints objects as kops does: as kops.k8s.io/v1alpha2, with sorted keys and --- between blank lines.
func YAML(objects ...Object) []byte {
	var out bytes.Buffer
	for i, object := range objects {
		if i > 0 {
			out.WriteString("\n---\n\n")
		}
		encoder := yaml.NewEncoder(&out)
		encoder.SetIndent(2)
		encoder.CompactSeqIndent()
		if err := errors.Join(encoder.Encode(toNode(object.written().root)), encoder.Close()); err != nil {
			panic(fmt.Sprintf("printing %s, which decoding accepted: %v", object.written().id(), err))
		}
	}
	return out.Bytes()
}

// MarshalJSON prints the object as written, like [YAML].
func (d document) MarshalJSON() ([]byte, error) {
	return json.Marshal(d.root)
}

func toNode(value any) *yaml.Node {
	switch value := value.(type) {
	case block:
		n := &yaml.Node{Kind: yaml.MappingNode}
		for _, key := range sortedKeys(value) {
			n.Content = append(n.Content, textNode(key), toNode(value[key]))
		}
		return n
	case []any:
		n := &yaml.Node{Kind: yaml.SequenceNode}
		for _, v := range value {
			n.Content = append(n.Content, toNode(v))
		}
		return n
	case string:
		return textNode(value)
	}
	return plainNode(fmt.Sprint(value))
}

// The encoder quotes what YAML 1.2 would misread. These need quotes as well: what YAML 1.1, and so kops, takes for a
// bool, a base-60 number or a special key; and lines that a block scalar would not give back, because they start with
// white space, hold an unusual line break, or would swallow the blank line before a separator.
var needsQuotes = matcher(`^(?i:y|n|yes|no|on|off|<<|=|[-+]?\d[\d_]*(:[0-5]?\d)+(\.[\d_]*)?)$|^\s|\n\n$|[\x{85}\x{2028}\x{2029}]`)

func textNode(text string) *yaml.Node {
	n := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}
	if needsQuotes(text) {
		n.Style = yaml.DoubleQuotedStyle
	}
	return n
}

// plainNode returns text as if it stood unquoted in a file.
func plainNode(text string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Value: text}
}
