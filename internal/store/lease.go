package store

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/user"
	"sync"
	"syscall"
	"time"

	"github.com/prusik-k8s/prusik/internal/blob"
	"github.com/prusik-k8s/prusik/internal/rollout"
)

const (
	renewEvery = 2 * time.Second
	// A holder stops trusting its lease well before a rival may take it. Each side
	// measures on its own clock, so the two clocks need not agree.
	trustFor      = 8 * time.Second
	takeOverAfter = 15 * time.Second
)

// Holder says who has the lease.
type Holder struct {
	ID        string    `json:"id"`
	Who       string    `json:"who"`
	Operation string    `json:"operation"`
	Since     time.Time `json:"since"`
	// PID means something to a reader with the same PIDScope.
	PID      int    `json:"pid"`
	PIDScope string `json:"pidScope,omitempty"`
}

func (h Holder) String() string {
	return fmt.Sprintf("%s (pid %d), running %q since %s", h.Who, h.PID, h.Operation, h.Since.UTC().Format(time.RFC3339))
}

type leaseFile struct {
	Epoch uint64 `json:"epoch"`
	// Holder is nil once the lease is released.
	Holder   *Holder `json:"holder,omitempty"`
	Renewals int     `json:"renewals"`
}

// lease is the right to change a cluster.
type lease struct {
	doc Doc[leaseFile]

	mu      sync.Mutex
	file    leaseFile
	version blob.Version
	renewed time.Time
	lost    error
}

// acquire takes the lease. It fails as soon as the holder shows a sign of life,
// and takes over from one that shows none. waiting is told who that is.
func (c Cluster) acquire(ctx context.Context, operation string, waiting func(Holder)) (*lease, error) {
	doc := Doc[leaseFile]{c.Bucket, leaseKey}
	var watched blob.Version
	var watchedSince time.Time
	for {
		file, version, err := doc.Get(ctx)
		if errors.Is(err, blob.ErrNotFound) { // if it was removed, the state knows the last epoch
			var state State
			state, err = c.State().Read(ctx)
			file.Epoch = state.Orders.Epoch
		}
		if err != nil && !errors.Is(err, blob.ErrNotFound) {
			return nil, err
		}
		switch {
		case file.Holder == nil || file.Holder.dead() || version == watched && time.Since(watchedSince) > takeOverAfter:
			l := &lease{doc: doc, file: leaseFile{Epoch: file.Epoch + 1, Holder: newHolder(operation)}, renewed: time.Now()}
			if l.version, err = doc.Put(ctx, l.file, version); !errors.Is(err, blob.ErrConflict) {
				return l, err
			}
			continue
		case watched == blob.Absent:
			watched, watchedSince = version, time.Now()
			waiting(*file.Holder)
		case version != watched:
			return nil, fmt.Errorf("the cluster's lease is held by %s; try again when that has ended", file.Holder)
		}
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-time.After(renewEvery / 4):
		}
	}
}

// keep renews the lease until ctx ends.
func (l *lease) keep(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(renewEvery):
			_ = l.confirm(ctx, 0) // check reports the failure, if it lasts until it matters
		}
	}
}

// check returns nil only while nobody else can have the lease.
func (l *lease) check(ctx context.Context) error { return l.confirm(ctx, trustFor) }

// confirm renews the lease unless that was done within maxAge.
func (l *lease) confirm(ctx context.Context, maxAge time.Duration) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	// The monotonic clock stands still while a laptop sleeps, and the wall clock can be set back.
	age := max(time.Since(l.renewed), time.Since(l.renewed.Round(0)))
	if l.lost != nil || age < maxAge {
		return l.lost
	}
	ctx, cancel := context.WithTimeout(ctx, trustFor/2)
	defer cancel()
	began := time.Now()
	l.file.Renewals++
	if err := l.write(ctx); err != nil {
		return err
	}
	l.renewed = began
	return nil
}

func (l *lease) write(ctx context.Context) error {
	version, err := l.doc.Put(ctx, l.file, l.version)
	if err == nil {
		l.version = version
	}
	if !errors.Is(err, blob.ErrConflict) {
		return err
	}
	// An earlier write of ours may have landed with its reply lost.
	file, version, err := l.doc.Get(ctx)
	switch {
	case err != nil && !errors.Is(err, blob.ErrNotFound):
		return err
	case file.Holder == nil:
		l.lost = rollout.ErrFenced
	case file.Epoch != l.file.Epoch || l.file.Holder != nil && file.Holder.ID != l.file.Holder.ID:
		l.lost = fmt.Errorf("%w to %s", rollout.ErrFenced, file.Holder)
	default:
		l.version = version
		return l.write(ctx)
	}
	return l.lost
}

func (l *lease) release(ctx context.Context) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.lost == nil {
		l.file.Holder = nil
		_ = l.write(ctx) // a lease that is left behind only makes the next writer wait
		l.lost = rollout.ErrFenced
	}
}

// Operator names who runs this process, and where.
func Operator() string {
	who := "somebody"
	if u, err := user.Current(); err == nil {
		who = u.Username
	}
	if host, err := os.Hostname(); err == nil {
		who += "@" + host
	}
	return who
}

func newHolder(operation string) *Holder {
	return &Holder{ID: rand.Text(), Who: Operator(), Operation: operation, Since: time.Now(), PID: os.Getpid(), PIDScope: pidScope()}
}

// dead reports whether the holder is known to have exited, which spares the wait after a crash on this machine.
func (h Holder) dead() bool {
	return h.PIDScope != "" && h.PIDScope == pidScope() && errors.Is(syscall.Kill(h.PID, 0), syscall.ESRCH)
}

// pidScope names this boot's PID namespace, and is empty where that cannot be known.
func pidScope() string {
	boot, bootErr := os.ReadFile("/proc/sys/kernel/random/boot_id")
	namespace, namespaceErr := os.Readlink("/proc/self/ns/pid")
	if bootErr != nil || namespaceErr != nil {
		return ""
	}
	return string(boot) + namespace
}
