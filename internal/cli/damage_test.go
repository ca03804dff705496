package cli

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// onSample gives a terminal a copy of the sample store, and returns prusik's folder in it.
func onSample(t *terminal) string {
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("../store/testdata/format-1")); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PRUSIK_STATE_STORE", "file://"+dir)
	t.Setenv("KOPS_CLUSTER_NAME", "shop.k8s.local")
	return filepath.Join(dir, "prusik")
}

// refuses checks that a command fails with a text, and changes no file.
func (t *terminal) refuses(dir, command string, wanted ...string) {
	t.Helper()
	read := func() map[string]string {
		files := map[string]string{}
		_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
			text, _ := os.ReadFile(path)
			files[path] = string(text)
			return nil
		})
		return files
	}
	before := read()
	if t.run(1, command, wanted...); !maps.Equal(before, read()) {
		t.Errorf("prusik %s has changed the store", command)
	}
}

func TestCommandsReadTheSampleStoreAndRefuseANewerOne(t *testing.T) {
	term := newTerminal(t)
	dir := onSample(term)
	for command, want := range map[string]string{
		"get ig": "nodes-local-a", "get rollouts": "finished", "get revisions": "Proven", "get backups": "-test",
		"get keypairs": "service-account", "get secrets": "dockerconfig",
	} {
		term.run(0, command, want)
	}
	if err := os.WriteFile(dir+"/format.json", []byte(`{"version": 2, "more": true}`), 0o600); err != nil {
		t.Fatal(err)
	}
	term.stdin = shop
	for _, command := range []string{"get clusters", "replace --force -f -", "update cluster --yes", "delete cluster --name shop.k8s.local --yes"} {
		term.refuses(dir, command, "has format 2", "use a newer prusik")
	}
}

func TestNoCommandWritesOverATruncatedFile(t *testing.T) {
	const backup = "clusters/*/backups/*.db.gz"
	for pattern, command := range map[string]string{
		"format.json":               "replace --force -f -",
		"manifests/*":               "replace --force -f -",
		"clusters/*/keys.json":      "create keypair kubernetes-ca",
		"clusters/*/secrets.json":   "create secret encryptionconfig -f -",
		"clusters/*/state.json":     "update cluster --yes",
		"clusters/*/revisions/*":    "get revisions",
		"clusters/*/rollouts/*":     "get rollouts",
		"clusters/*/backups/*.json": "get backups",
		backup:                      "restore cluster --backup ",
	} {
		term := newTerminal(t)
		term.stdin = shop
		dir := onSample(term)
		files, _ := filepath.Glob(filepath.Join(dir, pattern))
		if pattern == backup {
			command += strings.TrimSuffix(filepath.Base(files[0]), ".db.gz")
		}
		for _, size := range []int64{12, 0} {
			if err := os.Truncate(files[0], size); err != nil {
				t.Fatal(err)
			}
			term.refuses(dir, command, "is damaged")
		}
	}
}
