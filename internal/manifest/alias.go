package manifest

import "go.yaml.in/yaml/v3"

func resolve(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

// An entry is a key of a mapping, with its value.
type entry struct {
	key   string
	line  int
	value *yaml.Node
}

// entries lists a mapping's own keys, then those that it merges with << and does not override.
// Keys that are fields of t get their proper letter case.
func (d *decoder) entries(n *yaml.Node, t *valueType, path string) []entry {
	var own, merged []entry
	seen := map[string]int{}
	for i := 0; i < len(n.Content); i += 2 {
		key := resolve(n.Content[i])
		e := entry{key.Value, n.Content[i].Line, resolve(n.Content[i+1])}
		if f := t.field(e.key); f != nil {
			e.key = f.name
		}
		first, duplicate := seen[e.key]
		switch {
		case key.Kind != yaml.ScalarNode:
			d.failAt(e.line, path, "has %s as a key; is this a template that was not filled in?", describe(key))
		case key.ShortTag() == "!!merge":
			merged = append(merged, d.merged(e.value, t, path)...)
		case duplicate:
			d.failAt(e.line, child(path, e.key), "is given twice, first on line %d", first)
		default:
			own, seen[e.key] = append(own, e), e.line
		}
	}
	for _, e := range merged {
		if _, overridden := seen[e.key]; !overridden {
			own, seen[e.key] = append(own, e), e.line
		}
	}
	return own
}

// merged lists the entries that the value of a << key brings in.
func (d *decoder) merged(n *yaml.Node, t *valueType, path string) []entry {
	var all []entry
	switch n.Kind {
	case yaml.MappingNode:
		all = d.entries(n, t, path)
	case yaml.SequenceNode:
		for _, source := range n.Content {
			all = append(all, d.merged(resolve(source), t, path)...)
		}
	default:
		d.failAt(n.Line, child(path, "<<"), "want a mapping to merge, not %s", describe(n))
	}
	return all
}
