package rollout

import (
	"os/exec"
	"strings"
	"testing"
)

// The engine runs unchanged on every provider and in the simulator, and a manifest can be checked
// anywhere, only as long as they and the findings know no cloud and no cluster.
func TestEngineAndManifestKnowNoCloud(t *testing.T) {
	forbidden := []string{
		"github.com/prusik-k8s/prusik/internal/provider",
		"github.com/aws/",
		"k8s.io/client-go",
		"go.etcd.io/",
	}
	for _, pkg := range []string{".", "../manifest", "../finding", "../finding/check", "../finding/doctor"} {
		out, err := exec.CommandContext(t.Context(), "go", "list", "-deps", pkg).CombinedOutput()
		if err != nil {
			t.Fatalf("listing the dependencies of %s: %v\n%s", pkg, err, out)
		}
		for dependency := range strings.Lines(string(out)) {
			for _, prefix := range forbidden {
				if strings.HasPrefix(dependency, prefix) {
					t.Errorf("%s depends on %s", pkg, strings.TrimSpace(dependency))
				}
			}
		}
	}
}
