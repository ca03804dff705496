// Package instance is what every part of the agent shares: who it is, its revision, its orders and its report.
package instance

import (
	"context"
	"fmt"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prusik-k8s/prusik/internal/control"
	"github.com/prusik-k8s/prusik/internal/node/process"
	"github.com/prusik-k8s/prusik/internal/revision"
)

// idleFactor is how much slower everything polls while no operator watches.
const idleFactor = 5

// Instance is the machine that the agent runs on.
type Instance struct {
	// Identity is as it was at boot.
	Identity
	Platform
	Cloud Cloud
	Node  revision.Node
	*Reporter

	inGroup atomic.Bool
	mu      sync.Mutex
	orders  control.Orders
}

// Open learns who this instance is. It keeps its orders fresh and its report written until ctx ends.
func Open(ctx context.Context, cloud Cloud) (*Instance, error) {
	i := &Instance{Cloud: cloud, Platform: cloud.Platform(), Reporter: newReporter()}
	var err error
	if i.Identity, err = cloud.Self(ctx); err != nil {
		return nil, fmt.Errorf("asking the cloud who this instance is: %w", err)
	}
	i.inGroup.Store(i.InGroup)
	if i.Node, err = i.Store.Node(i.Revision).Read(ctx); err != nil {
		return nil, err
	}
	if _, err := i.FreshOrders(ctx); err != nil {
		return nil, err
	}
	if i.ControlPlane { // nothing else could tell that its agent has stopped, since the API stops with it
		i.Report(func(r *control.Report) { r.Pulse = idleFactor * i.Heartbeat })
	}
	go i.follow(ctx)
	go i.keepLogs(ctx)
	go i.publish(ctx, i.Store.Report(i.Instance), i.Heartbeat, i.Attended)
	return i, nil
}

// follow polls the orders. A worker needs them only until it is in its group.
func (i *Instance) follow(ctx context.Context) {
	part := Background("orders")
	// A cloud limits its calls far below what its store takes, and hundreds of workers may be staged.
	askCloudEvery := 100
	if i.ControlPlane {
		askCloudEvery = 10
	}
	for round := 1; i.ControlPlane || i.Staged(); round++ {
		_, err := i.FreshOrders(ctx)
		i.SetProblem(part, err)
		if i.Staged() && round%askCloudEvery == 0 {
			if self, err := i.Cloud.Self(ctx); err == nil {
				i.inGroup.Store(self.InGroup)
			}
		}
		if !Sleep(ctx, i.Pace(i.Poll)) {
			return
		}
	}
	i.SetProblem(part, nil)
}

// Staged reports whether the instance has yet to enter its group.
func (i *Instance) Staged() bool { return !i.inGroup.Load() }

// Attended reports whether an operator is waiting on this instance's reports.
func (i *Instance) Attended() bool { return i.Orders().Watched && (i.ControlPlane || i.Staged()) }

// Pace stretches an interval while no operator watches.
func (i *Instance) Pace(interval time.Duration) time.Duration {
	if i.Attended() {
		return interval
	}
	return idleFactor * interval
}

// Orders returns the latest orders. They must not be changed.
func (i *Instance) Orders() control.Orders {
	i.mu.Lock()
	defer i.mu.Unlock()
	return i.orders
}

// FreshOrders reads the orders now, for a step that should not rest on old ones.
func (i *Instance) FreshOrders(ctx context.Context) (control.Orders, error) {
	before := i.Orders()
	signed, err := i.Store.Orders().Read(ctx)
	if err != nil {
		return before, err
	}
	orders, err := signed.Accept(i.Node.Cluster.Trust.Orders, before)
	i.mu.Lock()
	defer i.mu.Unlock()
	if orders.Seq > i.orders.Seq { // a read that began later may have ended sooner
		i.orders = orders
	}
	return i.orders, err
}

// Command returns the command that runs one of the revision's programs.
func (i *Instance) Command(p revision.Program, instanceFlags ...string) process.Command {
	name := p.Asset.Name
	return process.Command{Name: name, Path: filepath.Join(i.Cache.Path(p.Asset), name), Args: p.Args(instanceFlags...)}
}

// Every runs a level-triggered job until ctx ends, and reports its error as the part's fault.
func (i *Instance) Every(ctx context.Context, interval time.Duration, part Part, job func(context.Context) error) {
	for ok := true; ok; ok = Sleep(ctx, interval) {
		i.SetProblem(part, job(ctx))
	}
}

// Until retries a job until it works, reporting its error meanwhile. It fails only when ctx ends.
func (i *Instance) Until(ctx context.Context, part Part, job func(context.Context) error) error {
	for began := time.Now(); ; {
		err := job(ctx)
		i.SetProblem(part, err)
		if err == nil {
			return nil
		}
		// Eager while an answer is likely soon, and no load on anything once it is not.
		if !Sleep(ctx, min(max(i.Poll, time.Since(began)/20), 10*time.Second)) {
			return context.Cause(ctx)
		}
	}
}

// Sleep waits, and reports whether ctx is still alive.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
