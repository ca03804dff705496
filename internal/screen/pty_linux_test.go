package screen

import (
	"os"
	"testing"
)

func TestTheEnvironmentTurnsColourAndFoldingOff(t *testing.T) {
	pty, err := os.OpenFile("/dev/ptmx", os.O_RDWR, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer pty.Close()
	for _, c := range []struct {
		term, noColor, want string
		width               int
	}{{"xterm", "", "\x1b[31mx\x1b[m", 80}, {"xterm", "1", "x", 80}, {"dumb", "", "x", 0}} {
		t.Setenv("TERM", c.term)
		t.Setenv("NO_COLOR", c.noColor)
		if out, _ := Open(pty, pty); out.Paint(Red, "x") != c.want || out.Width() != c.width {
			t.Errorf("%+v: got %q in %d columns", c, out.Paint(Red, "x"), out.Width())
		}
	}
}
