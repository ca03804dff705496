package revision

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/prusik-k8s/prusik/internal/manifest"
)

func TestPreviewsShowNoSecret(t *testing.T) {
	old, next := nodeOf(t, controlPlane, 34), nodeOf(t, controlPlane, 34,
		"spec.fileAssets=[{name: a, content: hunter2}]", "spec.hooks=[{name: b, execContainer: {image: c, command: [hunter2], environment: {D: hunter2}}}]")
	next.Cluster.Mirror, next.UserData = "https://hunter2:hunter2@mirror.example.com/k8s", []UserData{{Name: "e", Content: "hunter2"}}
	if err := next.addSecrets(manifest.ClusterSpec{EncryptionConfig: true}, map[string][]byte{DockerConfig: []byte("hunter2"), EncryptionConfig: []byte("hunter2")}); err != nil {
		t.Fatal(err)
	}
	got := strings.Join(Diff(old, next), "\n")
	for _, want := range []string{"assets/a", "hook b", "@mirror.example.com/k8s", "user data e", "config.json", encryptionFile} {
		if !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
			t.Fatalf("want %q and no secret in:\n%s", want, got)
		}
	}
}

func TestWorkersRevisionsHoldNoControlPlaneSecret(t *testing.T) {
	node := nodeOf(t, workers, 34, "spec.fileAssets=[{name: only-there, content: x, roles: [Master]}]")
	if err := node.addSecrets(manifest.ClusterSpec{EncryptionConfig: true}, map[string][]byte{EncryptionConfig: []byte("x")}); err != nil {
		t.Fatal(err)
	}
	if text, _ := json.Marshal(node.Custom); len(node.Custom.Files) > 0 || !strings.HasPrefix(node.ID(), WorkerPrefix) {
		t.Errorf("worker revision %s has %s", node.ID(), text)
	}
	if id := nodeOf(t, controlPlane, 34).ID(); strings.HasPrefix(id, WorkerPrefix) {
		t.Errorf("workers may read the control plane's revision, %s", id)
	}
}
