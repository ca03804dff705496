package channel

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"net/url"
	"slices"

	"github.com/prusik-k8s/prusik/internal/addon"
	"github.com/prusik-k8s/prusik/internal/asset"
	"github.com/prusik-k8s/prusik/internal/release"
)

func TestRead(t *testing.T) {
	dir := t.TempDir()
	write := func(name, text string) {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	for _, name := range []string{"a", "b"} {
		write(name+".yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: "+name+"}}")
	}
	write("nameless.yaml", "{apiVersion: v1, kind: ConfigMap}")
	write("empty.yaml", "")
	server := httptest.NewServer(http.FileServer(http.Dir(dir)))
	defer server.Close()
	reader := Reader{Cache: &asset.Cache{Offline: true, Mirror: "http://127.0.0.1:1"}, Version: release.Version{Minor: 33, Patch: 4}}
	read := func(location string) string {
		objects, err := reader.Read(t.Context(), location)
		if err != nil {
			return err.Error()
		}
		got := "read"
		for _, object := range objects {
			got += " " + object.GetLabels()[addon.NameLabel] + "=" + object.GetName()
		}
		return got + "."
	}

	for entries, want := range map[string]string{
		"{name: x, manifest: a.yaml, selector: {k: v}, manifestHash: 12}, {manifest: b.yaml}":                                           "read x=a own=b.",
		"{name: x, manifest: a.yaml, version: 1.10.0}, {name: x, manifest: b.yaml, version: 1.9.0}":                                     "read x=a.",
		"{name: x, manifest: a.yaml, kubernetesVersion: '>=1.30.0 <1.34.0'}, {name: x, manifest: b.yaml, kubernetesVersion: '<1.30.0'}": "read x=a.",

		"{name: x, manifest: a.yaml, kubernetesVersion: soon}": "spec.addons[0]: kubernetesVersion",
		"{name: x, manifest: a.yaml, needsPKI: true}":          "needsPKI is not supported",
		"{name: x, manifst: a.yaml}":                           `unknown field "manifst"`,
		"{name: x, manifest: nameless.yaml}":                   "document 1: an object needs",
		"{name: x, manifest: empty.yaml}":                      "holds no objects",
		"{name: x, manifest: missing.yaml}":                    "missing.yaml",
		"{name: x y, manifest: a.yaml}":                        "cannot name an add-on",
	} {
		write("channel.yaml", "{kind: Addons, metadata: {name: own}, spec: {addons: ["+entries+"]}}")
		for _, base := range []string{dir, "file://" + dir, server.URL} {
			if got := read(base + "/channel.yaml"); !strings.Contains(got, want) {
				t.Errorf("%s in %s: got %q, want %q", entries, base, got, want)
			}
		}
	}
	if got := read(dir + "/a.yaml"); got != "read a=a." {
		t.Errorf("a file of objects: %s", got)
	}
	write("channel.yaml", "{kind: Addons, spec: {addons: [{name: x, manifest: 'file://"+dir+"/a.yaml'}]}}")
	if got := read(server.URL + "/channel.yaml"); !strings.Contains(got, "cannot name file:") {
		t.Errorf("a served channel that names a local file: %s", got)
	}
}

func FuzzChannelsAndObjects(f *testing.F) {
	f.Add(`{kind: Addons, spec: {addons: [{name: a, manifest: a, version: 1.0.0, kubernetesVersion: ">=1.30"}, {name: a, manifest: b}]}}`)
	f.Add("{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: a, labels: }, spec: {template: {}}}\n---\n{kind: List, items: []}")
	f.Add("{kind: List, items: [{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {b: c}}]}")
	f.Fuzz(func(t *testing.T, text string) {
		chosen, _ := choose([]byte(text), release.Version{Minor: 34})
		for n, e := range chosen {
			if slices.ContainsFunc(chosen[:n], func(other entry) bool { return other.Name == e.Name }) {
				t.Errorf("%s is chosen twice", e.Name)
			}
		}
		objects, err := objectsOf(&url.URL{}, []byte(text), entry{Name: "a", NeedsRollingUpdate: "all"})
		if err != nil {
			return
		}
		stored, err := objects.Encode()
		if again, againErr := addon.Decode(stored); err == nil && (againErr != nil || len(again) != len(objects)) {
			t.Errorf("%d objects are stored as %q, which reads as %d, with error %v", len(objects), stored, len(again), againErr)
		}
	})
}
