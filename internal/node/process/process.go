// Package process runs the programs that an agent supervises.
package process

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"

	"github.com/prusik-k8s/prusik/internal/finding"
)

const (
	// stopGrace lets an API server finish the requests that it has.
	stopGrace = 15 * time.Second
	// A program that has failed is suspect for a while, so that a crash loop never looks healthy.
	suspectFor   = 3 * time.Second
	restartDelay = time.Second
)

// Command is a program to run.
type Command struct {
	// Name is that of its log.
	Name string
	Path string
	Args []string
	// Env is added to the agent's environment.
	Env []string
	// Namespaces are the clone flags of those that the program is to have to itself.
	Namespaces uintptr
	// Grace overrides how long the program may take to stop.
	Grace time.Duration
}

// Run runs the program to its end, or stops it when ctx ends. An error quotes its last words.
func (c Command) Run(ctx context.Context) error {
	var recent tail
	cmd := exec.CommandContext(ctx, c.Path, c.Args...)
	cmd.Env = append(os.Environ(), c.Env...)
	cmd.Stdout = io.MultiWriter(&recent, Log(c.Name))
	cmd.Stderr = cmd.Stdout
	// An agent that restarts must find its ports and its volume free.
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Cloneflags: c.Namespaces}
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = cmp.Or(c.Grace, stopGrace)
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%s: %w: %s", c.Name, err, finding.LastWords(string(recent.text)))
	}
	return nil
}

// Process is a program that runs in the background.
type Process struct {
	stop context.CancelFunc
	done chan struct{}

	mu       sync.Mutex
	failure  error
	failedAt time.Time
}

// Start runs the program once.
func (c Command) Start(ctx context.Context) *Process { return c.background(ctx, false) }

// Supervise runs the program, and runs it again whenever it ends.
func (c Command) Supervise(ctx context.Context) *Process { return c.background(ctx, true) }

func (c Command) background(ctx context.Context, restart bool) *Process {
	ctx, stop := context.WithCancel(ctx)
	p := &Process{stop: stop, done: make(chan struct{})}
	log.Printf("starting %s", c.Name)
	go func() {
		defer close(p.done)
		for again := true; again; again = restart && ctx.Err() == nil {
			err := c.Run(ctx)
			if ctx.Err() != nil || err == nil && !restart {
				return
			}
			err = cmp.Or(err, errors.New(c.Name+" has exited"))
			log.Print(err)
			p.mu.Lock()
			p.failure, p.failedAt = err, time.Now()
			p.mu.Unlock()
			select {
			case <-ctx.Done():
			case <-time.After(restartDelay):
			}
		}
	}()
	return p
}

// Stop ends the program and waits for it. A nil Process is stopped already.
func (p *Process) Stop() {
	if p != nil {
		p.stop()
		<-p.done
	}
}

// While returns a context that also ends when the program does.
func (p *Process) While(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		select {
		case <-p.done:
			cancel()
		case <-ctx.Done():
		}
	}()
	return ctx, cancel
}

// Ended reports whether a program that runs once has ended.
func (p *Process) Ended() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// Failure returns why the program ended, if it did so lately.
func (p *Process) Failure() error {
	if p == nil {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if time.Since(p.failedAt) > suspectFor {
		return nil
	}
	return p.failure
}

// tail keeps the end of a program's output.
type tail struct{ text []byte }

func (t *tail) Write(p []byte) (int, error) {
	const keep = 64 << 10 // a Go program's dying stack trace, or a usage text, follows its last words
	if t.text = append(t.text, p...); len(t.text) > 2*keep {
		t.text = bytes.Clone(t.text[len(t.text)-keep:])
	}
	return len(p), nil
}

// Tool runs one of the image's own programs. An error quotes what it printed.
func Tool(ctx context.Context, name string, args ...string) error {
	if output, err := exec.CommandContext(ctx, name, args...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %s", name, err, bytes.TrimSpace(output))
	}
	return nil
}
