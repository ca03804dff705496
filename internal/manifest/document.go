package manifest

import (
	"fmt"
	"strings"
)

// A block is a YAML mapping. Its values are blocks, []any, strings, bools, int64s and, in unchecked YAML, float64s.
type block = map[string]any

const clusterLabelPath = "metadata.labels." + ClusterLabel

// A document is an object as written. It holds only values that fit the schema, under their proper names.
type document struct {
	root block

	file  string         // empty unless the object came from a user's file
	lines map[string]int // by path
	// flaws lists the paths at which decoding found errors, so that later checks do not report their consequences.
	flaws []string
}

// Kind returns the object's kind, such as [KindCluster].
func (d document) Kind() string {
	kind, _ := d.root["kind"].(string)
	return kind
}

// Name returns the object's name.
func (d document) Name() string {
	name, _ := d.get("metadata", "name").(string)
	if name == "" && d.Kind() == KindSSHCredential {
		return "admin" // the only key that kops knows
	}
	return name
}

func (d document) written() document { return d }

// id names the object in messages.
func (d document) id() string {
	return strings.TrimSuffix(d.Kind()+"/"+d.Name(), "/")
}

func (d document) clusterLabel() string {
	label, _ := d.get("metadata", "labels", ClusterLabel).(string)
	return label
}

func (d document) generation() int64 {
	generation, _ := d.get("metadata", "generation").(int64)
	return generation
}

// get returns the value below a chain of keys, or nil.
func (d document) get(keys ...string) any {
	var value any = d.root
	for _, key := range keys {
		parent, _ := value.(block)
		value = parent[key]
	}
	return value
}

// put sets the value below a chain of keys. It is for documents fresh from clone.
func (d document) put(value any, keys ...string) {
	parent, last := d.root, len(keys)-1
	for _, key := range keys[:last] {
		if parent[key] == nil {
			parent[key] = block{}
		}
		parent = parent[key].(block)
	}
	parent[keys[last]] = value
}

// clone returns a document whose values can be changed.
func (d document) clone() document {
	d.root = deepCopy(d.root).(block)
	return d
}

func deepCopy(value any) any {
	switch value := value.(type) {
	case block:
		out := make(block, len(value))
		for key, v := range value {
			out[key] = deepCopy(v)
		}
		return out
	case []any:
		out := make([]any, len(value))
		for i, v := range value {
			out[i] = deepCopy(v)
		}
		return out
	}
	return value
}

// line returns the line of path or, for a field that was left out, of the nearest block around it.
func (d document) line(path string) int {
	for d.lines[path] == 0 && path != "" {
		path = path[:max(0, strings.LastIndexAny(path, ".["))]
	}
	return d.lines[path]
}

// flawed reports whether decoding found an error at, inside or around any of paths.
func (d document) flawed(paths ...string) bool {
	for _, path := range paths {
		for _, flaw := range d.flaws {
			if within(path, flaw) || within(flaw, path) {
				return true
			}
		}
	}
	return false
}

func within(path, outer string) bool {
	rest, ok := strings.CutPrefix(path, outer)
	return ok && (rest == "" || rest[0] == '.' || rest[0] == '[')
}

func child(path, key string) string {
	if path == "" {
		return key
	}
	return path + "." + key
}

func item(path string, i int) string {
	return fmt.Sprintf("%s[%d]", path, i)
}
