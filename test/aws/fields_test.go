package aws_test

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// field is one value of a manifest. It is read without prusik's decoder, so that a field which that drops is noticed.
type field struct {
	// kind and object say whose spec it is in, and path is as in spec.subnets[0].cidr.
	kind, object, path string
	// key is the last in the path. The value of an empty block is "".
	key, value string
	// around is the innermost block that holds the value.
	around map[string]any
}

// beside returns another value of the same block, or "".
func (f field) beside(key string) string {
	value, _ := f.around[key].(string)
	return value
}

func fieldsOf(text string) (fields []field) {
	var walk func(f field, value any)
	walk = func(f field, value any) {
		switch value := value.(type) {
		case map[string]any:
			if len(value) == 0 {
				fields = append(fields, f)
			}
			for key, inner := range value {
				walk(field{kind: f.kind, object: f.object, path: f.path + "." + key, key: key, around: value}, inner)
			}
		case []any:
			for i, inner := range value {
				item := f
				item.path = fmt.Sprintf("%s[%d]", f.path, i)
				walk(item, inner)
			}
		default:
			f.value = fmt.Sprint(value)
			fields = append(fields, f)
		}
	}
	for documents := yaml.NewDecoder(strings.NewReader(text)); ; {
		var object struct {
			Kind     string
			Metadata struct{ Name string }
			Spec     any
		}
		if err := documents.Decode(&object); errors.Is(err, io.EOF) {
			return fields
		} else if err != nil {
			panic(err)
		}
		if object.Kind != "" {
			walk(field{kind: object.Kind, object: object.Metadata.Name, path: "spec"}, object.Spec)
		}
	}
}

// An effect checks that a field had its effect.
type effect func(c *applied, f field)

var index = regexp.MustCompile(`\[\d+\]`)

// effect looks a field up by its path without spec and indexes. The key of a map is written *.
func (f field) effect() effect {
	effects := map[string]map[string]effect{"Cluster": clusterEffects, "InstanceGroup": groupEffects, "SSHCredential": credentialEffects}[f.kind]
	path := index.ReplaceAllString(strings.TrimPrefix(f.path, "spec."), "")
	if check, ok := effects[path]; ok {
		return check
	}
	return effects[strings.TrimSuffix(path, f.key)+"*"]
}

// wantEffects checks every field of a manifest that has been applied, but for those in noEffect.
func (a *account) wantEffects(text string, noEffect []string) {
	c := a.applied()
	for _, f := range fieldsOf(text) {
		c.subject = fmt.Sprintf("%s/%s %s", f.kind, f.object, f.path)
		switch check := f.effect(); {
		case slices.ContainsFunc(noEffect, func(path string) bool { return strings.HasPrefix(f.path, path) }):
		case check == nil:
			a.Errorf("%s: no test says what its effect is", c.subject)
		default:
			check(c, f)
		}
	}
}
