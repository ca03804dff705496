package finding

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"
)

var update = flag.Bool("update", false, "rewrite the tables of docs/findings.md")

func TestTheManualListsEveryCode(t *testing.T) {
	const path, heading = "../../docs/findings.md", "\n## Before a change\n"
	var tables strings.Builder
	for n, kinds := range [][]Kind{Foreseen, Chain} {
		tables.WriteString([]string{heading, "\n## In a running cluster\n"}[n] + "\n| Code | Severity | Meaning | Fix |\n|---|---|---|---|\n")
		for _, k := range kinds {
			fmt.Fprintf(&tables, "| `%s` | %s%s | %s | %s |\n", k.Code, k.Severity, map[bool]string{true: ", final"}[k.Final], k.Meaning, k.Fix)
		}
	}
	page, err := os.ReadFile(path)
	intro, _, _ := strings.Cut(string(page), heading)
	if want := intro + tables.String(); *update {
		err = os.WriteFile(path, []byte(want), 0o644)
	} else if string(page) != want {
		t.Error("the page is out of date: run `go test ./internal/finding -update`")
	}
	if err != nil {
		t.Fatal(err)
	}
}

func TestTheInnermostCodeWins(t *testing.T) {
	cause := errors.New("refused")
	err := KubeletFailing.Wrap(fmt.Errorf("joining: %w", GossipBlocked.Wrap(cause)))
	if CodeOf(err) != GossipBlocked || !errors.Is(err, cause) || err.Error() != "joining: refused" || KubeletFailing.Wrap(nil) != nil || CodeOf(cause) != "" {
		t.Errorf("got %q with code %q", err, CodeOf(err))
	}
}

func TestWaivers(t *testing.T) {
	found := List{BudgetStuck.Of("db", ""), PodNoRoom.Of("web", ""), FlagRejected.Of("gate", ""), FieldIgnored.Of("x", "")}.Waive([]Code{FlagRejected, FieldIgnored})
	if len(found.Errors()) != 1 || found[0].Code != PodNoRoom || found[1].Code != BudgetStuck {
		t.Errorf("got %+v", found)
	}
	waivers := Merge(found.Waivers("first", time.Now()), found.Waivers("second", time.Now()))
	if len(waivers) != 1 || waivers[0].Subject != "gate" || waivers[0].By != "first" {
		t.Errorf("got %+v", waivers)
	}
	for text, want := range map[string]bool{"pod-no-room": true, "downgrade": false, "pod-no-rom": false, "": false} {
		if _, err := ParseWaivable(text, true); (err == nil) != want {
			t.Errorf("waiving %q: %v", text, err)
		}
	}
}

func TestLastWords(t *testing.T) {
	for output, want := range map[string]string{
		"":           "",
		"a\r\nb\r\n": "b",
		"Error: unknown flag: --x\nUsage:\n  --y":                             "Error: unknown flag: --x",
		"F0102 11:44:58.128564   32741 server.go:183] no gate\ngoroutine 1":   "no gate",
		"[  1.2] Kernel panic - not syncing: VFS\n[  1.3] Call Trace:\n dump": "[  1.2] Kernel panic - not syncing: VFS",
	} {
		if got := LastWords(output); got != want {
			t.Errorf("%q: got %q", output, got)
		}
	}
}
