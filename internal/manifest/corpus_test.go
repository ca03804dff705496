package manifest

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

// corpus returns a path in the folder of real manifests and kops reference tables that PRUSIK_CORPUS names.
func corpus(t *testing.T, path string) string {
	t.Helper()
	root := os.Getenv("PRUSIK_CORPUS")
	if root == "" {
		t.Skip("PRUSIK_CORPUS is not set")
	}
	return filepath.Join(root, path)
}

func tableRows(path string) (rows [][]string) {
	for line := range strings.Lines(string(must(os.ReadFile(path)))) {
		rows = append(rows, strings.Split(line, "\t"))
	}
	return rows[1:]
}

func TestCorpusLoads(t *testing.T) {
	for _, folder := range []string{"incidents", "local", "bench"} {
		files := must(filepath.Glob(corpus(t, "manifests/"+folder+"/*.yaml")))
		if len(files) == 0 {
			t.Errorf("no manifests in %s", folder)
		}
		for _, file := range files {
			t.Run(filepath.Base(file), func(t *testing.T) {
				set := loadWithoutLoss(t, file)
				wantErrors(t, set.ValidateComplete())
				if folder == "local" {
					equal(t, set.Unhonoured(), []Notice(nil))
				}
			})
		}
	}
}

func TestCorpusIsHonouredOnAWS(t *testing.T) {
	etcdVersions := []string{"spec.etcdClusters[0].version", "spec.etcdClusters[1].version"}
	for file, want := range map[string][]string{
		"incidents/api-name-lost":       nil,
		"incidents/image-does-not-boot": nil,
		"incidents/operator-locked-out": etcdVersions,
		"bench/aws-ha":                  {"spec.kubeProxy.enabled", "spec.networking.cilium.enableNodePort"},
	} {
		var noted []string
		for _, n := range loadWithoutLoss(t, corpus(t, "manifests/"+file+".yaml")).Unhonoured() {
			if !n.Refuse {
				noted = append(noted, n.Path)
			} else {
				t.Errorf("%s: %s", file, n)
			}
		}
		equal(t, noted, want)
	}
}

func TestCorpusVerdicts(t *testing.T) {
	for _, row := range tableRows(corpus(t, "manifests/field/index.tsv")) {
		t.Run(row[0], func(t *testing.T) {
			file := corpus(t, "manifests/field/"+row[0])
			if row[1] != "reject" {
				loadWithoutLoss(t, file)
				return
			}
			_, err := create(row[0], string(must(os.ReadFile(file))))
			if err == nil {
				t.Fatalf("loaded, want: %s", row[3])
			}
			t.Logf("\n%v", err)
		})
	}
}

// loadWithoutLoss creates a file's cluster and checks that the stored form has each of the file's values.
func loadWithoutLoss(t *testing.T, file string) *Set {
	t.Helper()
	data := must(os.ReadFile(file))
	sets, err := create(file, string(data))
	if err != nil {
		t.Fatal(err)
	}
	set := must(UnmarshalSet(sets[sortedKeys(sets)[0]].Marshal()))
	got := leaves(set.Marshal())
	for path, want := range leaves(data) {
		if value, ok := got[path]; !ok || value != want {
			t.Errorf("%s: got %q, want %q", path, value, want)
		}
	}
	return set
}

// leaves maps the path of each value in a file to its text, without help from the schema.
func leaves(data []byte) map[string]string {
	all := map[string]string{}
	for stream := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var doc yaml.Node
		if err := stream.Decode(&doc); errors.Is(err, io.EOF) {
			return all
		} else if err != nil {
			panic(err)
		}
		values := map[string]string{}
		collectLeaves(values, doc.Content[0], "")
		delete(values, "apiVersion")
		for path, value := range values {
			all[values["kind"]+"/"+values["metadata.name"]+" "+path] = value
		}
	}
}

func collectLeaves(values map[string]string, n *yaml.Node, path string) {
	if n = resolve(n); len(n.Content) == 0 && !isNull(n) {
		values[path] = n.Value
	}
	for i, inner := range n.Content {
		if n.Kind == yaml.SequenceNode {
			collectLeaves(values, inner, item(path, i))
		} else if i%2 == 1 {
			collectLeaves(values, inner, child(path, n.Content[i-1].Value))
		}
	}
}

func TestCorpusFields(t *testing.T) {
	fields := map[string]*field{}
	for _, kind := range []string{KindCluster, KindInstanceGroup} {
		schema()[kind].walk(kind, func(path string, f *field) { fields[path] = f })
	}
	for _, row := range tableRows(corpus(t, "reference/kops-fields.tsv")) {
		path, typ, f := row[0], strings.TrimSuffix(row[1], " (Kubernetes core type)"), fields[row[0]]
		if f == nil {
			t.Errorf("%s is not recognised", path)
			continue
		}
		if other, ok := strings.CutPrefix(typ, "same as "); ok {
			equal(t, f.typ.name, fields[other].typ.name)
		} else if got := kopsType(f.typ); got != typ {
			t.Errorf("%s is a %s, want %s", path, got, typ)
		}
		flag, repeated := strings.CutSuffix(row[2], ",repeat")
		if (f.flag != flag || f.repeated != repeated) && f.name != "appendAdmissionPlugins" && (flag != "" || !strings.HasPrefix(f.flag, NoFlag)) {
			t.Errorf("%s has the flag %q, want %q", path, f.flag, row[2])
		}
	}
}

func kopsType(t *valueType) string {
	switch {
	case t.shape == listShape:
		return "[]" + kopsType(t.elem)
	case t.shape == mapShape:
		return "map[" + kopsType(t.elem) + "]"
	case t.shape != scalarShape:
		return "object"
	case t.name == "bool":
		return "boolean"
	case t.name == "int" || t.name == "count":
		return "integer"
	case t.name == "quantity" || t.name == "amount":
		return "int-or-string"
	}
	return "string"
}
