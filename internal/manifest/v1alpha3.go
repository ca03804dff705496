package manifest

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

const v1alpha3 = "kops.k8s.io/v1alpha3"

// A converter rearranges the nodes of a v1alpha3 object as v1alpha2 has them. Nodes keep their lines, so that later
// messages point into the user's file.
type converter struct {
	*decoder
	top *yaml.Node
}

// fromV1alpha3 returns a converted copy of the object in n.
func (d *decoder) fromV1alpha3(n *yaml.Node) *yaml.Node {
	c := converter{d, d.expand(n, "")}
	for _, m := range slices.Backward(moves[d.kind]) { // a block before its fields
		c.each(m, c.rejectOldName)
	}
	provider := c.provider()
	for _, m := range moves[d.kind] {
		c.each(m, c.apply)
	}
	for _, path := range emptied[d.kind] {
		c.clear(path)
	}
	if provider != nil {
		c.clear(child("spec.cloudProvider", provider.Value))
		take(c.top, "spec.cloudProvider")
		if strings.EqualFold(provider.Value, "do") {
			provider.Value = "digitalocean"
		}
		put(c.top, "spec.cloudProvider", provider, provider.Line)
	}
	if dns := lookUp(c.top, "spec.externalDNS.provider"); dns.value != nil && dns.value.Value == "none" {
		take(c.top, "spec.externalDNS.provider")
		put(c.top, "spec.externalDNS.disable", plainNode("true"), dns.line)
	}
	return c.top
}

// expand copies n without aliases and merge keys, so that a change in one place shows in no other.
func (d *decoder) expand(n *yaml.Node, path string) *yaml.Node {
	out := *resolve(n)
	out.Content = nil
	switch n = resolve(n); n.Kind {
	case yaml.MappingNode:
		for _, e := range d.entries(n, &valueType{}, path) {
			out.Content = append(out.Content, keyNode(e.key, e.line), d.expand(e.value, child(path, e.key)))
		}
	case yaml.SequenceNode:
		for i, inner := range n.Content {
			out.Content = append(out.Content, d.expand(inner, item(path, i)))
		}
	}
	return &out
}

// rejectOldName reports a field that stands where v1alpha2 has it. kops would ignore it, so what was meant is unclear.
func (c converter) rejectOldName(n *yaml.Node, path string, m move) {
	if e := take(n, m.to); e.value != nil {
		c.failAt(e.line, child(path, m.to), "in v1alpha3 this is %s", child(path, m.from))
	}
}

// each calls do for the object or, if the move is within a list's items, for each of them.
func (c converter) each(m move, do func(n *yaml.Node, path string, m move)) {
	list, from, inList := strings.Cut(m.from, "[].")
	if !inList {
		do(c.top, "", m)
	} else if items := lookUp(c.top, list).value; items != nil && items.Kind == yaml.SequenceNode {
		for i, inner := range items.Content {
			do(inner, item(list, i), move{from, strings.TrimPrefix(m.to, list+"[]."), m.convert})
		}
	}
}

// provider returns the key that names the cloud, or nil.
func (c converter) provider() *yaml.Node {
	const path = "spec.cloudProvider"
	e := lookUp(c.top, path)
	switch {
	case c.kind != KindCluster || e.value == nil:
		return nil
	case e.value.Kind != yaml.MappingNode || len(e.value.Content) != 2:
		c.failAt(e.line, path, "in v1alpha3 this holds exactly one provider, written as in \"aws: {}\"")
		take(c.top, path)
		return nil
	}
	return e.value.Content[0]
}

// apply makes a move below n, which lies at path.
func (c converter) apply(n *yaml.Node, path string, m move) {
	e := take(n, m.from)
	if e.value == nil || isNull(e.value) {
		return
	}
	var err error
	if m.convert != nil {
		e.value, err = m.convert(e.value)
	}
	if err != nil {
		c.failAt(e.line, child(path, m.from), "%v", err)
	} else if !put(n, m.to, e.value, e.line) {
		c.failAt(e.line, child(path, m.from), "conflicts with what is written at %s", child(path, m.to))
	}
}

// clear reports what is left in a block that fields have moved out of, unless v1alpha2 has it there, and then removes
// the block if it is empty.
func (c converter) clear(path string) {
	e, kept := lookUp(c.top, path), schema()[c.kind].at(path)
	if e.value == nil {
		return
	}
	if e.value.Kind != yaml.MappingNode && !isNull(e.value) {
		c.failAt(e.line, path, "want a mapping, not %s", describe(e.value))
		e.value.Content = nil
	}
	names := kept.fieldNames()
	for _, m := range movedFrom(c.kind, path) {
		_, name := splitPath(m.from)
		names = append(names, name)
	}
	var left []*yaml.Node
	for pair := range slices.Chunk(e.value.Content, 2) {
		key, at := pair[0], child(path, pair[0].Value)
		switch meant := nearest(key.Value, names); {
		case kept.field(key.Value) != nil:
			left = append(left, pair...)
		case strings.EqualFold(key.Value, "binariesLocation"):
			c.failAt(key.Line, at, "has no place in v1alpha2, which is what is stored; remove it")
		case strings.EqualFold(key.Value, meant):
			c.failAt(key.Line, at, "is given twice")
		default:
			c.failAt(key.Line, at, "unknown field%s", didYouMean(meant))
		}
	}
	if e.value.Content = left; len(left) == 0 {
		take(c.top, path)
	}
}

func keyNode(key string, line int) *yaml.Node {
	n := textNode(key)
	n.Line = line
	return n
}

// keyIndex returns the place of a key, in any letter case, in the content of a mapping; or else -1.
func keyIndex(n *yaml.Node, key string) int {
	for i := 0; n != nil && n.Kind == yaml.MappingNode && i < len(n.Content); i += 2 {
		if strings.EqualFold(n.Content[i].Value, key) {
			return i
		}
	}
	return -1
}

// lookUp returns the entry at a path below n. Its value is nil if there is none.
func lookUp(n *yaml.Node, path string) entry {
	e := entry{value: n}
	for key := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '.' }) {
		i := keyIndex(e.value, key)
		if i < 0 {
			return entry{}
		}
		e = entry{key, e.value.Content[i].Line, e.value.Content[i+1]}
	}
	return e
}

// take is like lookUp, and removes the entry.
func take(n *yaml.Node, path string) entry {
	outer, key := splitPath(path)
	parent := lookUp(n, outer).value
	i := keyIndex(parent, key)
	if i < 0 {
		return entry{}
	}
	e := entry{key, parent.Content[i].Line, parent.Content[i+1]}
	parent.Content = slices.Delete(parent.Content, i, i+2)
	return e
}

// put writes a value at a path below n, and joins it to a mapping that is there. It returns false if another value is in the way.
func put(n *yaml.Node, path string, value *yaml.Node, line int) bool {
	for _, key := range slices.Backward(strings.Split(path, ".")) {
		value = &yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{keyNode(key, line), value}}
	}
	return join(n, value)
}

func join(n, more *yaml.Node) bool {
	if isNull(n) {
		*n = *more
		return true
	}
	if n.Kind != yaml.MappingNode || more.Kind != yaml.MappingNode {
		return isNull(more)
	}
	for pair := range slices.Chunk(more.Content, 2) {
		i := keyIndex(n, pair[0].Value)
		if i < 0 {
			n.Content = append(n.Content, pair...)
			continue
		}
		n.Content[i].Line = min(n.Content[i].Line, pair[0].Line)
		if !join(n.Content[i+1], pair[1]) {
			return false
		}
	}
	return true
}
