package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/prusik-k8s/prusik/internal/finding"
	"github.com/prusik-k8s/prusik/internal/provider"
	"github.com/prusik-k8s/prusik/internal/release"
	"github.com/prusik-k8s/prusik/internal/revision"
)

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
