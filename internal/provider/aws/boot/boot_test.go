package boot

import (
	"bytes"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/prusik-k8s/prusik/internal/asset"
	"github.com/prusik-k8s/prusik/internal/revision"
)

// readAsCloudInit makes the calls with which cloud-init takes a message apart.
const readAsCloudInit = `
import email, gzip, sys
for part in email.message_from_string(gzip.decompress(sys.stdin.buffer.read()).decode()).get_payload():
    sys.stdout.buffer.write(part.get_payload(decode=True))`

func TestPartsReachCloudInitUnchanged(t *testing.T) {
	const plain, accented = "#!/bin/sh\necho a=3D\n", "#!/bin/sh \r\necho café → a=3D\n"
	data, err := UserData(Config{}, revision.Node{Bastion: true, UserData: []revision.UserData{
		{Name: "a.sh", Type: "text/x-shellscript", Content: plain}, {Name: "b.sh", Type: "text/x-shellscript", Content: accented},
	}})
	if err != nil {
		t.Fatal(err)
	}
	tools, err := asset.ToolsDir()
	if err != nil {
		t.Fatal(err)
	}
	python := exec.CommandContext(t.Context(), filepath.Join(tools, "moto", "bin", "python"), "-c", readAsCloudInit)
	python.Stdin = bytes.NewReader(data)
	if got, err := python.CombinedOutput(); string(got) != plain+accented {
		t.Errorf("got %q, %v; want %q", got, err, plain+accented)
	}
}
