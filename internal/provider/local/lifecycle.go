package local

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"github.com/prusik-k8s/prusik/internal/provider"
	"github.com/prusik-k8s/prusik/internal/provider/local/api"
	"github.com/prusik-k8s/prusik/internal/provider/local/cgroup"
	"github.com/prusik-k8s/prusik/internal/wire"
)

// daemonPatience bounds the wait for a daemon to start or to stop.
const daemonPatience = time.Minute

// start returns once a new daemon answers.
func (p *Provider) start(ctx context.Context) error {
	exited, err := p.startDaemon()
	if err != nil {
		return fmt.Errorf("starting the local cloud: %w", err)
	}
	ctx, cancel := context.WithTimeout(ctx, daemonPatience)
	defer cancel()
	for {
		_, err := p.Endpoint(ctx)
		if errors.Is(err, context.DeadlineExceeded) {
			return fmt.Errorf("waiting for the local cloud, whose log is %s: %w", p.config.Dir.Log(), err)
		}
		if !errors.Is(err, provider.ErrAbsent) {
			return err
		}
		select {
		case status := <-exited:
			said, _ := os.ReadFile(p.config.Dir.Log())
			if said = bytes.TrimSpace(said); len(said) == 0 && status != nil {
				return fmt.Errorf("the local cloud did not start: %w", status)
			}
			return fmt.Errorf("the local cloud did not start: %s", said)
		case <-time.After(10 * time.Millisecond):
		}
	}
}

func (p *Provider) startDaemon() (exited <-chan error, err error) {
	if err := CheckHost(); err != nil {
		return nil, err
	}
	program, err := p.program()
	if err != nil {
		return nil, err
	}
	config, err := json.Marshal(p.config)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(string(p.config.Dir), 0o700); err != nil {
		return nil, err
	}
	log, err := os.Create(p.config.Dir.Log())
	if err != nil {
		return nil, err
	}
	defer log.Close()
	args := append(cgroup.Delegation(), program, "cloud", string(config))
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = "/", log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // it outlives this command and its terminal
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	done := make(chan error, 1)
	go func() { done <- cmd.Wait() }()
	return done, nil
}

// destroy leaves no trace. Instances and namespaces end with the daemon,
// so what is left to remove is the same whether it stopped or crashed.
func (p *Provider) destroy(ctx context.Context) error {
	if os.Geteuid() != 0 {
		return errNotRoot
	}
	dir := p.config.Dir
	ctx, cancel := context.WithTimeout(ctx, daemonPatience)
	defer cancel()
	_ = do(ctx, p, api.Stop, wire.None{}) // the lock says whether it worked
	lock := flock.New(dir.Lock())
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return fmt.Errorf("waiting for the local cloud to stop: %w", err)
	}
	defer lock.Close()
	if err := cgroup.RemoveRecorded(dir.Cgroups()); err != nil {
		return err
	}
	return errors.Join(os.RemoveAll(p.config.Socket()), os.RemoveAll(string(dir)))
}
