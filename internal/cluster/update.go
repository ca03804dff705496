package cluster

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/prusik-k8s/prusik/internal/fleet"
	"github.com/prusik-k8s/prusik/internal/provider"
	"github.com/prusik-k8s/prusik/internal/release"
	"github.com/prusik-k8s/prusik/internal/revision"
	"github.com/prusik-k8s/prusik/internal/rollout"
)

// Action is what an update does to a resource.
type Action string

// The actions. What is staged reaches instances only through a roll.
const (
	Create Action = "create"
	Modify Action = "modify"
	Stage  Action = "stage"
	Delete Action = "delete"
)

// Change is one line of a preview.
type Change struct {
	Action     Action
	Kind, Name string
	Details    []string
}

// Update is what update would do.
type Update struct {
	Changes []Change
	// Notes name the fields that are set and have no effect.
	Notes []string
	// NeedsRoll says that instances or add-ons will be out of date afterwards.
	NeedsRoll bool

	staged revision.Bundle
	// proven is staged with what runs held back; older has the nodes of its new groups.
	proven revision.Revision
	older  revision.Bundle
	fleet  fleet.Fleet
}

// PlanUpdate compares the manifest with the state and the cloud. It changes neither.
func (c *Cluster) PlanUpdate(ctx context.Context) (*Update, error) {
	u := &Update{}
	version, err := c.checkManifest(u)
	if err != nil {
		return nil, err
	}
	cloud, err := c.provider()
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
	if u.fleet, err = cloud.List(ctx); errors.Is(err, provider.ErrAbsent) {
		u.add(Create, "LoadBalancer", "api."+c.Name)
	} else if err != nil {
		return nil, err
	}
	u.planNetwork(proven)
	u.planGroups(c.State.Founded, c.State.Rolling() != nil)
	u.NeedsRoll = u.proven.ID() != u.staged.Revision.ID()
	return u, u.planStaging(ctx, nodes, staged)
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
		case kept && g.ControlPlane != old.ControlPlane:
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

func (u *Update) add(action Action, kind, name string, details ...string) {
	u.Changes = append(u.Changes, Change{Action: action, Kind: kind, Name: name, Details: details})
}

func (u *Update) planNetwork(proven revision.Revision) {
	for _, s := range u.proven.Network.Subnets {
		if !slices.Contains(proven.Network.Subnets, s) {
			u.add(Create, "Subnet", s.Name, s.CIDR.String()+" in "+s.Zone)
		}
	}
}

func (u *Update) planGroups(founded, rolling bool) {
	for _, g := range u.proven.Groups {
		if !founded && g.ControlPlane {
			u.add(Create, "EtcdVolume", g.Name)
		}
		have, exists := u.fleet.Group(g.Name)
		if !exists {
			u.add(Create, "InstanceGroup", g.Name, fmt.Sprintf("size %d, Kubernetes %s", g.Min, g.Version))
			continue
		}
		var details []string
		changed := func(field string, was, now string) {
			if was != now {
				details = append(details, fmt.Sprintf("%s %s -> %s", field, was, now))
			}
		}
		changed("minSize", strconv.Itoa(have.Min), strconv.Itoa(g.Min))
		changed("maxSize", strconv.Itoa(have.Max), strconv.Itoa(g.Max))
		changed("subnets", strings.Join(have.Subnets, ","), strings.Join(g.Subnets, ","))
		if !rolling { // a roll moves the pins itself
			changed("revision", have.Revision, g.Node)
		}
		if excess := len(u.fleet.Members(g.Name)) - g.Max; excess > 0 {
			details = append(details, fmt.Sprintf("drain and terminate %d", excess))
		}
		if details != nil {
			u.add(Modify, "InstanceGroup", g.Name, details...)
		}
	}
	for _, have := range u.fleet.Groups {
		if _, wanted := u.proven.Group(have.Name); !wanted {
			u.add(Delete, "InstanceGroup", have.Name, fmt.Sprintf("drain and terminate %d", have.Size))
		}
	}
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
			u.add(Stage, "InstanceGroup", g.Name, details...)
		}
	}
	if staged.Addons != "" && staged.Addons != next.Addons {
		u.add(Stage, "Addons", "coredns")
	}
	return nil
}

// Update plans and applies. It must run inside Locked, and can be run again after an interruption.
func (c *Cluster) Update(ctx context.Context, access Access, planned func(*Update)) (*Update, error) {
	if err := c.makeKeys(ctx); err != nil {
		return nil, err
	}
	if err := c.revive(ctx); err != nil {
		return nil, err
	}
	if roll := c.State.Rolling(); roll != nil && roll.Outcome == rollout.Halted && (roll.Released || !roll.PastReturn()) {
		// Neither way out of that roll works, so a corrected manifest is the only one left.
		if err := c.abandonRoll(ctx); err != nil {
			return nil, err
		}
	}
	u, err := c.PlanUpdate(ctx)
	if err != nil {
		return nil, err
	}
	if err := c.idle(); err != nil && len(u.Changes) > 0 {
		return nil, err
	}
	planned(u)
	if c.State.Restore != nil || c.State.Rolling() != nil {
		return u, nil
	}
	return u, c.apply(ctx, u, access)
}

// revive starts a cloud that has stopped, as the local one does with its host.
func (c *Cluster) revive(ctx context.Context) error {
	if !c.State.Founded {
		return nil
	}
	cloud, err := c.provider()
	if err != nil {
		return err
	}
	if _, err := cloud.List(ctx); !errors.Is(err, provider.ErrAbsent) {
		return err
	}
	proven, _, err := c.revisions(ctx)
	if err != nil {
		return err
	}
	c.Say("The cluster was not running; starting it on its volumes.")
	return cloud.Prepare(ctx, proven.Network)
}

func (c *Cluster) apply(ctx context.Context, u *Update, access Access) error {
	if u.older.Nodes != nil {
		if err := c.Files.PutBundle(ctx, u.older); err != nil {
			return err
		}
	}
	if err := c.Files.PutBundle(ctx, u.staged); err != nil {
		return err
	}
	if err := c.settle(ctx, u.proven, u.staged.Revision); err != nil {
		return err
	}
	if !c.State.Founded {
		if err := c.found(ctx, u.proven); err != nil {
			return err
		}
	}
	cloud, err := c.cloud()
	if err != nil {
		return err
	}
	if err := cloud.Prepare(ctx, u.proven.Network); err != nil {
		return err
	}
	if err := c.writer.Save(ctx); err != nil {
		return err
	}
	return c.resizeGroups(ctx, cloud, u.proven, access)
}
