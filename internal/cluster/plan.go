package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/prusik-k8s/prusik/internal/fleet"
	"github.com/prusik-k8s/prusik/internal/provider"
	"github.com/prusik-k8s/prusik/internal/revision"
	"github.com/prusik-k8s/prusik/internal/rollout"
)

// RollPlan is what rolling-update would do.
type RollPlan struct {
	*Survey
	// AskedAPI says that the survey knows which instances have Nodes.
	AskedAPI bool
	// Resume is the roll that was begun and has not ended.
	Resume *rollout.Journal
	// Goals are the rolls that are needed, in order. Only the first is exact.
	Goals []rollout.Goal

	selected []revision.Group
	// bastions are the selected groups of them that are out of date.
	bastions []revision.Group
	first    hop
	// scouts are the node revisions that only the first goal's scouts run.
	scouts []revision.Node
}

// Needed reports whether there is anything to do.
func (p *RollPlan) Needed() bool { return p.Resume != nil || len(p.Goals) > 0 || len(p.bastions) > 0 }

// PlanRoll works out the rolls that bring the selected groups to the staged revision. It changes nothing.
func (c *Cluster) PlanRoll(ctx context.Context, o RollOptions) (*RollPlan, error) {
	open := c.State.Rolling()
	if c.State.Restore != nil || open != nil && o.Instance != "" && !slices.Contains(open.Goal.Forced, o.Instance) {
		return nil, c.idle()
	}
	if c.State.Orders.Held && !o.CloudOnly {
		return nil, fmt.Errorf("no node can be proven while workloads are held: run `prusik cutover cluster %s --yes` first, or add --cloudonly", c.Name)
	}
	access := &o.Access
	if o.CloudOnly || open != nil { // a roll must resume with the API down
		access = nil
	}
	survey, err := c.Survey(ctx, access)
	if err != nil {
		return nil, err
	}
	if survey.APIError != nil {
		return nil, fmt.Errorf("nodes cannot be drained, since the Kubernetes API cannot be used "+
			"(--cloudonly replaces them without a drain): %w", survey.APIError)
	}
	p := &RollPlan{Survey: survey, AskedAPI: access != nil, Resume: open}
	if err := p.choose(o); err != nil || open != nil {
		return p, err
	}
	p.bastions = p.outdatedBastions(o)
	hops := []hop{{from: p.proven, to: p.proven, last: true}}
	if o.Instance == "" {
		if hops, err = c.route(ctx, p.proven, p.staged, o.selects); err != nil {
			return nil, err
		}
	}
	if p.aimAt(hops, o); len(p.Goals) > 0 {
		p.Goals[0].Scouts, p.scouts, err = scoutsFor(ctx, c.nodes(p.first.bundle), p.first, p.Goals[0], c.State.Orders.KubeletCeiling)
	}
	return p, err
}

// RollsAfter returns the rolls that an update would call for.
func (c *Cluster) RollsAfter(ctx context.Context, u *Update, o RollOptions) ([]rollout.Goal, error) {
	hops, err := c.route(ctx, u.proven, u.staged.Revision, o.selects)
	if err != nil {
		return nil, err
	}
	p := &RollPlan{Survey: &Survey{}}
	if c.State.Founded { // its instances and its pace say how long the rolls take
		if survey, err := c.Survey(ctx, nil); err == nil {
			p.Survey = survey
		} else if !errors.Is(err, provider.ErrAbsent) {
			return nil, err
		}
	}
	p.aimAt(hops, o)
	return p.Goals, nil
}

// aimAt makes a goal of each hop that has something to do.
func (p *RollPlan) aimAt(hops []hop, o RollOptions) {
	for _, h := range hops {
		if goal := p.goal(h, o); len(goal.Groups) > 0 || h.from.Addons != h.to.Addons {
			if p.Goals = append(p.Goals, goal); len(p.Goals) == 1 {
				p.first = h
			}
		}
	}
}

// choose applies the flags that select groups and instances.
func (p *RollPlan) choose(o RollOptions) error {
	for _, name := range o.Groups {
		if _, exists := p.staged.Group(name); !exists {
			return fmt.Errorf("instance group %q not found: `prusik get instancegroups` lists them", name)
		}
	}
	p.selected = slices.DeleteFunc(slices.Clone(p.staged.Groups), func(g revision.Group) bool { return !o.selects(g) })
	found := o.Instance == "" || p.Resume != nil
	for n, i := range p.Instances {
		g, _ := p.staged.Group(i.Group)
		if i.InGroup && (i.ID == o.Instance || o.Force && o.selects(g)) {
			p.Instances[n].Reason, p.Instances[n].unfit, found = cmp.Or(i.Reason, "--force"), true, true
		}
	}
	if !found {
		return fmt.Errorf("no group has an instance %q: `prusik get instances` lists them", o.Instance)
	}
	return nil
}

// GroupSummary is a selected group's line in the preview.
type GroupSummary struct {
	fleet.Group
	Outdated, Current, Nodes int
	// Reason is why the group needs the roll, if it does.
	Reason string
}

// Summary counts each selected group's instances.
func (p *RollPlan) Summary() []GroupSummary {
	var summaries []GroupSummary
	for _, g := range p.selected {
		var s GroupSummary
		s.Group, _ = p.Fleet.Group(g.Name)
		for _, i := range p.Instances {
			if i.Group != g.Name || !i.InGroup {
				continue
			}
			if s.Current++; i.Reason != "" {
				s.Current, s.Outdated, s.Reason = s.Current-1, s.Outdated+1, i.Reason
			}
			if i.Joined {
				s.Nodes++
			}
		}
		if s.Name = g.Name; s.Reason == "" && s.Revision != g.Node {
			s.Reason = "a canary must prove what it would launch"
		}
		summaries = append(summaries, s)
	}
	return summaries
}
