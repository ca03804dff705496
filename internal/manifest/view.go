package manifest

import (
	"encoding/json"
	"fmt"
	"strings"
)

// object wraps a document in its kind's typed view.
func (d document) object() Object {
	switch d.Kind() {
	case KindCluster:
		c := &Cluster{document: d}
		d.fill(&c.Metadata, &c.Spec)
		c.Spec.applyDefaults(c.Name())
		c.defaultIssuer()
		return c
	case KindInstanceGroup:
		g := &InstanceGroup{document: d}
		d.fill(&g.Metadata, &g.Spec)
		g.applyDefaults()
		return g
	default:
		c := &SSHCredential{document: d}
		d.fill(&c.Metadata, &c.Spec)
		return c
	}
}

// fill copies the document into structs whose fields are named like the YAML's, in any letter case.
func (d document) fill(metadata *Metadata, spec any) {
	data, err := json.Marshal(view(d.root, schema()[d.Kind()]))
	if err == nil {
		err = json.Unmarshal(data, &struct{ Metadata, Spec any }{metadata, spec})
	}
	if err != nil {
		panic(fmt.Sprintf("the typed view of %s disagrees with schema.txt: %v", d.id(), err))
	}
	metadata.Name = d.Name()
}

// view converts a value from its written form to the form that its Go type has.
func view(value any, t *valueType) any {
	switch {
	case t.flags:
		flags := Flags{}
		flags.collect(value.(block), t)
		return flags
	case t.shape == blockShape:
		out := block{}
		for key, v := range value.(block) {
			out[key] = view(v, t.field(key).typ)
		}
		if networks, ok := out["networking"].(block); ok { // the view has its name and its settings apart
			out["networking"], out["podNetwork"] = strings.Join(sortedKeys(networks), ","), networks
		}
		return out
	case t.shape == listShape:
		var out []any
		for _, v := range value.([]any) {
			out = append(out, view(v, t.elem))
		}
		return out
	}
	return viewScalar(value, t)
}

// viewScalar ignores errors because a document holds only values that have parsed before.
func viewScalar(value any, t *valueType) any {
	switch t.name {
	case "quantity":
		value = fmt.Sprint(value)
	case "amount":
		value, _ = parseAmount(fmt.Sprint(value))
	case "role":
		value, _ = ParseRole(value.(string))
	case "taint":
		value, _ = parseTaint(value.(string))
	case "version":
		value = strings.TrimPrefix(value.(string), "v")
	}
	return value
}
