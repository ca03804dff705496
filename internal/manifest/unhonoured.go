package manifest

import (
	"fmt"
	"slices"
)

// Notice reports a field that is set and not honoured.
type Notice struct {
	Object string // such as InstanceGroup/nodes
	Path   string
	Reason string
	// Refuse is true if the field is unsupported: the cluster would not be what the manifest asks for.
	// Otherwise the field just has no effect.
	Refuse bool
}

// String returns the notice as one line.
func (n Notice) String() string {
	if n.Refuse {
		return fmt.Sprintf("%s: %s: %s", n.Object, n.Path, n.Reason)
	}
	return fmt.Sprintf("%s: %s has no effect: %s", n.Object, n.Path, n.Reason)
}

// Unhonoured lists the fields that are set and that the local provider does not honour.
// A cluster on any other provider gets a single notice, which refuses its cloudProvider.
func (s *Set) Unhonoured() []Notice {
	var notices []Notice
	for _, object := range s.All() {
		d := object.written()
		judge(d.root, schema()[d.Kind()], "", func(path string, v *verdict) {
			notices = append(notices, Notice{d.id(), path, v.reason, v.refuse})
		})
	}
	if i := slices.IndexFunc(notices, func(n Notice) bool { return n.Path == "spec.cloudProvider" }); i >= 0 {
		return notices[i : i+1]
	}
	return notices
}

// judge reports the outermost fields in value that have a verdict against them.
func judge(value any, t *valueType, path string, report func(path string, v *verdict)) {
	switch t.shape {
	case listShape:
		for i, v := range value.([]any) {
			judge(v, t.elem, item(path, i), report)
		}
	case blockShape:
		values := value.(block)
		for _, key := range sortedKeys(values) {
			if f := t.field(key); f.verdict == nil {
				judge(values[key], f.typ, child(path, key), report)
			} else if f.objectsTo(values[key]) {
				report(child(path, key), f.verdict)
			}
		}
	}
}

// objectsTo reports whether the field's verdict applies to value. An empty list or map asks for nothing.
func (f *field) objectsTo(value any) bool {
	if values, ok := value.(block); ok {
		if f.typ.shape == mapShape {
			return len(values) > 0
		}
		return !slices.Contains(f.verdict.unless, fmt.Sprint(values["enabled"]))
	}
	return !isEmpty(value) && !slices.Contains(f.verdict.unless, fmt.Sprint(value))
}
