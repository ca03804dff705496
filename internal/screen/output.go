// Package screen writes for people: it colours text, folds it to the width, and pins a panel below it.
// What is not a terminal gets the text unchanged.
package screen

import (
	"io"
	"os"

	"golang.org/x/term"
)

// Output is standard output or standard error.
type Output struct {
	// Raw bypasses the panel. It is for a program that takes the terminal over.
	Raw io.Writer
	// size is nil unless this is a terminal.
	size   func() (width, height int)
	colour bool
	panel  *panel
}

// Open returns a command's two outputs. Whatever is written to either appears above the panel.
func Open(out, errOut io.Writer) (*Output, *Output) {
	shared := &panel{}
	return open(out, shared), open(errOut, shared)
}

func open(w io.Writer, p *panel) *Output {
	o := &Output{Raw: w, panel: p}
	file, isFile := w.(*os.File)
	if !isFile || !term.IsTerminal(int(file.Fd())) || os.Getenv("TERM") == "dumb" {
		return o
	}
	o.colour = os.Getenv("NO_COLOR") == ""
	o.size = func() (int, int) {
		if width, height, err := term.GetSize(int(file.Fd())); err == nil && width > 0 && height > 0 {
			return width, height
		}
		return 80, 24 // a serial line does not know
	}
	return o
}

// Width returns the number of columns, or 0 if this is not a terminal.
func (o *Output) Width() (width int) {
	if o.size != nil {
		width, _ = o.size()
	}
	return width
}

// Style is a way to show text.
type Style string

// The styles. Their values are ECMA-48's.
const (
	Bold   Style = "1"
	Faint  Style = "2"
	Red    Style = "31"
	Green  Style = "32"
	Yellow Style = "33"
	Cyan   Style = "36"
)

// Paint styles text, unless NO_COLOR is set. So a style must never be all that tells two things apart.
func (o *Output) Paint(style Style, text string) string {
	if !o.colour || style == "" || text == "" {
		return text
	}
	return "\x1b[" + string(style) + "m" + text + "\x1b[m"
}
