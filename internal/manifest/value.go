package manifest

import (
	"fmt"
	"math"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// A decoder builds one document from YAML nodes, guided by the schema. It leaves out what does not fit and says why.
type decoder struct {
	document
	kind string
	errs Errors
}

func newDecoder(file, kind string) *decoder {
	return &decoder{document: document{file: file, lines: map[string]int{}}, kind: kind}
}

func (d *decoder) fail(path, format string, args ...any) {
	d.failAt(d.line(path), path, format, args...)
}

func (d *decoder) failAt(line int, path, format string, args ...any) {
	if !d.givenUp() {
		d.errs = append(d.errs, Error{File: d.file, Line: line, Path: path, Message: fmt.Sprintf(format, args...)})
		d.flaws = append(d.flaws, path)
	}
}

func (d *decoder) givenUp() bool { return len(d.errs) > maxMistakes }

// value returns n as a value of type t, or nil if it is none.
func (d *decoder) value(n *yaml.Node, t *valueType, path string) any {
	if tag := n.ShortTag(); tag == "!!binary" || !strings.HasPrefix(tag, "!!") {
		d.fail(path, "the YAML tag %s is not supported; quote a value that starts with !", tag)
		return nil
	}
	switch {
	case d.givenUp():
		return nil
	case len(path) > maxPath:
		d.fail(path, "has a path of more than %d characters", maxPath)
		return nil
	case n.Kind == yaml.SequenceNode && len(n.Content) > maxItems:
		d.fail(path, "has more than %d items", maxItems)
		return nil
	case t.shape == anyShape:
		return d.unchecked(n, t, path)
	case t.shape == blockShape && n.Kind == yaml.MappingNode:
		return d.block(n, t, path)
	case t.shape == mapShape && n.Kind == yaml.MappingNode:
		return d.mapping(n, t.elem, path)
	case t.shape == listShape && n.Kind == yaml.SequenceNode:
		return d.list(n, t.elem, path)
	case t.shape == scalarShape && n.Kind == yaml.ScalarNode && !isNull(n):
		value, err := t.scalar(n)
		if err != nil {
			d.fail(path, "%v", err)
			return nil
		}
		return value
	}
	want := map[shape]string{scalarShape: "a single value", blockShape: "a mapping", mapShape: "a mapping", listShape: "a list"}
	d.fail(path, "want %s, not %s", want[t.shape], describe(n))
	return nil
}

func (d *decoder) block(n *yaml.Node, t *valueType, path string) block {
	out := block{}
	for _, e := range d.entries(n, t, path) {
		at := child(path, e.key)
		d.lines[at] = e.line
		switch f := t.field(e.key); {
		case d.givenUp():
		case f == nil:
			d.fail(at, "%s", unknownField(d.kind, t, e.key))
			if meant := nearestField(t, e.key); meant != "" {
				d.flaws = append(d.flaws, child(path, meant))
			}
		case isUnset(e.value, f.typ):
		default:
			keep(out, e.key, d.value(e.value, f.typ, at))
		}
	}
	d.require(out, t, path)
	return out
}

// require reports the fields that a block must have and has not.
func (d *decoder) require(values block, t *valueType, path string) {
	for _, f := range t.fields {
		if at := child(path, f.name); f.required && isEmpty(values[f.name]) && !d.flawed(at) {
			d.fail(at, "is required")
		}
	}
	if t.choice && len(values) != 1 && !d.flawed(path) {
		d.fail(path, "takes exactly one of %s, written as in \"%s: {}\"", strings.Join(t.fieldNames(), ", "), t.fields[0].name)
	}
}

func (d *decoder) mapping(n *yaml.Node, elem *valueType, path string) block {
	out, entries := block{}, d.entries(n, &valueType{}, path)
	if len(entries) > maxItems {
		d.fail(path, "has more than %d keys", maxItems)
		return out
	}
	for _, e := range entries {
		at := child(path, e.key)
		d.lines[at] = e.line
		switch {
		case !utf8.ValidString(e.key): // only the command line can give such a key
			d.fail(path, "the key %q is not UTF-8 text", e.key)
		case isNull(e.value) && elem.name == "string":
			out[e.key] = "" // a label without a value
		default:
			keep(out, e.key, d.value(e.value, elem, at))
		}
	}
	return out
}

// list returns nil if any item is bad: leaving that one out would renumber the others in later messages.
func (d *decoder) list(n *yaml.Node, elem *valueType, path string) any {
	out, whole := make([]any, len(n.Content)), true
	for i, inner := range n.Content {
		d.lines[item(path, i)] = inner.Line
		out[i] = d.value(resolve(inner), elem, item(path, i))
		whole = whole && out[i] != nil
	}
	if !whole {
		return nil
	}
	return out
}

// unchecked reads one of Kubernetes's own types, which the schema does not describe, by YAML's rules.
func (d *decoder) unchecked(n *yaml.Node, t *valueType, path string) any {
	switch {
	case n.Kind == yaml.MappingNode:
		return d.mapping(n, t, path)
	case n.Kind == yaml.SequenceNode:
		return d.list(n, t, path)
	case isNull(n):
		return nil
	}
	var value any
	_ = n.Decode(&value) // what is no bool or number stays text
	if number, ok := value.(float64); ok && !math.IsInf(number, 0) && !math.IsNaN(number) {
		return number
	}
	if truth, ok := value.(bool); ok {
		return truth
	}
	return intOrText(n)
}

func keep(values block, key string, value any) {
	if value != nil {
		values[key] = value
	}
}

func isNull(n *yaml.Node) bool {
	return n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null"
}

// isUnset reports whether a field is as good as left out. kops reads "" that way where a value has a form to keep.
func isUnset(n *yaml.Node, t *valueType) bool {
	blank := n.Kind == yaml.ScalarNode && n.Value == ""
	return isNull(n) || blank && t.shape == scalarShape && t.name != "string" && t.name != "ref"
}

func isEmpty(value any) bool {
	list, isList := value.([]any)
	return value == nil || value == "" || isList && len(list) == 0
}
