package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/prusik-k8s/prusik/internal/finding"
	"github.com/prusik-k8s/prusik/internal/fleet"
	"github.com/prusik-k8s/prusik/internal/provider"
	"github.com/prusik-k8s/prusik/internal/rollout"
)

// Update plans and applies. It must run inside Locked, and can be run again after an interruption.
func (c *Cluster) Update(ctx context.Context, access Access, planned func(*Update)) (*Update, error) {
	if err := c.makeIdentity(ctx); err != nil {
		return nil, err
	}
	if err := c.revive(ctx); err != nil {
		return nil, err
	}
	if roll := c.State.Rolling(); roll != nil && roll.Outcome == rollout.Halted {
		// Neither way out of that roll works, so a corrected manifest is the only one left.
		if err := c.abandonRoll(ctx); err != nil {
			return nil, err
		}
	}
	u, err := c.PreviewUpdate(ctx, access)
	if err != nil {
		return nil, err
	}
	if err := c.idle(); err != nil && len(u.Changes) > 0 {
		return nil, err
	}
	waivers, err := c.pass(u.Findings)
	if err != nil {
		return nil, err
	}
	planned(u)
	if c.State.Restore != nil || c.State.Rolling() != nil {
		return u, nil
	}
	return u, c.apply(ctx, u, waivers, access)
}

// revive starts a local cloud that has stopped with its host.
func (c *Cluster) revive(ctx context.Context) error {
	if !c.State.Founded || !c.local() {
		return nil
	}
	cloud, err := c.provider(ctx)
	if err != nil {
		return err
	}
	if _, err := cloud.List(ctx); !errors.Is(err, provider.ErrAbsent) {
		return err
	}
	c.Say("The cluster was not running; starting it on its volumes.")
	return c.surround(ctx, cloud, false)
}

// prune removes, once everything staged has been rolled out, the access that only old instances needed.
func (c *Cluster) prune(ctx context.Context, cloud provider.Provider) error {
	if c.State.Proven != c.State.Staged {
		return nil
	}
	if err := c.surround(ctx, cloud, true); err != nil {
		return fmt.Errorf("the roll has finished, but removing what only the old instances needed failed (`prusik update cluster --yes` tries again): %w", err)
	}
	return nil
}

// surround applies the manifest that was last staged, which may not be the one in the store.
func (c *Cluster) surround(ctx context.Context, cloud provider.Provider, prune bool) error {
	_, staged, err := c.revisions(ctx)
	if err != nil {
		return err
	}
	set, err := stagedSet(staged)
	if err != nil {
		return err
	}
	changes, err := cloud.Plan(ctx, set, prune)
	if err != nil {
		return err
	}
	return changes.Apply(ctx, c.writer.Check)
}

// apply writes the state before it touches the cloud, so that delete finds whatever a failure leaves behind.
func (c *Cluster) apply(ctx context.Context, u *Update, waivers []finding.Waiver, access Access) error {
	cloud, err := c.provider(ctx)
	if err != nil {
		return err
	}
	if u.older.Nodes != nil {
		if err := c.putBundle(ctx, u.older); err != nil {
			return err
		}
	}
	if !c.State.Founded {
		return c.found(ctx, cloud, u, waivers)
	}
	if err := c.putAssets(ctx, u.staged); err != nil {
		return err
	}
	if err := c.record(ctx, u, waivers); err != nil {
		return err
	}
	if err := u.surroundings.Apply(ctx, c.writer.Check); err != nil {
		return err
	}
	return c.resizeGroups(ctx, cloud, u.proven, access)
}

// found applies a new cluster. Nothing launches until it is founded, so its assets go up while its network is made.
func (c *Cluster) found(ctx context.Context, cloud provider.Provider, u *Update, waivers []finding.Waiver) error {
	var uploading errgroup.Group
	uploading.Go(func() error { return c.putAssets(ctx, u.staged) })
	err := c.record(ctx, u, waivers)
	if err == nil {
		err = u.surroundings.Apply(ctx, c.writer.Check)
	}
	if err == nil {
		err = c.makeVolumes(ctx, cloud, u.proven)
	}
	if err := cmp.Or(err, uploading.Wait()); err != nil {
		return err
	}
	c.State.Founded = true
	if err := c.writer.Save(ctx); err != nil {
		return err
	}
	return c.putGroups(ctx, cloud, fleet.Fleet{}, u.proven, false)
}

// record stores an update's revisions, and the state that names them.
func (c *Cluster) record(ctx context.Context, u *Update, waivers []finding.Waiver) error {
	if err := c.Files.PutBundle(ctx, u.staged); err != nil {
		return err
	}
	if err := c.settle(ctx, u.proven, u.staged.Revision); err != nil {
		return err
	}
	c.State.Waivers, c.State.AppliedBy = finding.Merge(c.State.Waivers, waivers), c.Version
	if !c.State.Founded {
		c.foundEtcd(u.proven, c.State.UID, "")
	}
	return c.writer.Save(ctx)
}
