package cli

import (
	"context"
	"io"
)

// interruptible is a reader that gives up when its context ends. prusik catches the first interrupt, so a plain read
// of a terminal would outlast it.
type interruptible struct {
	ctx context.Context
	io.Reader
}

func (r interruptible) Read(into []byte) (int, error) {
	var n int
	own, done := make([]byte, len(into)), make(chan error, 1) // a read that is given up may still fill its buffer
	go func() {
		var err error
		n, err = r.Reader.Read(own)
		done <- err
	}()
	select {
	case err := <-done:
		return copy(into, own[:n]), err
	case <-r.ctx.Done():
		return 0, context.Cause(r.ctx)
	}
}
