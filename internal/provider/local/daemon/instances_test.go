package daemon

import (
	"os"
	"testing"

	"github.com/prusik-k8s/prusik/internal/provider/local/api"
)

func TestAMachineThatCannotBeMadeLeavesNoFolder(t *testing.T) {
	dir := api.Dir(t.TempDir())
	if err := os.MkdirAll(dir.Console("i-1"), 0o700); err != nil { // so that it cannot be opened
		t.Fatal(err)
	}
	_, err := (&cloud{config: api.Config{Dir: dir}}).createMachine("i-1")
	disks, _ := os.ReadDir(dir.Disk(""))
	logs, _ := os.ReadDir(dir.Logs(""))
	if err == nil || len(disks)+len(logs) > 0 {
		t.Errorf("%v and %v are left after %v", disks, logs, err)
	}
}
