package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/prusik-k8s/prusik/internal/fleet"
	"github.com/prusik-k8s/prusik/internal/manifest"
	"github.com/prusik-k8s/prusik/internal/plan"
	"github.com/prusik-k8s/prusik/internal/provider"
	"github.com/prusik-k8s/prusik/internal/revision"
)

const deleting = "delete cluster"

// Fleet returns what the cluster has in its cloud, which may be nothing.
func (c *Cluster) Fleet(ctx context.Context) (fleet.Fleet, error) {
	if !c.Applied() {
		return fleet.Fleet{}, nil
	}
	cloud, err := c.provider(ctx)
	if err != nil {
		return fleet.Fleet{}, err
	}
	return fleetOf(ctx, cloud)
}

func fleetOf(ctx context.Context, cloud provider.Provider) (fleet.Fleet, error) {
	f, err := cloud.List(ctx)
	if errors.Is(err, provider.ErrAbsent) {
		return f, nil
	}
	return f, err
}

// PlanDelete returns the removal of what the cluster has in its cloud.
func (c *Cluster) PlanDelete(ctx context.Context) (*plan.Plan, error) {
	if !c.Applied() {
		return &plan.Plan{}, nil
	}
	cloud, err := c.provider(ctx)
	if err != nil {
		return nil, err
	}
	return cloud.PlanDestroy(ctx)
}

// Delete removes the cluster from its cloud, unless it is only to be unregistered, and then from the store.
func (c *Cluster) Delete(ctx context.Context, unregister bool, planned func(*plan.Plan)) error {
	return c.Locked(ctx, deleting, func() error {
		if !unregister {
			removal, err := c.PlanDelete(ctx)
			if err != nil {
				return err
			}
			planned(removal)
			if err := removal.Apply(ctx, c.writer.Check); err != nil {
				return fmt.Errorf("deleting cluster %s (run this again to go on): %w", c.Name, err)
			}
		}
		if err := c.store.Delete(ctx, c.Name); err != nil || !c.Applied() || unregister {
			return err
		}
		if err := forgetKubeconfig(c.Name, c.writer.Keys); err != nil {
			c.sayf("The kubeconfig still names the cluster: %v", err)
		}
		return nil
	})
}

// CheckDeleteGroup returns why an instance group cannot be deleted.
func (c *Cluster) CheckDeleteGroup(ctx context.Context, name string) error {
	g, err := c.Group(name)
	if err != nil {
		return err
	}
	if g.Spec.Role == manifest.RoleControlPlane && c.State.Founded {
		proven, _, err := c.revisions(ctx)
		if _, applied := proven.Group(name); applied || err != nil {
			return errors.Join(fmt.Errorf("instance group %s holds an etcd member and cannot be deleted", name), err)
		}
	}
	return c.idle()
}

// DeleteGroup drains and removes a group's instances. The manifest changes last, so that it can be run again.
func (c *Cluster) DeleteGroup(ctx context.Context, name string, access Access) error {
	if !c.State.Founded {
		return c.put(ctx, c.Set.WithoutGroup(name))
	}
	return c.Locked(ctx, "delete instancegroup", func() error {
		if err := c.CheckDeleteGroup(ctx, name); err != nil {
			return err
		}
		cloud, err := c.cloud(ctx)
		if err != nil {
			return err
		}
		proven, staged, err := c.revisions(ctx)
		if err != nil {
			return err
		}
		proven, staged = withoutGroup(proven, name), withoutGroup(staged, name)
		if err := c.resizeGroups(ctx, cloud, proven, access); err != nil {
			return err
		}
		if err := c.settle(ctx, proven, staged); err != nil {
			return err
		}
		if err := c.writer.Save(ctx); err != nil {
			return err
		}
		if err := c.readManifest(ctx); err != nil { // it may have been edited during the drain
			return err
		}
		return c.put(ctx, c.Set.WithoutGroup(name))
	})
}

func withoutGroup(r revision.Revision, name string) revision.Revision {
	r.Groups = slices.DeleteFunc(slices.Clone(r.Groups), func(g revision.Group) bool { return g.Name == name })
	return r
}
