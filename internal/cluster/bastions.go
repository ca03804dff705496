package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/prusik-k8s/prusik/internal/fleet"
	"github.com/prusik-k8s/prusik/internal/provider"
	"github.com/prusik-k8s/prusik/internal/revision"
)

// A bastion has no agent, no pods and no data, so its replacement needs no journal:
// whatever an interruption leaves outside the group is removed by the next run.

func (p *RollPlan) outdatedBastions(o RollOptions) []revision.Group {
	var groups []revision.Group
	for _, g := range p.selected {
		old, _ := p.proven.Group(g.Name)
		if o.Instance != "" {
			g = old
		}
		if g.Bastion && (old.Node != g.Node || p.replaces(g, o.Instance) != nil) {
			groups = append(groups, g)
		}
	}
	return groups
}

// replaces returns the members of a group that are out of date, or with only set, that one.
func (p *RollPlan) replaces(g revision.Group, only string) []fleet.Instance {
	var outdated []fleet.Instance
	for _, i := range p.Instances {
		if i.Group == g.Name && i.InGroup && (only == "" || only == i.ID) && (i.unfit || i.Revision != g.Node) {
			outdated = append(outdated, i.Instance)
		}
	}
	return outdated
}

func (c *Cluster) rollBastions(ctx context.Context, cloud provider.Provider, plan *RollPlan, only string) error {
	sweep := func() error {
		return c.terminateAll(context.WithoutCancel(ctx), cloud, func(i fleet.Instance) (bool, error) { return i.Bastion && !i.InGroup, nil })
	}
	for _, g := range plan.bastions {
		for _, old := range plan.replaces(g, only) {
			if err := c.replaceBastion(ctx, cloud, g, old); err != nil {
				return errors.Join(fmt.Errorf("replacing bastion %s, which stays: %w", old.ID, err), sweep())
			}
		}
		if err := c.writer.Check(ctx); err != nil {
			return err
		}
		if err := cloud.Pin(ctx, g.Name, g.Node); err != nil {
			return err
		}
	}
	proven := plan.staged.Holding(plan.proven, func(g revision.Group) bool {
		return !slices.ContainsFunc(plan.bastions, func(rolled revision.Group) bool { return rolled.Node == g.Node })
	})
	if err := c.settle(ctx, proven, plan.staged); err != nil {
		return err
	}
	return errors.Join(c.writer.Save(ctx), sweep())
}

func (c *Cluster) replaceBastion(ctx context.Context, cloud provider.Provider, g revision.Group, old fleet.Instance) error {
	launch := fleet.Launch{Token: randomID(), Group: g.Name, Revision: g.Node, Subnet: g.Subnets[0]}
	if slices.Contains(g.Subnets, old.Subnet) {
		launch.Subnet = old.Subnet
	}
	if err := c.writer.Check(ctx); err != nil {
		return err
	}
	c.sayf("Launching a bastion in place of %s.", old.ID)
	if err := cloud.Launch(ctx, launch); err != nil {
		return err
	}
	err := c.poll(ctx, cloud.Pace().Timeout, func() (bool, error) {
		f, err := cloud.List(ctx)
		for _, i := range f.Instances {
			switch {
			case i.Token != launch.Token:
			case i.State != fleet.Running:
				console, _ := c.console(ctx, cloud, i.ID)
				return false, fmt.Errorf("%s does not boot; its console ends with:\n%s", i.ID, lastLines(console))
			case i.Checked:
				if err := c.writer.Check(ctx); err != nil {
					return false, err
				}
				c.sayf("%s has passed its status checks, and takes the place of %s.", i.ID, old.ID)
				return true, cloud.Admit(ctx, i.ID, old.ID)
			}
		}
		return false, err
	})
	if errors.Is(err, errTimeout) {
		return fmt.Errorf("its replacement has not passed its status checks in %s", cloud.Pace().Timeout)
	}
	return err
}
