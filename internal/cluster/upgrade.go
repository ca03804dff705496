package cluster

import (
	"context"
	"slices"

	"github.com/prusik-k8s/prusik/internal/manifest"
	"github.com/prusik-k8s/prusik/internal/release"
)

// PlanUpgrade returns the manifest's version and the one to move to: the one asked for,
// or else the next minor. Offline, that is only proposed if the cache has it.
func (c *Cluster) PlanUpgrade(ctx context.Context, asked string) (from, to release.Version, err error) {
	if from, err = release.Parse(c.Set.Cluster.Spec.KubernetesVersion); err != nil {
		return from, to, err
	}
	if asked == "" {
		return from, c.propose(from), nil
	}
	if to, err = release.Parse(asked); err != nil {
		return from, to, err
	}
	// What runs is what counts: a version that was only written down may be taken back.
	running, err := c.runningVersion(ctx, from)
	if err != nil {
		return from, to, err
	}
	if err := c.checkNoDowngrade(running, to); err != nil {
		return from, to, err
	}
	return from, to, to.Supported()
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

// SetVersion writes a Kubernetes version into the manifest.
func (c *Cluster) SetVersion(ctx context.Context, v release.Version) error {
	edited, err := withVersion(c.Set.Cluster, v)
	if err != nil {
		return err
	}
	return c.Replace(ctx, &manifest.Objects{Clusters: []*manifest.Cluster{edited}}, manifest.Replace)
}

func withVersion(cluster *manifest.Cluster, v release.Version) (*manifest.Cluster, error) {
	if cluster.Spec.KubernetesVersion == v.String() {
		return cluster, nil
	}
	return cluster.Edit([]string{"spec.kubernetesVersion=" + v.String()}, nil)
}
