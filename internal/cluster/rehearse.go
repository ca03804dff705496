package cluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/prusik-k8s/prusik/internal/finding"
	"github.com/prusik-k8s/prusik/internal/manifest"
	"github.com/prusik-k8s/prusik/internal/plan"
	"github.com/prusik-k8s/prusik/internal/progress"
	"github.com/prusik-k8s/prusik/internal/provider/local"
	"github.com/prusik-k8s/prusik/internal/release"
	"github.com/prusik-k8s/prusik/internal/store"
)

// twinPatience is ample for a few local nodes, and short enough for a twin that cannot start.
const twinPatience = time.Minute

// Rehearsal is an upgrade to be tried on a throwaway local twin.
type Rehearsal struct {
	// From is what the twin starts as, and To what it is upgraded to.
	From, To *manifest.Set
	// Omitted lists what the twin does not mirror.
	Omitted []string
}

// Running returns the manifest of what runs, or of a cluster that was never applied its own.
func (c *Cluster) Running(ctx context.Context) (*manifest.Set, error) {
	if !c.State.Founded {
		return c.Set, nil
	}
	proven, _, err := c.revisions(ctx)
	if err != nil {
		return nil, err
	}
	set, err := stagedSet(proven)
	if err != nil {
		return nil, err
	}
	return setWithVersion(set, proven.Version)
}

// PlanRehearsal makes twins of what runs and of what is wanted. With no version,
// the target is the wanted manifest's own or, if that would change nothing, the next minor.
func PlanRehearsal(running, wanted *manifest.Set, version string) (*Rehearsal, error) {
	cache, err := cacheFor(wanted)
	if err != nil {
		return nil, err
	}
	c, r, name := &Cluster{cache: cache}, &Rehearsal{}, "rehearsal-"+randomID()[:6]
	from, fromErr := release.Parse(running.Cluster.Spec.KubernetesVersion)
	to, toErr := release.Parse(wanted.Cluster.Spec.KubernetesVersion)
	if version != "" {
		to, toErr = release.Parse(version)
	}
	if err := errors.Join(fromErr, toErr); err != nil {
		return nil, err
	}
	if err := errors.Join(from.Supported(), to.Supported()); err != nil {
		return nil, fmt.Errorf("no twin can be built: %w", err)
	}
	start := from
	if cached := c.patchOf(from.Minor); cache.Offline && !slices.Contains(c.cachedVersions(), from) && slices.Contains(c.cachedVersions(), cached) && to.Minor > from.Minor {
		start = cached
	}
	now := time.Now()
	if r.From, _, err = running.Twin(name, now); err != nil {
		return nil, err
	}
	if r.To, r.Omitted, err = wanted.Twin(name, now); err != nil {
		return nil, err
	}
	if version == "" && slices.Equal(r.From.Marshal(), r.To.Marshal()) {
		to = c.propose(from)
	}
	if r.From, fromErr = setWithVersion(r.From, start); start != from {
		r.Omitted = append(r.Omitted, fmt.Sprintf("Kubernetes %s, which is not in the cache: the twin starts on %s", from, start))
	}
	r.To, toErr = setWithVersion(r.To, to)
	if err := errors.Join(fromErr, toErr); err != nil {
		return nil, err
	}
	if slices.Equal(r.From.Marshal(), r.To.Marshal()) {
		return nil, errors.New("there is no upgrade to rehearse: name one with --kubernetes-version")
	}
	r.Omitted = append(r.Omitted, "the cluster's workloads and data, and any service that a setting names: the twin has no route out")
	return r, nil
}

// Run creates the twin in a store of its own, hands it to upgrade with the wanted manifest stored, and deletes it.
func (r *Rehearsal) Run(ctx context.Context, open func(*store.Store, string) (*Cluster, error), upgrade func(*Cluster) error) (err error) {
	if err := local.CheckHost(); err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "prusik-rehearsal")
	if err != nil {
		return err
	}
	s, err := store.Open(ctx, "file://"+dir)
	if err == nil {
		err = Store(ctx, s, r.From.Objects(), nil, manifest.Create)
	}
	var twin *Cluster
	if err == nil {
		twin, err = open(s, r.From.Cluster.Name())
	}
	if err != nil {
		return errors.Join(err, os.RemoveAll(dir))
	}
	twin.sayf("If this command is killed, `prusik delete cluster %s --state %s --yes` removes the twin.", twin.Name, s.URL)
	defer func() {
		twin.Watch(progress.Status{Title: "Deleting the twin", Began: time.Now()})
		if failure := twin.Delete(context.WithoutCancel(ctx), false, func(*plan.Plan) {}); failure != nil {
			err = errors.Join(err, fmt.Errorf("the twin is still there: %w", failure))
		} else {
			err = errors.Join(err, os.RemoveAll(dir))
		}
	}()
	if err := twin.boot(ctx); err != nil {
		return fmt.Errorf("the twin does not start as the cluster is now, so nothing was rehearsed: %w", err)
	}
	if err := twin.put(ctx, r.To); err != nil {
		return err
	}
	return upgrade(twin)
}

func (c *Cluster) boot(ctx context.Context) error {
	c.Watch(progress.Status{Title: "Starting the twin", Began: time.Now()})
	err := c.Locked(ctx, "rehearse", func() error {
		_, err := c.Update(ctx, Access{}, func(*Update) {})
		return err
	})
	if err != nil {
		return err
	}
	return c.AwaitValid(ctx, twinPatience)
}

// AwaitValid waits until the cluster validates, or shows why it does not.
func (c *Cluster) AwaitValid(ctx context.Context, patience time.Duration) error {
	validator, err := c.Validator(ctx, Access{})
	if err != nil {
		return err
	}
	var result *Validation
	err = c.poll(ctx, patience, func() (done bool, err error) {
		result, err = validator.Validate(ctx)
		return err == nil && result.Failures == nil, err
	})
	if errors.Is(err, errTimeout) {
		validator.Explain(ctx, result)
		c.Show(result.Findings.Where(func(f finding.Finding) bool { return f.Severity != finding.Info }))
		return errors.New(result.Failures[0].Message)
	}
	return err
}
