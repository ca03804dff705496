package cli

import (
	"context"
	"io"
	"testing"
	"testing/synctest"
	"time"
)

func TestAnInterruptEndsAWaitForInput(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		silent, keyboard := io.Pipe()
		defer keyboard.Close()
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		a := newApp(ctx, silent, io.Discard, io.Discard)
		if a.asker()("i-1") {
			t.Error("the roll goes on")
		}
		if _, err := a.readFile("-"); err == nil {
			t.Error("standard input was read to its end")
		}
	})
}
