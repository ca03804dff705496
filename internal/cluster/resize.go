package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/prusik-k8s/prusik/internal/fleet"
	"github.com/prusik-k8s/prusik/internal/kube"
	"github.com/prusik-k8s/prusik/internal/plan"
	"github.com/prusik-k8s/prusik/internal/provider"
	"github.com/prusik-k8s/prusik/internal/revision"
	"github.com/prusik-k8s/prusik/internal/rollout"
)

// resizeGroups makes the cloud's groups those of a revision. It adds before it removes,
// so that the pods of a group that shrinks have somewhere to go.
func (c *Cluster) resizeGroups(ctx context.Context, cloud provider.Provider, r revision.Revision, access Access) error {
	have, err := fleetOf(ctx, cloud)
	if err != nil {
		return err
	}
	if err := c.putGroups(ctx, cloud, have, r, false); err != nil {
		return err
	}
	if err := c.retire(ctx, cloud, surplus(have, r), r, access); err != nil {
		return err
	}
	for _, g := range have.Groups {
		if _, wanted := r.Group(g.Name); !wanted {
			if err := cloud.DeleteGroup(ctx, g.Name); err != nil {
				return err
			}
		}
	}
	return c.putGroups(ctx, cloud, have, r, true)
}

// putGroups creates or corrects a revision's groups: those that had too many instances, or the others.
func (c *Cluster) putGroups(ctx context.Context, cloud provider.Provider, have fleet.Fleet, r revision.Revision, shrinking bool) error {
	var puts plan.Plan
	for _, g := range r.Groups {
		wanted := fleet.Group{Name: g.Name, Revision: g.Node, Min: g.Min, Max: g.Max, Subnets: g.Subnets}
		old, exists := have.Group(g.Name)
		if shrinking == (len(have.Members(g.Name)) > g.Max) && (!exists || groupChanges(old, g, true) != nil) {
			puts.Add(plan.Change{Kind: "instance group", Name: g.Name}, func(ctx context.Context) error { return cloud.PutGroup(ctx, wanted) })
		}
	}
	return puts.Apply(ctx, c.writer.Check)
}

// surplus returns the instances for which a revision's groups have no place.
func surplus(f fleet.Fleet, r revision.Revision) []fleet.Instance {
	var leaving []fleet.Instance
	for _, g := range f.Groups {
		wanted, _ := r.Group(g.Name)
		members := f.Members(g.Name) // the newest go, having the fewest pods to move
		slices.SortFunc(members, func(a, b fleet.Instance) int { return a.Launched.Compare(b.Launched) })
		leaving = append(leaving, members[min(wanted.Max, len(members)):]...)
	}
	return leaving
}

// retire drains instances and takes them out of their groups for good.
// If it fails, those that are left are open to pods again.
func (c *Cluster) retire(ctx context.Context, cloud provider.Provider, leaving []fleet.Instance, r revision.Revision, access Access) error {
	for _, i := range leaving {
		if i.Bastion {
			if err := cloud.Shrink(ctx, i.ID); err != nil {
				return err
			}
		}
	}
	if leaving = slices.DeleteFunc(leaving, func(i fleet.Instance) bool { return i.Bastion }); len(leaving) == 0 {
		return nil
	}
	client, err := c.client(ctx, access)
	if err != nil {
		return err
	}
	view := client.Watch(ctx)
	defer view.Stop()
	if err := c.poll(ctx, cloud.Pace().Timeout, func() (bool, error) { return view.Synced(), client.Ready(ctx) }); err != nil {
		return fmt.Errorf("instances are drained before they are removed, which needs the Kubernetes API: %w", err)
	}
	drainer := &kube.Drainer{Client: client, Version: r.Version, Degraded: view.Degraded()}
	// All at once, so that no pod moves to a node that is next.
	err = markAll(ctx, client, leaving, rollout.Marks{Cordoned: true})
	for ; err == nil && len(leaving) > 0; leaving = leaving[1:] {
		i := leaving[0]
		c.sayf("Draining %s of %s.", i.ID, i.Group)
		if err = errors.Join(c.drain(ctx, cloud, drainer, view, i), c.writer.Check(ctx)); err == nil {
			err = cloud.Shrink(ctx, i.ID)
		}
		if err != nil {
			break
		}
	}
	if err != nil && !errors.Is(err, rollout.ErrFenced) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cloud.Pace().Grace)
		defer cancel()
		return errors.Join(err, markAll(ctx, client, leaving, rollout.Marks{}))
	}
	return err
}

func markAll(ctx context.Context, client *kube.Client, instances []fleet.Instance, marks rollout.Marks) error {
	for _, i := range instances {
		if err := client.Mark(ctx, i.ID, marks, ""); err != nil {
			return fmt.Errorf("marking node %s: %w", i.ID, err)
		}
	}
	return nil
}

func (c *Cluster) drain(ctx context.Context, cloud provider.Provider, drainer *kube.Drainer, view *kube.View, i fleet.Instance) error {
	var status rollout.DrainStatus
	var failure error
	hopeful := time.Now()
	err := c.poll(ctx, cloud.Pace().Drain, func() (bool, error) {
		if node, joined := view.Nodes()[i.ID]; !joined || node.Dead {
			return true, nil
		}
		if status, failure = drainer.Evict(ctx, view, i.ID); !status.Stuck {
			hopeful = time.Now()
		}
		if time.Since(hopeful) > cloud.Pace().Grace {
			return false, errTimeout
		}
		return failure == nil && status.Pods+status.Leaving == 0, nil
	})
	if errors.Is(err, errTimeout) {
		why := errors.New(cmp.Or(status.Blocker, "its pods or volumes have not left in time"))
		return fmt.Errorf("node %s cannot be drained: %w", i.ID, cmp.Or(failure, why))
	}
	return err
}
