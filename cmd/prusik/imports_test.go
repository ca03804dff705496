package main

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// Go initialises every linked package before main. These take milliseconds each, of every command and every process on a node.
func TestProgramsLinkNothingThatStartsSlowly(t *testing.T) {
	slow := []string{"k8s.io/client-go/kubernetes/scheme", "k8s.io/client-go/discovery", "helm.sh/helm/v3/pkg/chartutil", "github.com/santhosh-tekuri/jsonschema/v6"}
	out, err := exec.CommandContext(t.Context(), "go", "list", "-deps", "-f", `{{range .Imports}}{{$.ImportPath}} {{.}}{{"\n"}}{{end}}`, "../...").CombinedOutput()
	if err != nil || !strings.Contains(string(out), "cmd/prusik-node ") {
		t.Fatalf("listing the programs' imports: %v\n%s", err, out)
	}
	for line := range strings.Lines(string(out)) {
		if importer, imported, _ := strings.Cut(strings.TrimSpace(line), " "); slices.Contains(slow, imported) {
			t.Errorf("%s imports %s", importer, imported)
		}
	}
}
