package local

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/prusik-k8s/prusik/internal/provider/local/api"
)

var errNotRoot = errors.New("local clusters need root: run this command again with `sudo -E`")

// hostPrograms are those of the host's that every instance runs, with their packages in Debian and elsewhere.
// The agent and kube-proxy run iptables, and the kubelet mounts each pod's token.
var hostPrograms = []struct{ name, debian, elsewhere string }{
	{"iptables", "iptables", "iptables"},
	{"iptables-restore", "iptables", "iptables"},
	{"iptables-save", "iptables", "iptables"},
	{"mount", "mount", "util-linux"},
	{"umount", "mount", "util-linux"},
}

// CheckHost returns why this process could not start a local cluster.
func CheckHost() error {
	if runtime.GOOS != "linux" {
		return errors.New("local clusters run on Linux only")
	}
	if os.Geteuid() != 0 {
		return errNotRoot
	}
	return checkPrograms(api.Path)
}

// checkPrograms names all that a PATH lacks, and the command that installs it.
func checkPrograms(path string) error {
	has := func(program string) bool {
		return slices.ContainsFunc(filepath.SplitList(path), func(dir string) bool {
			_, err := exec.LookPath(filepath.Join(dir, program))
			return err == nil
		})
	}
	installers := []string{"apt-get install", "dnf install", "zypper install", "pacman -S", "apk add"}
	installer := max(0, slices.IndexFunc(installers, func(command string) bool { return has(strings.Fields(command)[0]) }))
	var missing, packages []string
	for _, p := range hostPrograms {
		switch {
		case has(p.name):
		case installer == 0:
			missing, packages = append(missing, p.name), append(packages, p.debian)
		default:
			missing, packages = append(missing, p.name), append(packages, p.elsewhere)
		}
	}
	if missing == nil {
		return nil
	}
	return fmt.Errorf("local clusters need %s: run `sudo %s %s`",
		strings.Join(missing, ", "), installers[installer], strings.Join(slices.Compact(packages), " "))
}
