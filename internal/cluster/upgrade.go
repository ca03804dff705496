package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/prusik-k8s/prusik/internal/channel"
	"github.com/prusik-k8s/prusik/internal/manifest"
	"github.com/prusik-k8s/prusik/internal/release"
)

// Upgrade is a change of the manifest that has not been stored.
type Upgrade struct {
	Changes []UpgradeChange
	edited  manifest.Objects
}

// UpgradeChange is a row of the table that upgrade cluster prints.
type UpgradeChange struct{ Item, Property, Old, New string }

// PlanUpgrade proposes a version, unless one is asked for, and images to go with it. They come from the channel at
// location, which the manifest then follows, or else from the manifest's.
func (c *Cluster) PlanUpgrade(ctx context.Context, asked, location string) (*Upgrade, error) {
	spec := c.Set.Cluster.Spec
	recommended, err := c.channel(ctx, asked, location)
	if err != nil {
		return nil, err
	}
	to, err := c.upgradeTarget(ctx, asked, recommended)
	if err != nil {
		return nil, err
	}
	u, edits := &Upgrade{}, []string(nil)
	if spec.KubernetesVersion != to.String() {
		u.Changes = append(u.Changes, UpgradeChange{"Cluster", "KubernetesVersion", spec.KubernetesVersion, to.String()})
		edits = append(edits, "spec.kubernetesVersion="+to.String())
	}
	// A channel that could not be read may be a typo, so it is not written down.
	if location != "" && recommended != nil || location == channel.None {
		if location, err = channel.Absolute(location); err != nil {
			return nil, err
		}
		if location != spec.Channel {
			u.Changes = append(u.Changes, UpgradeChange{"Cluster", "Channel", spec.Channel, location})
			edits = append(edits, "spec.channel="+location)
		}
	}
	cluster, err := c.Set.Cluster.Edit(edits, nil)
	if err != nil {
		return nil, err
	}
	u.edited.Add(cluster)
	if recommended == nil {
		return u, nil
	}
	return u, u.replaceImages(c.Set, recommended, to)
}

func (u *Upgrade) replaceImages(set *manifest.Set, recommended *channel.Channel, v release.Version) error {
	for _, g := range set.Groups {
		image := recommended.ImageFor(set.Cluster, g, v)
		if image == g.Spec.Image {
			continue
		}
		edited, err := g.Edit([]string{"spec.image=" + image}, nil)
		if err != nil {
			return err
		}
		u.edited.Add(edited)
		u.Changes = append(u.Changes, UpgradeChange{"InstanceGroup/" + g.Name(), "Image", g.Spec.Image, image})
	}
	return nil
}

// Upgrade stores all of the changes or none.
func (c *Cluster) Upgrade(ctx context.Context, u *Upgrade) error {
	return c.Replace(ctx, &u.edited, manifest.Replace)
}

// channel returns nil if the upgrade needs none, or must do without.
func (c *Cluster) channel(ctx context.Context, asked, location string) (*channel.Channel, error) {
	spec := c.Set.Cluster.Spec
	versionIsEnough := asked != "" && location == ""
	if versionIsEnough && spec.CloudProvider == manifest.CloudLocal {
		return nil, nil
	}
	recommended, err := channel.Load(ctx, c.cache, cmp.Or(location, spec.Channel), c.Warn)
	if err == nil || ctx.Err() != nil || !versionIsEnough && !errors.Is(err, channel.ErrUnavailable) {
		return recommended, err
	}
	instead := "Images stay as they are"
	if asked == "" && c.cache.Offline {
		instead += ", and the version comes from those in the asset cache"
	} else if asked == "" {
		instead += ", and the version comes from the asset cache or prusik's own list"
	}
	c.Warn(fmt.Sprintf("Note: %v. %s.", err, instead))
	return nil, nil
}

func (c *Cluster) upgradeTarget(ctx context.Context, asked string, recommended *channel.Channel) (release.Version, error) {
	written := c.Set.Cluster.Spec.KubernetesVersion
	if written == "" && asked == "" {
		if recommended != nil {
			if v, ok := recommended.Default(); ok {
				return v, v.Supported()
			}
		}
		return release.Default(), nil
	}
	from, err := release.Parse(cmp.Or(written, asked))
	switch {
	case err != nil:
		return from, err
	case asked == "" && recommended != nil:
		return recommended.Upgrade(from), nil
	case asked == "":
		return c.propose(from), nil
	}
	to, err := release.Parse(asked)
	if err != nil {
		return to, err
	}
	// What runs is what counts: a version that was only written down may be taken back.
	running, err := c.runningVersion(ctx, to)
	if err != nil {
		return to, err
	}
	if err := c.checkNoDowngrade(running, to); err != nil {
		return to, err
	}
	return to, to.Supported()
}

// runningVersion returns the control plane's, or for a cluster that does not run yet the one given.
func (c *Cluster) runningVersion(ctx context.Context, otherwise release.Version) (release.Version, error) {
	if !c.State.Founded {
		return otherwise, nil
	}
	proven, _, err := c.revisions(ctx)
	return proven.Version, err
}

func (c *Cluster) propose(from release.Version) release.Version {
	for _, minor := range []int{max(from.Minor+1, release.Oldest), from.Minor} {
		if (release.Version{Minor: minor}).Supported() != nil {
			continue
		}
		v := c.patchOf(minor)
		if v.Compare(from) > 0 && (!c.cache.Offline || slices.Contains(c.cachedVersions(), v)) {
			return v
		}
	}
	return from
}

func withVersion(cluster *manifest.Cluster, v release.Version) (*manifest.Cluster, error) {
	if cluster.Spec.KubernetesVersion == v.String() {
		return cluster, nil
	}
	return cluster.Edit([]string{"spec.kubernetesVersion=" + v.String()}, nil)
}
