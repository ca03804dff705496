package cluster

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/prusik-k8s/prusik/internal/ahead"
	"github.com/prusik-k8s/prusik/internal/finding"
	"github.com/prusik-k8s/prusik/internal/fleet"
	"github.com/prusik-k8s/prusik/internal/manifest"
	"github.com/prusik-k8s/prusik/internal/plan"
	"github.com/prusik-k8s/prusik/internal/revision"
)

// Update is what update would do.
type Update struct {
	Changes []plan.Change `json:"changes"`
	// Notes name the fields that are set and have no effect.
	Notes []string `json:"notes"`
	// NeedsRoll says that instances or add-ons will be out of date afterwards.
	NeedsRoll bool `json:"needsRoll"`

	// Findings are what the check says of the changes.
	Findings finding.List `json:"findings"`

	surroundings *plan.Plan
	// refusals are the findings that comparing the revisions gives.
	refusals finding.List
	// running is the proven revision before the update, and nodes reads the parts of all of them.
	running revision.Revision
	nodes   nodes
	staged  revision.Bundle
	// proven is staged with what runs held back; older has the nodes of its new groups.
	proven revision.Revision
	older  revision.Bundle
	fleet  fleet.Fleet
}

// PlanUpdate compares the manifest with the state and the cloud. It changes neither.
func (c *Cluster) PlanUpdate(ctx context.Context) (*Update, error) {
	u := &Update{Changes: []plan.Change{}, Notes: []string{}}
	version, err := c.checkManifest(u)
	if err != nil {
		return nil, err
	}
	cloud, err := c.provider(ctx)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	list := ahead.Start(func() (fleet.Fleet, error) { return fleetOf(ctx, cloud) })
	set := c.Set
	startPlan := func(prune bool) func() (*plan.Plan, error) {
		return ahead.Start(func() (*plan.Plan, error) { return cloud.Plan(ctx, set, prune) })
	}
	var surroundings func() (*plan.Plan, error)
	var staged revision.Revision
	if !c.State.Founded {
		surroundings = startPlan(true)
	} else {
		if u.running, staged, err = c.revisions(ctx); err != nil {
			return nil, err
		}
		if err := c.checkNoDowngrade(u.running.Version, version); err != nil {
			return nil, err
		}
	}
	var preloading sync.WaitGroup
	preloading.Go(func() { c.Files.Preload(ctx, u.running, staged) })
	u.staged, err = c.build(ctx, c.Set, version)
	if preloading.Wait(); err != nil {
		return nil, err
	}
	u.proven = u.staged.Revision
	if c.State.Founded {
		if u.proven, u.older, err = c.holdAll(ctx, u.staged.Revision, u.running); err != nil {
			return nil, err
		}
	}
	u.nodes = c.nodes(u.staged, u.older)
	u.NeedsRoll = u.proven.ID() != u.staged.Revision.ID()
	if c.State.Founded { // What old instances may still need is removed only once they have gone.
		surroundings = startPlan(!u.NeedsRoll && c.State.Rolling() == nil)
	}
	if u.refusals, err = checkChange(ctx, cloud, u.nodes, u.running, u.staged.Revision); err != nil {
		return nil, err
	}
	if u.surroundings, err = surroundings(); err != nil {
		return nil, err
	}
	if u.fleet, err = list(); err != nil {
		return nil, err
	}
	u.Changes, u.Notes = append(u.Changes, u.surroundings.Changes()...), append(u.Notes, u.surroundings.Notes()...)
	u.planGroups(c.State.Founded, c.State.Rolling() != nil)
	return u, u.planStaging(ctx, u.nodes, staged)
}

// PreviewUpdate is PlanUpdate with the check, which is spared where no instance and no pod would change.
func (c *Cluster) PreviewUpdate(ctx context.Context, access Access) (*Update, error) {
	u, err := c.PlanUpdate(ctx)
	if err != nil {
		return nil, err
	}
	staged, ch := u.staged.Revision.ID(), u.change(c.Set, &access)
	var foreseen, present finding.List
	if staged != c.State.Staged && (u.NeedsRoll || ch.moved() != nil) || len(surplus(u.fleet, u.proven)) > 0 {
		foreseen, present = c.foresee(ctx, ch)
	}
	u.Findings = append(finding.List{}, c.judge(staged, slices.Concat(u.refusals, foreseen), present)...)
	return u, nil
}

func (u *Update) change(set *manifest.Set, access *Access) change {
	return change{set: set, from: u.running, to: u.staged.Revision, nodes: u.nodes, access: access}
}

func (u *Update) add(action plan.Action, kind, name string, details ...string) {
	u.Changes = append(u.Changes, plan.Change{Action: action, Kind: kind, Name: name, Details: details})
}

func (u *Update) planGroups(founded, rolling bool) {
	for _, g := range u.proven.Groups {
		if !founded && g.ControlPlane {
			u.add(plan.Create, "etcd volume", g.Name)
		}
		have, exists := u.fleet.Group(g.Name)
		if !exists {
			u.add(plan.Create, "instance group", g.Name, fmt.Sprintf("size %d", g.Min))
			continue
		}
		details := groupChanges(have, g, !rolling) // a roll moves the pins itself
		if excess := len(u.fleet.Members(g.Name)) - g.Max; excess > 0 {
			details = append(details, fmt.Sprintf("drain and terminate %d", excess))
		}
		if details != nil {
			u.add(plan.Modify, "instance group", g.Name, details...)
		}
	}
	for _, have := range u.fleet.Groups {
		if _, wanted := u.proven.Group(have.Name); !wanted {
			u.add(plan.Delete, "instance group", have.Name, fmt.Sprintf("drain and terminate %d", have.Size))
		}
	}
}

func groupChanges(have fleet.Group, want revision.Group, withPin bool) []string {
	var details []string
	changed := func(field, was, now string) {
		if was != now {
			details = append(details, fmt.Sprintf("%s %s -> %s", field, was, now))
		}
	}
	inOrder := func(subnets []string) string { return strings.Join(slices.Sorted(slices.Values(subnets)), ",") }
	changed("minSize", strconv.Itoa(have.Min), strconv.Itoa(want.Min))
	changed("maxSize", strconv.Itoa(have.Max), strconv.Itoa(want.Max))
	changed("subnets", inOrder(have.Subnets), inOrder(want.Subnets))
	if withPin {
		changed("revision", have.Revision, want.Node)
	}
	return details
}

func (u *Update) planStaging(ctx context.Context, nodes nodes, staged revision.Revision) error {
	next := u.staged.Revision
	for _, g := range next.Groups {
		old, existed := staged.Group(g.Name)
		if !existed {
			old, _ = u.proven.Group(g.Name)
		}
		details, err := nodes.diff(ctx, old.Node, g.Node)
		if err != nil {
			return err
		}
		if existed && (!reflect.DeepEqual(old.MaxSurge, g.MaxSurge) || !reflect.DeepEqual(old.MaxUnavailable, g.MaxUnavailable)) {
			details = append(details, "rollingUpdate")
		}
		if details != nil {
			u.add(plan.Stage, "instance group", g.Name, details...)
		}
	}
	return u.planAddons(ctx, nodes.c, staged.Addons)
}
