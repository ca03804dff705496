package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/prusik-k8s/prusik/internal/finding"
	"github.com/prusik-k8s/prusik/internal/fleet"
	"github.com/prusik-k8s/prusik/internal/kube"
	"github.com/prusik-k8s/prusik/internal/probe"
	"github.com/prusik-k8s/prusik/internal/provider"
	"github.com/prusik-k8s/prusik/internal/rollout"
)

const (
	probeEvery    = 200 * time.Millisecond
	parallelSteps = 16
	consoleLines  = 20
)

// world is the real rollout.World.
type world struct {
	// ctx bounds the watches and the probes.
	ctx     context.Context
	cluster *Cluster
	cloud   provider.Provider
	began   time.Time
	confirm func(string) bool
	grace   time.Duration
	probes  map[string]*probe.Probe
	fleet   fleet.Fleet
	reports map[string]rollout.Report
	nodes   map[string]rollout.Node
	// failed says that the roll has turned back or halted by itself, and diagnosis why the instance that it blames did.
	failed    bool
	diagnosis finding.List

	// These are nil with --cloudonly.
	client  *kube.Client
	api     *probe.Probe
	view    *kube.View
	drainer *kube.Drainer
	// newPods holds the digests of the add-ons' pods that the roll brings, by the IDs of both sides' add-ons.
	newPods map[[2]string][]string
	// watching is when view began.
	watching time.Time

	mu     sync.Mutex
	drains map[string]rollout.DrainStatus
}

func (c *Cluster) openWorld(ctx context.Context, o RollOptions) (*world, error) {
	w := &world{
		ctx: ctx, cluster: c, began: time.Now(), confirm: o.Confirm,
		probes: map[string]*probe.Probe{}, reports: map[string]rollout.Report{}, drains: map[string]rollout.DrainStatus{},
	}
	var err error
	if w.cloud, err = c.cloud(ctx); err != nil {
		return nil, err
	}
	if !o.CloudOnly {
		config, err := c.restConfig(ctx, o.Access)
		if err != nil {
			return nil, err
		}
		fresh, freshErr := kube.FreshConnections(config)
		w.client, err = kube.New(config)
		if err := errors.Join(err, freshErr); err != nil {
			return nil, err
		}
		w.view, w.watching = w.client.Watch(ctx), time.Now()
		w.api = probe.Start(ctx, "API", probeEvery, probe.Get(fresh, config.Host+kube.ProbePath))
	}
	fresh := &http.Client{Transport: &http.Transport{DisableKeepAlives: true, Proxy: http.ProxyFromEnvironment}}
	for _, url := range o.Probes {
		w.probes[url] = probe.Start(ctx, url, probeEvery, probe.Get(fresh, url))
	}
	return w, nil
}

func (w *world) close() []probe.Score {
	var scores []probe.Score
	if w.api != nil {
		w.view.Stop()
		scores = append(scores, w.api.Stop())
	}
	for _, url := range slices.Sorted(maps.Keys(w.probes)) {
		scores = append(scores, w.probes[url].Stop())
	}
	return scores
}

func (w *world) prepare(j rollout.Journal) {
	w.grace = j.Goal.Pace.Grace
	w.drainer = &kube.Drainer{Client: w.client, Version: j.Goal.From.Version, Degraded: j.Baseline.Degraded}
}

// Observe implements rollout.World.
func (w *world) Observe(ctx context.Context, j rollout.Journal) (seen rollout.Observed, err error) {
	if seen.Fleet, err = w.cloud.List(ctx); err != nil {
		return seen, err
	}
	w.fleet = seen.Fleet
	reports, err := w.cluster.Files.Reports(ctx, seen.Live(j.Listens))
	if err != nil {
		return seen, err
	}
	seen.Reports = make(map[string]rollout.Report, len(reports))
	for id, report := range reports {
		if seen.Reports[id] = w.reports[id]; report.Beat != w.reports[id].Beat {
			seen.Reports[id] = rollout.Report{Report: report, Heard: time.Now()}
		}
	}
	w.reports = seen.Reports
	seen.Probes = make(map[string]rollout.Probe, len(w.probes))
	for url, p := range w.probes {
		seen.Probes[url] = p.State()
	}
	if w.api != nil {
		seen.API = w.api.State()
		w.observeNodes(&seen)
	}
	return seen, nil
}

func (w *world) observeNodes(seen *rollout.Observed) {
	// After an outage a watch backs off for up to half a minute, and is stale meanwhile.
	if api := seen.API; api.Error == "" && api.LastFailure.After(w.watching) && time.Since(w.watching) > 3*time.Second {
		w.view.Stop()
		w.view, w.watching = w.client.Watch(w.ctx), time.Now()
	}
	if !w.view.Synced() {
		return
	}
	seen.Nodes = w.view.Nodes()
	w.nodes = seen.Nodes
	if _, seen.AddonProblem = w.view.DNS(); seen.AddonProblem == "" {
		seen.AddonProblem = w.addonProblem()
	}
	for id, status := range w.drains {
		if node := seen.Nodes[id]; node.Marks.Cordoned {
			node.Drain = &status
			seen.Nodes[id] = node
		} else {
			delete(w.drains, id)
		}
	}
}

// Save implements rollout.World.
func (w *world) Save(ctx context.Context, r rollout.Record) error {
	c := w.cluster
	if err := c.writer.Check(ctx); err != nil {
		return err
	}
	if r.Over() && (c.State.Roll == nil || c.State.Roll.ID != r.ID || !c.State.Roll.Over()) {
		if err := c.conclude(ctx, r.Journal); err != nil {
			return err
		}
	}
	c.State.Roll, c.State.Orders = &r.Journal, r.Orders
	return c.writer.Save(ctx)
}

// Take implements rollout.World.
func (w *world) Take(ctx context.Context, steps []rollout.Step) []error {
	errs := make([]error, len(steps))
	var taking errgroup.Group
	taking.SetLimit(parallelSteps)
	for n, step := range steps {
		taking.Go(func() error {
			if errs[n] = w.cluster.writer.Check(ctx); errs[n] == nil {
				errs[n] = w.take(ctx, step)
			}
			return nil
		})
	}
	_ = taking.Wait()
	return errs
}

func (w *world) take(ctx context.Context, step rollout.Step) error {
	// The engine counts on a step landing within the grace or not at all. And an API
	// that hangs must not keep it from noticing that it does.
	ctx, cancel := context.WithTimeout(ctx, w.grace/2)
	defer cancel()
	switch s := step.(type) {
	case rollout.Start:
		return w.cloud.Launch(ctx, s.Launch)
	case rollout.Admit:
		return w.cloud.Admit(ctx, s.New, s.Old)
	case rollout.Terminate:
		return w.cloud.Terminate(ctx, s.Instance)
	case rollout.Pin:
		return w.cloud.Pin(ctx, s.Group, s.Revision)
	case rollout.DeleteVolume:
		return w.cloud.DeleteVolume(ctx, s.Volume)
	case rollout.Mark:
		return w.client.Mark(ctx, s.Node, s.Marks, w.cluster.Set.Cluster.Spec.ClusterDNSDomain)
	case rollout.Evict:
		status, err := w.drainer.Evict(ctx, w.view, s.Node)
		if err == nil {
			w.mu.Lock()
			defer w.mu.Unlock()
			w.drains[s.Node] = status
		}
		return err
	}
	return fmt.Errorf("no way to take a step of type %T", step)
}

// Console implements rollout.World.
func (w *world) Console(ctx context.Context, instance string) string {
	text, err := w.cluster.console(ctx, w.cloud, instance)
	if err != nil {
		return "(the console could not be read: " + err.Error() + ")"
	}
	return lastLines(text)
}

func lastLines(text string) string {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	return strings.Join(lines[max(len(lines)-consoleLines, 0):], "\n")
}
