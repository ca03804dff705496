package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/prusik-k8s/prusik/internal/fleet"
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

	surroundings *plan.Plan
	staged       revision.Bundle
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
	var proven, staged revision.Revision
	if c.State.Founded {
		if proven, staged, err = c.revisions(ctx); err != nil {
			return nil, err
		}
		if err := c.checkNoDowngrade(proven.Version, version); err != nil {
			return nil, err
		}
	}
	if u.staged, err = c.build(ctx, c.Set, version); err != nil {
		return nil, err
	}
	u.proven = u.staged.Revision
	if c.State.Founded {
		if u.proven, u.older, err = c.holdAll(ctx, u.staged.Revision, proven); err != nil {
			return nil, err
		}
	}
	nodes := c.nodes(u.staged, u.older)
	if err := checkChange(ctx, cloud, nodes, proven, u.staged.Revision); err != nil {
		return nil, err
	}
	u.NeedsRoll = u.proven.ID() != u.staged.Revision.ID()
	if err := c.readCloud(ctx, cloud, u); err != nil {
		return nil, err
	}
	u.planGroups(c.State.Founded, c.State.Rolling() != nil)
	return u, u.planStaging(ctx, nodes, staged)
}

func (c *Cluster) readCloud(ctx context.Context, cloud provider.Provider, u *Update) (err error) {
	var reads errgroup.Group
	reads.Go(func() (err error) {
		if u.fleet, err = cloud.List(ctx); errors.Is(err, provider.ErrAbsent) {
			return nil
		}
		return err
	})
	// What old instances may still need is removed only once they have gone.
	u.surroundings, err = cloud.Plan(ctx, c.Set, !u.NeedsRoll && c.State.Rolling() == nil)
	if err := cmp.Or(err, reads.Wait()); err != nil {
		return err
	}
	u.Changes, u.Notes = append(u.Changes, u.surroundings.Changes()...), append(u.Notes, u.surroundings.Notes()...)
	return nil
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
	return fmt.Errorf("the control plane runs %s, and %s would be a downgrade. `prusik rollback cluster %s` undoes the last roll "+
		"as far as that is safe; `prusik restore cluster %[3]s --backup ID` returns to an older minor and loses later writes", running, wanted, c.Name)
}

// checkChange refuses what no roll could do safely.
func checkChange(ctx context.Context, cloud provider.Provider, nodes nodes, proven, next revision.Revision) error {
	for _, g := range next.Groups {
		node, err := nodes.get(ctx, g.Node)
		if err == nil {
			err = cloud.Check(ctx, node)
		}
		if err != nil {
			return fmt.Errorf("instance group %s: %w", g.Name, err)
		}
	}
	for _, old := range proven.Groups {
		g, kept := next.Group(old.Name)
		switch {
		case kept && (g.ControlPlane != old.ControlPlane || g.Bastion != old.Bastion):
			return fmt.Errorf("instance group %s cannot change its role: add a group with another name", g.Name)
		case !old.ControlPlane:
		case !kept || !slices.Equal(g.Subnets, old.Subnets):
			return fmt.Errorf("instance group %s holds an etcd member, so it cannot be removed or moved to another subnet", old.Name)
		default:
			from, fromErr := nodes.get(ctx, old.Node)
			to, toErr := nodes.get(ctx, g.Node)
			if err := errors.Join(fromErr, toErr); err != nil {
				return err
			}
			if err := revision.CheckTransition(from, to); err != nil {
				return err
			}
		}
	}
	return nil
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
	if staged.Addons != "" && staged.Addons != next.Addons {
		u.add(plan.Stage, "add-ons", "in kube-system")
	}
	return nil
}
