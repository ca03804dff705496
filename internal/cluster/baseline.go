package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/prusik-k8s/prusik/internal/control"
	"github.com/prusik-k8s/prusik/internal/fleet"
	"github.com/prusik-k8s/prusik/internal/provider"
	"github.com/prusik-k8s/prusik/internal/rollout"
)

// baseline records what is broken already.
func (w *world) baseline(ctx context.Context, goal rollout.Goal) (rollout.Baseline, error) {
	var b rollout.Baseline
	var err error
	if b.NoQuorum, err = w.cluster.lacksQuorum(ctx, w.cloud, goal.Pace.Grace); err != nil {
		return b, err
	}
	for _, url := range goal.Probes {
		if failure := w.probes[url].State().Error; failure != "" {
			w.cluster.sayf("The probe of %s fails already, and will not be held against the roll: %s", url, failure)
			b.Probes = append(b.Probes, url)
		}
	}
	if goal.CloudOnly {
		return b, nil
	}
	if err := w.cluster.poll(ctx, goal.Pace.Timeout, func() (bool, error) { return w.view.Synced(), nil }); err != nil {
		return b, fmt.Errorf("listing nodes and pods: %w", err)
	}
	works, _ := w.view.DNS()
	b.NoDNS, b.Degraded = !works, w.view.Degraded()
	return b, nil
}

// lacksQuorum reports whether some etcd cluster has no leader. Only reports that quote
// the present orders count, since an older one may be all that is left of a dead agent.
func (c *Cluster) lacksQuorum(ctx context.Context, cloud provider.Provider, patience time.Duration) (bool, error) {
	err := c.awaitReports(ctx, cloud, patience, func(reports []control.Report) bool {
		for n := range control.EtcdClusters {
			leads := func(r control.Report) bool { return r.Etcd[n].Leader && r.Etcd[n].Seq == c.State.Orders.Seq }
			if !slices.ContainsFunc(reports, leads) {
				return false
			}
		}
		return true
	})
	if errors.Is(err, errTimeout) {
		return true, nil
	}
	return false, err
}

// awaitReports waits until the reports of the live control-plane instances satisfy done.
func (c *Cluster) awaitReports(ctx context.Context, cloud provider.Provider, patience time.Duration, done func([]control.Report) bool) error {
	return c.poll(ctx, patience, func() (bool, error) {
		f, err := cloud.List(ctx)
		if err != nil {
			return false, err
		}
		reports, err := c.Files.Reports(ctx, f.Live(func(i fleet.Instance) bool { return i.ControlPlane }))
		return done(slices.Collect(maps.Values(reports))), err
	})
}
