package manifest

import (
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Edit returns the cluster without the paths in unset, and then with each path=value in set. It is checked on its own;
// [Merge] checks it against its groups. The error is an [Errors].
//
// A path may start with "cluster.", and picks list items with [0] or [*]. What follows a map's name is the key, dots
// included. A list of plain values is given with commas, and a block as YAML, such as {}.
func (c *Cluster) Edit(set, unset []string) (*Cluster, error) {
	object, errs := c.edit(set, unset)
	next := object.(*Cluster)
	errs.checkCluster(next)
	if len(errs) > 0 {
		return nil, errs.err()
	}
	return next, nil
}

// Edit is like [Cluster.Edit].
func (g *InstanceGroup) Edit(set, unset []string) (*InstanceGroup, error) {
	object, errs := g.edit(set, unset)
	next := object.(*InstanceGroup)
	errs.checkGroup(next)
	if len(errs) > 0 {
		return nil, errs.err()
	}
	return next, nil
}

func (d document) edit(set, unset []string) (Object, Errors) {
	e := editor{decoder: newDecoder("", d.Kind())}
	e.root = d.clone().root
	for _, path := range unset {
		e.apply(path, nil)
	}
	for _, assignment := range set {
		if path, text, ok := strings.Cut(assignment, "="); ok {
			e.apply(path, &text)
		} else {
			e.fail(path, "has no value; write %s=VALUE", path)
		}
	}
	for i := range e.errs {
		e.errs[i].Object = d.id()
	}
	if len(e.errs) > 0 {
		return d.object(), e.errs
	}
	// Decoding the whole again finds required fields that are now missing.
	next, errs := fromBlock(e.root)
	if next.Name() != d.Name() || next.written().clusterLabel() != d.clusterLabel() {
		errs.add(next.written(), "metadata", "an edit cannot rename %s or move it to another cluster", d.id())
	}
	return next, errs
}

// An editor changes one path of a document at a time.
type editor struct {
	*decoder
	text *string // the value to set, or nil to unset
}

func (e *editor) apply(path string, text *string) {
	for _, prefix := range []string{"cluster.", "instancegroup."} {
		path = strings.TrimPrefix(path, prefix)
	}
	if lower := strings.ToLower(path); !strings.HasPrefix(lower, "spec.") && !strings.HasPrefix(lower, "metadata.") {
		e.fail(path, "a path starts with spec. or metadata.%s", didYouMean(homes(e.kind, path)...))
		return
	}
	e.text = text
	e.change(e.root, schema()[e.kind], "", path)
}

// change follows rest down from value, which is of type t and lies at path. It returns the new value, or nil for none.
func (e *editor) change(value any, t *valueType, path, rest string) any {
	rest = strings.TrimPrefix(rest, ".")
	switch {
	case rest == "" && e.text == nil:
		return nil
	case rest == "":
		return e.parse(*e.text, t, path)
	case t.shape == listShape:
		return e.changeItems(value, t, path, rest)
	case t.shape == mapShape:
		return e.changeKey(value, rest, t.elem, path, "")
	case t.shape != blockShape:
		e.fail(path, "can only be set as a whole")
		return value
	}
	end := strings.IndexAny(rest+".", ".[")
	f := t.field(rest[:end])
	if f == nil {
		e.fail(child(path, rest[:end]), "%s", unknownField(e.kind, t, rest[:end]))
		return value
	}
	return e.changeKey(value, f.name, f.typ, path, rest[end:])
}

func (e *editor) changeKey(value any, key string, t *valueType, path, rest string) any {
	values, ok := value.(block)
	if !ok {
		values = block{}
	}
	if values[key] = e.change(values[key], t, child(path, key), rest); values[key] == nil {
		delete(values, key)
	}
	if !ok && len(values) == 0 {
		return nil // unsetting creates no block on its way
	}
	return values
}

func (e *editor) changeItems(value any, t *valueType, path, rest string) any {
	items, _ := value.([]any)
	index, rest, closed := strings.Cut(strings.TrimPrefix(rest, "["), "]")
	n, err := strconv.Atoi(index)
	if !closed || index != "*" && (err != nil || n < 0 || n > len(items)) {
		e.fail(path, "is a list of %d; pick an item as in [0], all with [*], or a new one with [%d]", len(items), len(items))
		return value
	}
	if index != "*" && n == len(items) {
		items = append(items, nil)
	}
	for i := range items {
		if index == "*" || i == n {
			items[i] = e.change(items[i], t.elem, item(path, i), rest)
		}
	}
	if items = slices.DeleteFunc(items, func(v any) bool { return v == nil }); len(items) == 0 {
		return nil
	}
	return items
}

// parse reads text from the command line as a value of type t.
func (e *editor) parse(text string, t *valueType, path string) any {
	switch {
	case t.shape == scalarShape:
		return e.value(argumentNode(text), t, path)
	case t.shape == listShape && t.elem.shape == scalarShape && !strings.HasPrefix(text, "["):
		list := &yaml.Node{Kind: yaml.SequenceNode}
		for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' }) {
			list.Content = append(list.Content, argumentNode(strings.TrimSpace(word)))
		}
		return e.value(list, t, path)
	}
	var doc yaml.Node
	if yaml.Unmarshal([]byte(text), &doc) != nil || len(doc.Content) == 0 || !newAliasBudget(len(text)).spend(&doc) {
		e.fail(path, "%q is not a YAML value such as {} or {key: value}", text)
		return nil
	}
	return e.value(doc.Content[0], t, path)
}

// argumentNode reads digits as a number and all else as text, even what YAML would take for null.
func argumentNode(text string) *yaml.Node {
	if _, err := parseInt(text); err == nil {
		return plainNode(text)
	}
	return textNode(text)
}
