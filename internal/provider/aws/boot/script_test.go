package boot

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/prusik-k8s/prusik/internal/asset"
	"github.com/prusik-k8s/prusik/internal/revision"
)

// settings returns the lines that come before install.sh.
func settings(t *testing.T, c Config, node revision.Node) string {
	script, err := installer(c, node)
	head, found := strings.CutSuffix(script, install)
	if !found {
		t.Fatalf("the script does not end with install.sh: %v", err)
	}
	return head
}

func bash(t *testing.T, script string) (string, error) {
	cmd := exec.CommandContext(t.Context(), "bash", "-c", script)
	cmd.Dir = t.TempDir()
	output, err := cmd.CombinedOutput()
	return string(output), err
}

func TestTextStaysTextInTheScript(t *testing.T) {
	const text = "a'b\"c $(echo d) `echo e` $HOME \\ ;\n'echo f'"
	c := Config{Cluster: text, Zone: text, PublicName: text, Store: "s3://" + text, StoreRegion: text}
	config, _ := json.Marshal(c)
	got, err := bash(t, settings(t, c, revision.Node{})+`printf '%s|' "$config" "$region" "$bucket"`)
	if want := string(config) + "|" + text + "|" + text + "|"; got != want || err != nil {
		t.Errorf("got  %s\nwant %s\nerror: %v", got, want, err)
	}
}

func TestTheScriptRefusesATamperedAgent(t *testing.T) {
	// Only the script's functions run, and a function stands in for curl, so nothing is dialled or installed.
	_, functions, _ := strings.Cut(install, "\nfield() ")
	functions, _, found := strings.Cut("field() "+functions, "\n}\n")
	if !found || !strings.Contains(functions, "fetch() {") {
		t.Fatal("install.sh has no functions from field to fetch")
	}
	node := revision.Node{Agent: asset.Asset{SHA256: fmt.Sprintf("%x", sha256.Sum256([]byte("genuine")))}}
	for served, accepted := range map[string]bool{"genuine": true, "spoiled": false} {
		output, err := bash(t, settings(t, Config{Store: "s3://team"}, node)+functions+"\n}\n"+
			`agent=./agent; curl() { printf `+served+` >"$agent.new"; }; fetch`)
		if (err == nil) != accepted || strings.Contains(output, "FAILED") == accepted {
			t.Errorf("a %s agent gave %v: %s", served, err, output)
		}
	}
}
