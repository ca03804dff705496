package manifest

import "go.yaml.in/yaml/v3"

// An aliasBudget bounds what a file may grow to once its aliases are expanded, without expanding them.
type aliasBudget struct {
	left  int
	sizes map[*yaml.Node]int // of anchored nodes
}

// nodeSize is what a node costs beyond its text, so that many empty nodes count too.
const nodeSize = 16

// newAliasBudget leaves room for any file without aliases, and for thousands of groups that share an anchor.
func newAliasBudget(fileSize int) *aliasBudget {
	return &aliasBudget{left: 4<<20 + 2*nodeSize*fileSize, sizes: map[*yaml.Node]int{}}
}

// spend charges for n and reports whether the budget still holds.
func (b *aliasBudget) spend(n *yaml.Node) bool {
	b.left -= b.size(n)
	return b.left > 0
}

func (b *aliasBudget) size(n *yaml.Node) int {
	n = resolve(n)
	if size, ok := b.sizes[n]; ok {
		return size
	}
	if n.Anchor != "" {
		b.sizes[n] = b.left // a node that contains itself has no end
	}
	size := nodeSize + len(n.Value)
	for _, inner := range n.Content {
		size = min(size+b.size(inner), b.left)
	}
	if n.Anchor != "" {
		b.sizes[n] = size
	}
	return size
}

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
