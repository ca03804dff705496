package cluster

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"

	"github.com/prusik-k8s/prusik/internal/asset"
	"github.com/prusik-k8s/prusik/internal/manifest"
	"github.com/prusik-k8s/prusik/internal/release"
	"github.com/prusik-k8s/prusik/internal/revision"
)

// hop is one roll on the way to the staged revision.
type hop struct {
	from, to revision.Revision
	// bundle has the parts of to that are not in the store yet.
	bundle revision.Bundle
	last   bool
}

// route returns the rolls from proven to staged for the selected groups. The control plane moves
// one minor at a time; workers move on the way only if they would otherwise fall out of skew.
func (c *Cluster) route(ctx context.Context, proven, staged revision.Revision, selected func(revision.Group) bool) ([]hop, error) {
	var hops []hop
	for at := proven; ; {
		h, err := c.nextHop(ctx, at, staged, selected)
		if err != nil {
			return nil, err
		}
		if hops, at = append(hops, h), h.to; h.last {
			return hops, nil
		}
	}
}

func (c *Cluster) nextHop(ctx context.Context, at, staged revision.Revision, selected func(revision.Group) bool) (hop, error) {
	direct := hop{from: at, to: staged.Holding(at, func(g revision.Group) bool { return !selected(g) }), last: true}
	if staged.Version.Minor == at.Version.Minor {
		return direct, nil
	}
	if slices.ContainsFunc(staged.Groups, func(g revision.Group) bool { return g.ControlPlane && !selected(g) }) {
		return hop{}, fmt.Errorf("the whole control plane must move to 1.%d before any other instance: select all of its groups", staged.Version.Minor)
	}
	next := at.Version.Minor + 1
	lagging := func(g revision.Group) bool {
		running, _ := at.Group(g.Name)
		return !g.Bastion && !running.Version.MayLag(next)
	}
	switch {
	case slices.ContainsFunc(at.Groups, func(g revision.Group) bool { return lagging(g) && !selected(g) }):
		return hop{}, fmt.Errorf("some workers are too old for a control plane on 1.%d: roll all groups", next)
	case slices.ContainsFunc(at.Groups, lagging):
		return c.stopover(ctx, at, staged, at.Version, lagging)
	case next < staged.Version.Minor:
		return c.stopover(ctx, at, staged, c.patchOf(next), func(g revision.Group) bool { return g.ControlPlane })
	}
	return direct, nil
}

// stopover moves some groups to the staged manifest at an earlier version.
func (c *Cluster) stopover(ctx context.Context, at, staged revision.Revision, v release.Version, moves func(revision.Group) bool) (hop, error) {
	set, err := stagedSet(staged)
	if err != nil {
		return hop{}, err
	}
	bundle, err := c.build(ctx, set, v)
	if err != nil {
		return hop{}, errors.Join(fmt.Errorf("the way to %s leads through %s", staged.Version, v), err)
	}
	to := bundle.Revision.Holding(at, func(g revision.Group) bool { return !moves(g) })
	to.Manifest = at.Manifest
	return hop{from: at, to: to, bundle: bundle}, nil
}

// stagedSet returns a revision's manifest, without the groups that were deleted since.
func stagedSet(staged revision.Revision) (*manifest.Set, error) {
	set, err := manifest.UnmarshalSet([]byte(staged.Manifest))
	if err != nil {
		return nil, err
	}
	for _, g := range set.Groups {
		if _, exists := staged.Group(g.Name()); !exists {
			set = set.WithoutGroup(g.Name())
		}
	}
	return set, nil
}

// patchOf returns the newest patch of a minor that needs no download, or else the recommended one.
func (c *Cluster) patchOf(minor int) release.Version {
	for _, v := range slices.Backward(c.cachedVersions()) {
		if v.Minor == minor {
			return v
		}
	}
	return release.Recommended(minor)
}

func (c *Cluster) cachedVersions() []release.Version {
	names, _ := c.cache.Versions(asset.KubeAPIServer, runtime.GOARCH) // an unreadable cache holds none
	var versions []release.Version
	for _, name := range names {
		if v, err := release.Parse(name); err == nil {
			versions = append(versions, v)
		}
	}
	return versions
}
