package local

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestEveryMissingProgramIsNamedWithItsPackage(t *testing.T) {
	for present, want := range map[string]string{
		"iptables iptables-restore iptables-save mount umount": "<nil>",
		"apt-get mount umount":                                 "need iptables, iptables-restore, iptables-save: run `sudo apt-get install iptables`",
		"iptables iptables-save":                               "need iptables-restore, mount, umount: run `sudo apt-get install iptables mount`",
		"dnf iptables iptables-restore iptables-save":          "need mount, umount: run `sudo dnf install util-linux`",
	} {
		dir := t.TempDir()
		for program := range strings.FieldsSeq(present) {
			if err := os.WriteFile(filepath.Join(dir, program), nil, 0o755); err != nil {
				t.Fatal(err)
			}
		}
		if got := fmt.Sprint(checkPrograms(t.TempDir() + ":" + dir)); !strings.HasSuffix(got, want) {
			t.Errorf("with %s: got %q, want %q", present, got, want)
		}
	}
}
