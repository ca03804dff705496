package cluster

import (
	"bytes"
	"context"
	"fmt"
	"time"

	"github.com/prusik-k8s/prusik/internal/manifest"
	"github.com/prusik-k8s/prusik/internal/revision"
	"github.com/prusik-k8s/prusik/internal/rollout"
)

// Rollback is what rollback would do. It takes back the latest thing: a roll that is open,
// else what was edited or staged since the last roll, else that roll.
type Rollback struct {
	// Lines describe it, and are empty if there is nothing to take back.
	Lines []string
	roll  *rollout.Journal
}

// PlanRollback changes nothing.
func (c *Cluster) PlanRollback(ctx context.Context) (Rollback, error) {
	if _, err := c.cloud(ctx); err != nil {
		return Rollback{}, err
	}
	if c.State.Restore != nil {
		return Rollback{}, c.idle()
	}
	proven, _, err := c.revisions(ctx)
	if err != nil {
		return Rollback{}, err
	}
	_, edited, err := c.restoredManifest(proven)
	if err != nil {
		return Rollback{}, err
	}
	pending := edited || c.State.Staged != c.State.Proven
	roll := c.State.Roll
	switch {
	case roll != nil && (!roll.Over() || !pending && roll.Outcome == rollout.Finished && roll.Goal.From.Revision != roll.Goal.To.Revision):
		return Rollback{roll: roll, Lines: describeUndo(*roll)}, nil
	case pending:
		return Rollback{Lines: []string{fmt.Sprintf("Restore the manifest of revision %s (Kubernetes %s) and drop what is staged. No instance changes.",
			c.State.Proven, proven.Version)}}, nil
	}
	return Rollback{}, nil
}

func describeUndo(j rollout.Journal) []string {
	lines := []string{fmt.Sprintf("Undo roll %s: instances return to revision %s, and the manifest is restored.", j.ID, j.Goal.From.Revision)}
	if j.PastReturn() {
		lines = append(lines, fmt.Sprintf("The roll is past its point of no return: the control plane stays on %s and only workers return. "+
			"`prusik restore cluster --backup %s` returns to %s and loses later writes.", j.Goal.To.Version, j.ID, j.Goal.From.Version))
	}
	return lines
}

// Rollback carries out a plan that was made inside Locked.
func (c *Cluster) Rollback(ctx context.Context, plan Rollback, o RollOptions) (result Result, err error) {
	if plan.roll != nil {
		result, err = c.rolling(ctx, o, func(w *world) (*rollout.Journal, error) {
			j := *plan.roll
			if j.Over() {
				j.Goal.Probes = nil
			}
			return w.drive(ctx, resumed(j, o).TurnBack("the operator asked for a rollback", time.Now()))
		})
		if err != nil || result.Journal.Outcome != rollout.RolledBack {
			return result, err
		}
	}
	return result, c.unstage(context.WithoutCancel(ctx))
}

// unstage makes the manifest and the staged revision those of what runs.
func (c *Cluster) unstage(ctx context.Context) error {
	proven, _, err := c.revisions(ctx)
	if err != nil {
		return err
	}
	if err := c.readManifest(ctx); err != nil {
		return err
	}
	objects, edited, err := c.restoredManifest(proven)
	if err != nil {
		return err
	}
	if edited {
		if err := c.Replace(ctx, objects, manifest.ForceReplace); err != nil {
			return fmt.Errorf("restoring the manifest: %w", err)
		}
	}
	c.State.Stage(c.State.Proven)
	return c.writer.Save(ctx)
}

// restoredManifest returns a revision's objects, and whether the stored ones differ. Groups that were
// added or deleted since stay so, and the version is the one that the control plane really runs.
func (c *Cluster) restoredManifest(r revision.Revision) (objects *manifest.Objects, edited bool, err error) {
	old, err := manifest.UnmarshalSet([]byte(r.Manifest))
	if err != nil {
		return nil, false, err
	}
	cluster, err := withVersion(old.Cluster, r.Version)
	if err != nil {
		return nil, false, err
	}
	objects = &manifest.Objects{Clusters: []*manifest.Cluster{cluster}}
	for _, g := range old.Groups {
		if c.Set.Group(g.Name()) != nil {
			objects.Groups = append(objects.Groups, g)
		}
	}
	merged, err := manifest.Merge(map[string]*manifest.Set{c.Name: c.Set}, objects, manifest.ForceReplace, time.Now())
	if err != nil {
		return nil, false, fmt.Errorf("the manifest of revision %s no longer fits the groups that were added since: %w", r.ID(), err)
	}
	return objects, !bytes.Equal(merged[c.Name].Marshal(), c.Set.Marshal()), nil
}
