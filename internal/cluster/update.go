package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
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
	"github.com/prusik-k8s/prusik/internal/provider"
	"github.com/prusik-k8s/prusik/internal/release"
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

func (c *Cluster) checkManifest(u *Update) (release.Version, error) {
	var errs []error
	for _, notice := range c.Set.Unhonoured() {
		if notice.Refuse {
			errs = append(errs, errors.New(notice.String()))
		} else {
			u.Notes = append(u.Notes, notice.String())
		}
	}
	if err := errors.Join(append(errs, c.Set.ValidateComplete())...); err != nil {
		return release.Version{}, err
	}
	version, err := release.Parse(c.Set.Cluster.Spec.KubernetesVersion)
	if err != nil {
		return version, err
	}
	return version, version.Supported()
}

func (c *Cluster) checkNoDowngrade(running, wanted release.Version) error {
	if roll := c.State.Rolling(); roll != nil && roll.PastReturn() {
		running = roll.Goal.To.Version
	}
	if wanted.Compare(running) >= 0 {
		return nil
	}
	return finding.Downgrade.Errorf("the control plane runs %s, and %s would be a downgrade. `prusik rollback cluster %s` undoes the last roll "+
		"as far as that is safe; `prusik restore cluster %[3]s --backup ID` returns to an older minor and loses later writes", running, wanted, c.Name)
}

// checkChange returns an error for a group that could not launch, and findings for what no roll could do safely.
func checkChange(ctx context.Context, cloud provider.Provider, nodes nodes, proven, next revision.Revision) (finding.List, error) {
	launches := map[string]string{}
	for _, g := range next.Groups {
		launches[g.Name] = g.Node
	}
	if err := checkLaunches(ctx, cloud, nodes, launches); err != nil {
		return nil, err
	}
	var found finding.List
	if err := checkKeys(ctx, nodes, proven, next); err != nil {
		found = append(found, finding.KeypairUnsafe.Of("keypairs", "%v", err))
	}
	compared := false
	for _, old := range proven.Groups {
		switch g, kept := next.Group(old.Name); {
		case kept && (g.ControlPlane != old.ControlPlane || g.Bastion != old.Bastion):
			found = append(found, finding.ImmutableChanged.Of("instance group "+g.Name, "it cannot change its role: add a group with another name"))
		case !old.ControlPlane:
		case !kept || !slices.Equal(g.Subnets, old.Subnets):
			found = append(found, finding.ImmutableChanged.Of("instance group "+old.Name, "it holds an etcd member, so it cannot be removed or moved to another subnet"))
		case !compared: // the others would say the same
			from, fromErr := nodes.get(ctx, old.Node)
			to, toErr := nodes.get(ctx, g.Node)
			if err := errors.Join(fromErr, toErr); err != nil {
				return nil, err
			}
			refusals := revision.CheckTransition(from, to)
			found, compared = append(found, refusals...), refusals != nil
		}
	}
	return found, nil
}

// checkLaunches returns why one of the groups could not launch its node revision.
func checkLaunches(ctx context.Context, cloud provider.Provider, nodes nodes, byGroup map[string]string) error {
	_, err := gather(slices.Sorted(maps.Keys(byGroup)), func(group string) (revision.Node, error) {
		node, err := nodes.get(ctx, byGroup[group])
		if err == nil {
			err = finding.LaunchInvalid.Wrap(cloud.Check(ctx, node))
		}
		if err != nil {
			return node, fmt.Errorf("instance group %s: %w", group, err)
		}
		return node, nil
	})
	return err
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
