package screen

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"
)

const (
	// refreshEvery keeps a panel's clocks moving, and follows a resize.
	refreshEvery = 200 * time.Millisecond
	// eraseDown clears the cursor's line and all below it. It starts after a space,
	// since tmux copies the screen to its history when that is erased from the corner.
	eraseDown = "\r \x1b[J\r"
)

// panel is some lines below the text, which are drawn again and again.
//
// The cursor rests above them, on an empty line. So erasing needs no count of rows, which a resize
// would falsify, and whatever the user types is echoed where it does no harm.
type panel struct {
	mu sync.Mutex
	// on is nil while nothing is pinned.
	on    *Output
	draw  func(width, height int) []string
	timer *time.Timer
	// shown is the frame on the screen, and midLine says that the text's last line is not complete.
	shown   string
	midLine bool
}

// Pin shows a panel on a terminal, in the place of the one before. Lines beyond the given size are cut.
// draw is called from other goroutines until Unpin.
func (o *Output) Pin(draw func(width, height int) []string) {
	if o.size == nil {
		return
	}
	p := o.panel
	p.mu.Lock()
	defer p.mu.Unlock()
	fresh := p.on == nil
	if p.on, p.draw = o, draw; fresh {
		p.paint()
		p.timer = time.AfterFunc(refreshEvery, p.refresh)
	}
}

// Unpin removes the panel, if there is one.
func (o *Output) Unpin() {
	p := o.panel
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.on != nil {
		p.erase()
		p.timer.Stop()
		p.on = nil
	}
}

// Write implements io.Writer, for any number of goroutines.
func (o *Output) Write(text []byte) (int, error) {
	p := o.panel
	p.mu.Lock()
	defer p.mu.Unlock()
	if o.size == nil || len(text) == 0 {
		return o.Raw.Write(text)
	}
	p.erase()
	defer p.paint()
	p.midLine = !bytes.HasSuffix(text, []byte("\n"))
	return o.Raw.Write(text)
}

func (p *panel) refresh() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.on != nil {
		p.paint()
		p.timer.Reset(refreshEvery)
	}
}

func (p *panel) erase() {
	if p.shown != "" {
		_, _ = io.WriteString(p.on.Raw, eraseDown)
		p.shown = ""
	}
}

func (p *panel) paint() {
	if p.on == nil || p.midLine {
		return
	}
	width, height := p.on.size()
	// Some terminals wrap once the last column is written. A third of the rows stays for the text.
	width, height = width-1, height*2/3
	lines := p.draw(width, height)
	lines = lines[:min(len(lines), height)]
	var frame strings.Builder
	frame.WriteString(eraseDown)
	for _, line := range lines {
		frame.WriteString("\n" + Clip(line, width))
	}
	if len(lines) > 0 {
		fmt.Fprintf(&frame, "\r\x1b[%dA", len(lines))
	}
	if frame.String() != p.shown {
		p.shown = frame.String()
		_, _ = io.WriteString(p.on.Raw, p.shown)
	}
}
