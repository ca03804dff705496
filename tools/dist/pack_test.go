package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// The programs are stand-ins that hold their own platform and name, so nothing is compiled.
func TestEveryPackageHoldsItsCommandLineAndBothAgents(t *testing.T) {
	t.Chdir("../..")
	r, out := release{version: "1.2.3-rc1", archs: []string{"amd64", "arm64"}, scratch: t.TempDir()}, t.TempDir()
	for _, p := range r.platforms("linux", "darwin") {
		for _, program := range append([]string{"prusik"}, agents...) {
			path := filepath.Join(r.programs(p), program)
			if os.MkdirAll(r.programs(p), 0o755) != nil || os.WriteFile(path, []byte(p.String()+" "+program), 0o600) != nil {
				t.Fatal("writing", path)
			}
		}
	}
	if err := r.pack(t.Context(), []platform{{"linux", "arm64"}, {"darwin", "arm64"}}, out); err != nil {
		t.Fatal(err)
	}
	shell := func(line string) string {
		t.Helper()
		cmd := exec.CommandContext(t.Context(), "sh", "-ec", line)
		cmd.Dir = out
		output, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%s: %v\n%s", line, err, output)
		}
		return string(output)
	}
	if checked := shell("sha256sum --check SHA256SUMS"); strings.Count(checked, ": OK\n") != 3 {
		t.Errorf("the checksums cover:\n%s", checked)
	}
	if fields := shell("dpkg-deb --field *.deb Version Architecture"); fields != "Version: 1.2.3~rc1\nArchitecture: arm64\n" {
		t.Errorf("the .deb has:\n%s", fields)
	}
	shell("for f in *.tar.gz; do tar -xzf $f; done; dpkg-deb --extract prusik_1.2.3-rc1_arm64.deb deb")

	linux := map[string]string{
		"bin/prusik": "linux-arm64 prusik", "lib/prusik/prusik-node": "linux-arm64 prusik-node", "lib/prusik/prusik-probe": "linux-arm64 prusik-probe",
		"lib/prusik/linux-amd64/prusik-node": "linux-amd64 prusik-node", "lib/prusik/linux-amd64/prusik-probe": "linux-amd64 prusik-probe",
	}
	darwin := map[string]string{
		"bin/prusik": "darwin-arm64 prusik", "lib/prusik/linux-arm64/prusik-node": "linux-arm64 prusik-node", "lib/prusik/linux-amd64/prusik-probe": "linux-amd64 prusik-probe",
	}
	for root, programs := range map[string]map[string]string{"deb/usr": linux, "prusik_1.2.3-rc1_linux_arm64": linux, "prusik_1.2.3-rc1_darwin_arm64": darwin} {
		for name, want := range programs {
			if got := shell("test -x " + root + "/" + name + "; cat " + root + "/" + name); got != want {
				t.Errorf("%s/%s is %q, want %q", root, name, got, want)
			}
		}
		shell("cd " + root + "/share; zgrep -q drain-timeout man/man1/prusik-rolling-update-cluster.1.gz; test -s doc/prusik/LICENSE; test -s doc/prusik/docs/install.md")
		shell("cd " + root + "/share; for f in bash-completion/completions/prusik zsh/site-functions/_prusik fish/vendor_completions.d/prusik.fish; do grep -q __complete $f; done")
	}
}
