package manifest

import (
	"fmt"
	"strings"
)

// Setting is the smallest thing that a manifest asks of a component: a flag, one feature gate or one admission plugin.
type Setting struct {
	// Block is the component's field in a spec, such as kubeAPIServer.
	Block       string
	Flag, Value string
	// Place is where it is written.
	Place string
}

// Settings lists what the component blocks of the cluster and its groups set.
func (s *Set) Settings() []Setting {
	var settings []Setting
	for _, object := range s.All() {
		d := object.written()
		for _, f := range schema()[d.Kind()].field("spec").typ.fields {
			if values, ok := d.get("spec", f.name).(block); ok && f.typ.flags {
				eachSetting(values, f.typ, child("spec", f.name), func(path, flag, value string) {
					settings = append(settings, Setting{Block: f.name, Flag: flag, Value: value, Place: Place(object, path)})
				})
			}
		}
	}
	return settings
}

func eachSetting(values block, t *valueType, path string, visit func(path, flag, value string)) {
	for _, f := range t.fields {
		value, ok := values[f.name]
		at := child(path, f.name)
		switch {
		case !ok:
		case f.typ.flags:
			eachSetting(value.(block), f.typ, at, visit)
		case f.flag == "" || strings.HasPrefix(f.flag, NoFlag):
		case f.typ.shape == mapShape:
			for _, key := range sortedKeys(value.(block)) {
				visit(child(at, key), f.flag, fmt.Sprintf("%s=%v", key, value.(block)[key]))
			}
		case f.typ.shape == listShape:
			for n, word := range flagWords(value) {
				visit(item(at, n), f.flag, word)
			}
		default:
			visit(at, f.flag, strings.Join(flagWords(value), ","))
		}
	}
}

// Place says where a field is written: in which file and line, or else in which object.
func Place(object Object, path string) string {
	d := object.written()
	return Error{File: d.file, Line: d.line(path), Object: d.id(), Path: path}.Error()
}
