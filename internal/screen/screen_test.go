package screen

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestFolding(t *testing.T) {
	const text = "The roll has not ended, so run `prusik rollback cluster --yes` now.\n  An indent stays."
	for width, want := range map[int]string{
		0:  "Fix: The roll has not ended, so run `prusik rollback cluster --yes` now.\n       An indent stays.",
		40: "Fix: The roll has not ended, so run\n     `prusik rollback cluster --yes`\n     now.\n       An indent stays.",
	} {
		if got := hang("Fix: ", text, width); got != want {
			t.Errorf("in %d columns:\n%s", width, got)
		}
	}
	if got := hang("", "\x1b[31mError:\x1b[m exactly twenty", 21); strings.Contains(got, "\n") {
		t.Errorf("colour took up room: %q", got)
	}
}

func TestFitting(t *testing.T) {
	for got, want := range map[string]string{
		Pad("nodes", 7): "nodes  ", Pad("nodes-eu-west-1a", 9): "node~t-1a", Pad("日本語の名前", 6): "日本~ ", Pad("nodes", 0): "",
		Clip("nodes", 5): "nodes", Clip("\x1b[1mworkers\x1b[m", 5): "\x1b[1mwork~\x1b[m", OneLine("a\r\n\tb\x1b[2J"): "a b [2J",
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestWhatIsNoTerminalGetsOnlyTheText(t *testing.T) {
	var text bytes.Buffer
	out, _ := Open(&text, &text)
	out.Pin(func(int, int) []string { return []string{"panel"} })
	line := strings.Repeat("word ", 40) + "end"
	out.Hang(out.Paint(Red, "Error: "), line)
	if out.Unpin(); text.String() != "Error: "+line+"\n" {
		t.Errorf("got %q", text.String())
	}
}

func TestThePanelStaysBelowTheTextAndWithinTheScreen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var sent bytes.Buffer
		width := 11
		out := &Output{Raw: &sent, panel: &panel{}, size: func() (int, int) { return width, 3 }}
		expect := func(after, want string) {
			t.Helper()
			out.panel.mu.Lock()
			defer out.panel.mu.Unlock()
			if sent.String() != want {
				t.Errorf("after %s: %q, want %q", after, sent.String(), want)
			}
			sent.Reset()
		}
		const frame = eraseDown + "\na long li~\nsecond\r\x1b[2A"
		out.Pin(func(int, int) []string { return []string{"a long line indeed", "second", "no room"} })
		expect("pinning", frame)
		time.Sleep(time.Second)
		expect("no change", "")
		fmt.Fprint(out, "half ")
		expect("half a line", eraseDown+"half ")
		fmt.Fprint(out, "a line\n")
		expect("its end", "a line\n"+frame)
		out.panel.mu.Lock()
		width = 5
		out.panel.mu.Unlock()
		time.Sleep(time.Second)
		expect("a resize", eraseDown+"\na l~\nsec~\r\x1b[2A")
		out.Unpin()
		time.Sleep(time.Second)
		expect("unpinning", eraseDown)
	})
}
