package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/prusik-k8s/prusik/internal/blob"
	"github.com/prusik-k8s/prusik/internal/control"
	"github.com/prusik-k8s/prusik/internal/finding"
	"github.com/prusik-k8s/prusik/internal/fleet"
	"github.com/prusik-k8s/prusik/internal/probe"
	"github.com/prusik-k8s/prusik/internal/progress"
	"github.com/prusik-k8s/prusik/internal/provider"
	"github.com/prusik-k8s/prusik/internal/revision"
	"github.com/prusik-k8s/prusik/internal/rollout"
)

// Result is how rolling ended.
type Result struct {
	// Journal is the last roll's, and nil if none was needed.
	Journal *rollout.Journal
	Took    time.Duration
	Scores  []probe.Score
	// Diagnosis holds the causes of a roll that has failed.
	Diagnosis finding.List
}

// Roll carries out a plan that was made inside Locked. It goes on until the selected groups are on
// the staged revision, or a roll does not finish. When ctx ends it stops at a safe point.
func (c *Cluster) Roll(ctx context.Context, plan *RollPlan, o RollOptions) (Result, error) {
	return c.rolling(ctx, o, func(w *world) (*rollout.Journal, error) {
		last, err := c.follow(ctx, w, plan, o)
		if err == nil && (last == nil || last.Outcome == rollout.Finished) {
			err = c.prune(context.WithoutCancel(ctx), w.cloud)
		}
		return last, err
	})
}

// follow takes the plan's first part and then plans again, since each part changes what the next must do.
func (c *Cluster) follow(ctx context.Context, w *world, plan *RollPlan, o RollOptions) (last *rollout.Journal, err error) {
	for bastionsDone, done := false, false; ; {
		switch {
		case plan.Resume != nil:
			c.sayf("Resuming roll %s at stage %s.", plan.Resume.ID, plan.Resume.Stage)
			last, err = w.drive(ctx, resumed(*plan.Resume, o))
			done = o.Force || o.Instance != "" // what they asked for is what was resumed
		case plan.bastions != nil && !bastionsDone:
			c.Watch(progress.Status{Title: "Replacing bastions", Began: w.began})
			err = c.rollBastions(ctx, w.cloud, plan, o.Instance)
			bastionsDone, done = true, o.Instance != ""
		case plan.Goals != nil:
			var journal rollout.Journal
			if journal, err = c.begin(ctx, w, plan, o); err == nil {
				last, err = w.drive(ctx, journal)
			}
			done = plan.first.last
		default:
			done = true
		}
		if err != nil || done || last != nil && last.Outcome != rollout.Finished {
			return last, err
		}
		if plan, err = c.PlanRoll(ctx, o); err != nil {
			return last, err
		}
	}
}

// rolling runs rolls under one set of probes.
func (c *Cluster) rolling(ctx context.Context, o RollOptions, run func(*world) (*rollout.Journal, error)) (Result, error) {
	began := time.Now()
	if err := c.revive(ctx); err != nil {
		return Result{}, err
	}
	if open := c.State.Roll; open != nil && !open.Over() {
		o.Probes = slices.Compact(slices.Sorted(slices.Values(slices.Concat(o.Probes, open.Goal.Probes))))
	}
	w, err := c.openWorld(context.WithoutCancel(ctx), o)
	if err != nil {
		return Result{}, err
	}
	journal, err := run(w)
	result := Result{Journal: journal, Took: time.Since(began), Scores: w.close(), Diagnosis: w.diagnosis}
	if w.failed && len(w.diagnosis) == 0 && !o.CloudOnly && ctx.Err() == nil { // no instance was to blame, so the cause may still be there
		found, _ := c.Doctor(ctx, o.Access)
		result.Diagnosis = found.Errors()
	}
	return result, err
}

// resumed applies this command's flags to a roll that an earlier one began.
func resumed(j rollout.Journal, o RollOptions) rollout.Journal {
	j.Goal.Pace, j.Goal.CloudOnly, j.Goal.Probes = o.pace(j.Goal.Pace), o.CloudOnly, slices.Clone(j.Goal.Probes)
	for _, url := range o.Probes {
		if !slices.Contains(j.Goal.Probes, url) {
			j.Goal.Probes = append(j.Goal.Probes, url)
		}
	}
	return j.Resume(time.Now())
}

// begin is the check stage: it touches nothing that runs, and returns the journal of the plan's first roll.
func (c *Cluster) begin(ctx context.Context, w *world, plan *RollPlan, o RollOptions) (rollout.Journal, error) {
	goal, h := plan.Goals[0], plan.first
	c.Watch(progress.Status{Title: "Checking the roll", Began: w.began})
	waivers, err := c.checkRoll(ctx, w.cloud, plan, o)
	if err != nil {
		return rollout.Journal{}, err
	}
	baseline, err := w.baseline(ctx, goal)
	if err != nil {
		return rollout.Journal{}, err
	}
	if baseline.NoQuorum && (goal.ChangesMinor() || !goal.SwapsControlPlane()) {
		return rollout.Journal{}, fmt.Errorf("etcd has no quorum. Cure the control plane at version %s first, or use `prusik restore cluster`", goal.From.Version)
	}
	if h.bundle.Nodes != nil {
		if err := c.putBundle(ctx, h.bundle); err != nil {
			return rollout.Journal{}, err
		}
	}
	errs := []error{c.Files.PutRevision(ctx, h.to)}
	for _, scout := range plan.scouts {
		errs = append(errs, c.Files.Node(scout.ID()).Create(ctx, scout))
	}
	now := time.Now()
	id := newRollID(now)
	c.sayf("Roll %s: %s", id, Describe(goal))
	journal := rollout.Begin(id, goal, baseline, now)
	journal.Waivers, c.State.Postmortem = finding.Merge(c.State.Waivers, waivers), nil
	return journal, errors.Join(errs...)
}

// checkRoll is the check before the plan's first roll. It returns the waivers that it has used.
func (c *Cluster) checkRoll(ctx context.Context, cloud provider.Provider, plan *RollPlan, o RollOptions) ([]finding.Waiver, error) {
	goal, h := plan.Goals[0], plan.first
	ch := change{from: h.from, to: h.to, nodes: c.nodes(h.bundle), forced: goal.Forced}
	if !o.CloudOnly {
		ch.access = &o.Access
	}
	launches := map[string]string{}
	for _, g := range goal.Groups {
		launches[g.Name] = g.To
	}
	if err := checkLaunches(ctx, cloud, ch.nodes, launches); err != nil {
		return nil, err
	}
	var err error
	if ch.set, err = stagedSet(plan.staged); err != nil {
		return nil, err
	}
	foreseen, present := c.foresee(ctx, ch)
	return c.pass(c.judge(c.State.Staged, foreseen, present))
}

// Describe says in a sentence or two what a roll does, and where its point of no return is.
func Describe(g rollout.Goal) string {
	switch {
	case g.Emulates():
		return fmt.Sprintf("%s to %s. The point of no return is the commit, after the new control plane has been proven while it emulates 1.%d.",
			g.From.Version, g.To.Version, g.From.Version.Minor)
	case g.ChangesMinor():
		return fmt.Sprintf("%s to %s. 1.%d cannot emulate, so the point of no return is the first new API server on live data.",
			g.From.Version, g.To.Version, g.To.Version.Minor)
	case g.From.Version != g.To.Version:
		return fmt.Sprintf("%s to %s. There is no point of no return: a failure is undone in full.", g.From.Version, g.To.Version)
	}
	return fmt.Sprintf("the control plane stays on %s. There is no point of no return: a failure is undone in full.", g.To.Version)
}

// conclude makes the state say what a roll that is over has proven, and files its journal.
func (c *Cluster) conclude(ctx context.Context, j rollout.Journal) error {
	switch {
	case j.Outcome == rollout.Finished:
		if c.State.Proven = j.Goal.To.Revision; c.State.Proven == c.State.Staged {
			c.State.Waivers = nil // the journal keeps them
		}
	case j.PastReturn() || c.State.Proven != j.Goal.From.Revision:
		reached := c.State.Proven // a finished roll that was opened again has moved it already
		if reached == j.Goal.From.Revision {
			reached = j.Goal.To.Revision
		}
		from, fromErr := c.Files.Revision(j.Goal.From.Revision).Read(ctx)
		to, toErr := c.Files.Revision(reached).Read(ctx)
		if err := errors.Join(fromErr, toErr); err != nil {
			return err
		}
		mixed := to.Holding(from, func(g revision.Group) bool { return !g.ControlPlane || !j.PastReturn() })
		if err := c.Files.PutRevision(ctx, mixed); err != nil {
			return err
		}
		c.State.Proven = mixed.ID()
	}
	_, err := c.Files.Rollout(j.ID).Put(ctx, j, blob.Any)
	return err
}

// abandonRoll closes a roll that cannot end by itself. The next one sweeps up what it has left.
func (c *Cluster) abandonRoll(ctx context.Context) error {
	j := c.State.Roll.TurnBack("the roll was abandoned", time.Now())
	j.Outcome = rollout.RolledBack
	c.State.Roll, c.State.Orders.Snapshot = &j, ""
	return c.conclude(ctx, j)
}

// forgetReports removes the reports of the instances that a roll has ended, but not the logs of one that failed.
// They are only clutter, so errors do not count.
func (c *Cluster) forgetReports(ctx context.Context, f fleet.Fleet, j rollout.Journal) {
	var deletes errgroup.Group
	deletes.SetLimit(parallelSteps)
	for _, i := range f.Instances {
		if !i.Live() && slices.Contains(j.Doomed, i.ID) {
			deletes.Go(func() error { return c.Files.Report(i).Delete(ctx) })
			if !slices.Contains(j.Blamed, i.ID) {
				deletes.Go(func() error { return c.Files.Logs(i).Delete(ctx) })
			}
		}
	}
	_ = deletes.Wait()
}

// newRollID names a roll, and the backup that is taken before it.
func newRollID(now time.Time) string {
	return now.UTC().Format(control.BackupTimeLayout) + "-" + randomID()[:4]
}

// IsRollID tells a roll's ID from a cluster's name, which has no capital letters.
func IsRollID(text string) bool {
	began, _, _ := strings.Cut(text, "-")
	_, err := time.Parse(control.BackupTimeLayout, began)
	return err == nil
}

// Rolls returns the journals of the rolls that have ended and of the one that has not, oldest first.
func (c *Cluster) Rolls(ctx context.Context) ([]rollout.Journal, error) {
	journals, err := c.Files.Rollouts(ctx)
	if open := c.State.Rolling(); open != nil {
		journals = append(slices.DeleteFunc(journals, func(j rollout.Journal) bool { return j.ID == open.ID }), *open)
	}
	return journals, err
}
