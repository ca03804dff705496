package cluster

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/prusik-k8s/prusik/internal/manifest"
	"github.com/prusik-k8s/prusik/internal/revision"
	"github.com/prusik-k8s/prusik/internal/rollout"
)

// RollOptions are a roll's flags.
type RollOptions struct {
	Access Access
	// Groups and Roles select groups. With neither, all are selected.
	Groups []string
	Roles  []manifest.Role
	// Force replaces the selected groups' instances even if they are up to date.
	Force bool
	// Instance, if set, is the only one to be replaced, and nothing that is staged is rolled out.
	Instance  string
	CloudOnly bool
	Probes    []string
	// Soak, Timeout and Drain override the provider's pace.
	Soak, Timeout, Drain *time.Duration
	// Confirm, if set, is asked after each old instance whether to go on.
	Confirm func(instance string) bool
}

func (o RollOptions) selects(g revision.Group) bool {
	role := manifest.RoleNode
	if g.ControlPlane {
		role = manifest.RoleControlPlane
	} else if g.Bastion {
		role = manifest.RoleBastion
	}
	return (o.Groups == nil || slices.Contains(o.Groups, g.Name)) && (o.Roles == nil || slices.Contains(o.Roles, role))
}

func (o RollOptions) pace(base rollout.Pace) rollout.Pace {
	base.Soak = *cmp.Or(o.Soak, &base.Soak)
	base.Timeout = *cmp.Or(o.Timeout, &base.Timeout)
	base.Drain = *cmp.Or(o.Drain, &base.Drain)
	return base
}

func (p *RollPlan) goal(h hop, o RollOptions) rollout.Goal {
	side := func(r revision.Revision) rollout.Side {
		return rollout.Side{Revision: r.ID(), Version: r.Version, Addons: r.Addons}
	}
	goal := rollout.Goal{From: side(h.from), To: side(h.to), Probes: o.Probes, CloudOnly: o.CloudOnly, Pace: o.pace(p.pace)}
	p.addGroups(&goal, h, o, func(i Instance, from, to revision.Group) bool {
		stray := i.unfit || i.Revision != from.Node && i.Revision != to.Node
		return stray && h.last && o.selects(to) && (o.Instance == "" || o.Instance == i.ID)
	})
	if goal.SwapsControlPlane() { // etcd takes no learner while a voter is down, so that seat comes along
		forced := goal.Forced
		p.addGroups(&goal, h, o, func(i Instance, _, _ revision.Group) bool { return i.voterDown || slices.Contains(forced, i.ID) })
	}
	rollout.NarrowWaves(goal.Groups)
	return goal
}

// addGroups gives a goal the groups whose revision changes, or that have an instance to be forced out.
func (p *RollPlan) addGroups(goal *rollout.Goal, h hop, o RollOptions, forces func(i Instance, from, to revision.Group) bool) {
	goal.Groups, goal.Forced = nil, nil
	for _, g := range h.to.Groups {
		if g.Bastion {
			continue
		}
		old, _ := h.from.Group(g.Name)
		work, size, outdated := old.Node != g.Node, 0, 0
		for _, i := range p.Instances {
			if i.Group != g.Name || !i.InGroup {
				continue
			}
			size++
			forced := forces(i, old, g)
			if forced {
				work, goal.Forced = true, append(goal.Forced, i.ID)
			}
			if forced || i.Revision != g.Node {
				outdated++
			}
		}
		if work {
			group := rollout.Group{Name: g.Name, ControlPlane: g.ControlPlane, From: old.Node, To: g.Node, Subnets: g.Subnets, Outdated: outdated}
			if !g.ControlPlane {
				group.Surge, group.Unavailable, group.Overlap = waves(g, size, o.Confirm != nil)
			}
			goal.Groups = append(goal.Groups, group)
		}
	}
}

// waves follows the manifest's rollingUpdate as kops reads it. Without one, a wave is a third of
// the group, at least two and at least one a zone, and the next boots while this one drains.
func waves(g revision.Group, size int, oneByOne bool) (surge, unavailable int, overlap bool) {
	if oneByOne {
		return 1, 0, false
	}
	surge, overlap = max(2, (size+2)/3, len(g.Subnets)), true
	if amount := g.MaxSurge; amount != nil {
		surge, overlap = amount.Value, false
		if amount.Percent {
			surge = (size*amount.Value + 99) / 100
		}
	}
	if amount := g.MaxUnavailable; amount != nil {
		unavailable = amount.Value
		if amount.Percent && amount.Value > 0 {
			unavailable = max(1, size*amount.Value/100)
		}
	}
	if surge == 0 {
		unavailable = max(unavailable, 1)
	}
	return surge, unavailable, overlap
}

// scoutsFor returns a scout for each worker image. It is the new worker in all but its Kubernetes
// programs, which may not be ahead of the minor that the control plane still behaves as.
func scoutsFor(ctx context.Context, nodes nodes, h hop, goal rollout.Goal, ceiling int) (scouts []rollout.Scout, revisions []revision.Node, err error) {
	if !goal.SwapsControlPlane() && h.from.Addons == h.to.Addons {
		return nil, nil, nil
	}
	images := map[string]bool{}
	for _, g := range h.to.Groups {
		if g.ControlPlane || g.Bastion || g.Max == 0 {
			continue
		}
		node, err := nodes.get(ctx, g.Node)
		if err != nil {
			return nil, nil, err
		}
		image := node.Machine.Image + " " + node.Machine.Arch
		if images[image] {
			continue
		}
		images[image] = true
		if old, _ := h.from.Group(g.Name); g.Version.Minor > ceiling {
			running, err := nodes.get(ctx, old.Node)
			if err != nil {
				return nil, nil, err
			}
			node.Kubernetes, node.Runtime = running.Kubernetes, running.Runtime
		}
		scouts = append(scouts, rollout.Scout{Group: g.Name, Revision: node.ID(), Subnet: g.Subnets[0]})
		revisions = append(revisions, node)
	}
	return scouts, revisions, nil
}
