package e2e

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"

	"github.com/prusik-k8s/prusik/internal/harness"
	"github.com/prusik-k8s/prusik/internal/rollout"
)

// background is a command that a test interferes with.
type background struct {
	*cluster
	cmd  *exec.Cmd
	log  string
	done chan struct{}
	err  error
}

func (c *cluster) start(command string, args ...string) *background {
	log := must(os.CreateTemp(c.Dir, "output"))
	defer log.Close()
	b := &background{cluster: c, cmd: c.Command(c.Context(), append(strings.Fields(command), args...)...), log: log.Name(), done: make(chan struct{})}
	b.cmd.Stdout, b.cmd.Stderr = log, log
	check(b.cmd.Start())
	go func() {
		b.err = b.cmd.Wait()
		close(b.done)
	}()
	return b
}

func (c *cluster) startRoll(args ...string) *background {
	return c.start("rolling-update cluster --yes", args...)
}

func (b *background) output() string { return string(must(os.ReadFile(b.log))) }

// until waits for something that must happen while the command runs.
func (b *background) until(what string, holds func() bool) {
	b.Helper()
	b.eventually(what, func() bool {
		select {
		case <-b.done:
			b.Fatalf("the command ended before %s:\n%s", what, b.output())
		default:
		}
		return holds()
	})
}

func (b *background) untilStage(stage rollout.Stage) {
	b.Helper()
	b.until("stage "+string(stage), func() bool {
		roll := b.state().Rolling()
		return roll != nil && roll.Outcome == "" && roll.Stage == stage
	})
}

func (b *background) untilSaid(text string) {
	b.Helper()
	b.until("it said "+text, func() bool { return strings.Contains(b.output(), text) })
}

func (b *background) signal(s syscall.Signal) { check(b.cmd.Process.Signal(s)) }

func (b *background) kill() {
	b.signal(syscall.SIGKILL)
	<-b.done
}

// ends waits for the command, which must exit with one of these statuses.
func (b *background) ends(statuses ...int) string {
	b.Helper()
	<-b.done
	if got := harness.ExitStatus(b.err); !slices.Contains(statuses, got) {
		b.Fatalf("the command exited with %d, want %v:\n%s", got, statuses, b.output())
	}
	return b.output()
}

// launched returns the open roll's first instance for a purpose.
func (c *cluster) launched(purpose rollout.Purpose) instance {
	c.Helper()
	for _, l := range c.state().Roll.Launches {
		for _, i := range c.instances(l.Group) {
			if l.Purpose == purpose && i.ID == l.Instance {
				return i
			}
		}
	}
	c.Fatalf("the roll has no %s instance", purpose)
	return instance{}
}

// pullPlug kills an instance as a power cut would.
func pullPlug(i instance) { check(syscall.Kill(i.PID, syscall.SIGKILL)) }
