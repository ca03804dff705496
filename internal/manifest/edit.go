package manifest

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/prusik-k8s/prusik/internal/input"
)

// Edit returns the cluster without the paths in unset, and then with each path=value in set. It is checked on its own;
// [Merge] checks it against its groups. The error is an [Errors].
//
// A path may start with "cluster.", and picks list items with [0] or [*]. What follows a map's name is the key, dots
// included. A list of plain values is given with commas, and a block as YAML, such as {}. Paths may be v1alpha3's.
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
	e := editor{decoder: newDecoder("", d.Kind()), listed: map[string][]any{}}
	e.root = d.clone().root
	for _, path := range lastItemsFirst(unset) {
		e.apply(path, nil)
	}
	for _, assignment := range splitAssignments(set) {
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
	text    *string // the value to set, or nil to unset
	convert func(*yaml.Node) (*yaml.Node, error)
	listed  map[string][]any // by path, what this edit has put in a list of plain values
}

var nextAssignment = regexp.MustCompile(`,((?:cluster\.|instancegroup\.)?(?:spec|metadata)\.[^,= ]+=)`)

// splitAssignments cuts spec.a=1,spec.b=2 in two, as kops does. Other commas belong to the value.
func splitAssignments(set []string) []string {
	var all []string
	for _, text := range set {
		all = append(all, strings.Split(nextAssignment.ReplaceAllString(text, "\x00$1"), "\x00")...)
	}
	return all
}

var listIndex = regexp.MustCompile(`\[(\d+)]`)

// lastItemsFirst orders paths so that removing one item of a list renumbers none that is still to be removed.
func lastItemsFirst(paths []string) []string {
	indexes := func(path string) (all []int) {
		for _, match := range listIndex.FindAllStringSubmatch(path, -1) {
			n, _ := strconv.Atoi(match[1]) // changeItems refuses one that is too large
			all = append(all, n)
		}
		return all
	}
	paths = distinct(paths)
	slices.SortStableFunc(paths, func(a, b string) int { return slices.Compare(indexes(b), indexes(a)) })
	return paths
}

func (e *editor) apply(path string, text *string) {
	for _, prefix := range []string{"cluster.", "instancegroup."} {
		path = strings.TrimPrefix(path, prefix)
	}
	if lower := strings.ToLower(path); !strings.HasPrefix(lower, "spec.") && !strings.HasPrefix(lower, "metadata.") {
		e.fail(path, "a path starts with spec. or metadata.%s", didYouMean(homes(e.kind, path)...))
		return
	}
	e.text, e.convert = text, nil
	for _, path := range e.stored(path) {
		e.change(e.root, schema()[e.kind], "", path)
	}
}

// stored returns the paths of v1alpha2 that a path stands for, and sets how its value is converted.
func (e *editor) stored(path string) []string {
	if e.get(strings.Split(path, ".")...) != nil {
		return []string{path}
	}
	for _, m := range moves[e.kind] {
		to, below, ok := m.match(path)
		if ok && below && m.convert != nil {
			e.fail(m.from, "can only be set as a whole")
			return nil
		}
		if ok {
			e.convert = m.convert
			return []string{to}
		}
	}
	moved := movedFrom(e.kind, path)
	if e.text != nil || len(moved) == 0 || schema()[e.kind].at(path).shape == blockShape {
		return []string{path}
	}
	var paths []string // to unset a block that only v1alpha3 has
	for _, m := range moved {
		if e.get(strings.Split(m.to, ".")...) != nil {
			paths = append(paths, m.to)
		}
	}
	return paths
}

// change follows rest down from value, which is of type t and lies at path. It returns the new value, or nil for none.
func (e *editor) change(value any, t *valueType, path, rest string) any {
	rest = strings.TrimPrefix(rest, ".")
	switch {
	case rest == "" && e.text == nil:
		return nil
	case rest == "" && t.shape == mapShape && isPair(*e.text): // kops's way to set one key
		key, text, _ := strings.Cut(*e.text, "=")
		e.text = &text
		defer func() { e.text = new(key + "=" + text) }() // for the next item of a [*]
		return e.changeKey(value, key, t.elem, path, "")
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

var isPair = matcher(`^[^{=\s]+=`)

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
	case e.convert != nil: // it takes YAML, whatever type it gives
	case t.shape == scalarShape:
		return e.value(argumentNode(text), t, path)
	case t.shape == listShape && t.elem.shape == scalarShape && !strings.HasPrefix(text, "["):
		list := &yaml.Node{Kind: yaml.SequenceNode}
		for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' }) {
			list.Content = append(list.Content, argumentNode(strings.TrimSpace(word)))
		}
		items, _ := e.value(list, t, path).([]any)
		e.listed[path] = append(e.listed[path], items...) // scripts give one --set for each item
		return append([]any{}, e.listed[path]...)
	}
	if err := input.CheckYAML([]byte(text)); err != nil {
		e.fail(path, "%v", err)
		return nil
	}
	var doc yaml.Node
	if yaml.Unmarshal([]byte(text), &doc) != nil || len(doc.Content) == 0 {
		e.fail(path, "%q is not a YAML value such as {} or {key: value}", text)
		return nil
	}
	n := doc.Content[0]
	if e.convert != nil {
		var err error
		if n, err = e.convert(n); err != nil {
			e.fail(path, "%v", err)
			return nil
		}
	}
	return e.value(n, t, path)
}

// argumentNode reads digits as a number and all else as text, even what YAML would take for null.
func argumentNode(text string) *yaml.Node {
	if _, err := parseInt(text); err == nil {
		return plainNode(text)
	}
	return textNode(text)
}
