package hooks

import (
	"strings"
	"testing"

	"github.com/prusik-k8s/prusik/internal/manifest"
)

func TestUsersTextStaysText(t *testing.T) {
	got := unit(manifest.Hook{
		Name: "a.service", Requires: []string{"docker.service", "network.target"}, Before: []string{"kubelet.service"},
		ExecContainer: &manifest.ExecContainer{Image: "busybox", Command: []string{"sh", "-c", "echo $HOME 100%\nExecStart=/evil \"x\""}},
	}, "/ctr")
	for _, want := range []string{
		"Requires=network.target\n\n[Service]",
		`"docker.io/library/busybox:latest" "a.service" "sh" "-c" "echo $$HOME 100%%\nExecStart=/evil \"x\""` + "\n",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("the unit lacks %q:\n%s", want, got)
		}
	}
	if strings.Contains(got, "docker.service") {
		t.Errorf("the unit waits for one that does not exist:\n%s", got)
	}
}
