package cluster

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/prusik-k8s/prusik/internal/ahead"
	"github.com/prusik-k8s/prusik/internal/blob"
	"github.com/prusik-k8s/prusik/internal/finding"
	"github.com/prusik-k8s/prusik/internal/manifest"
	"github.com/prusik-k8s/prusik/internal/pki"
	"github.com/prusik-k8s/prusik/internal/release"
	"github.com/prusik-k8s/prusik/internal/revision"
)

// build resolves a manifest at a Kubernetes version, fetching what the cache lacks.
func (c *Cluster) build(ctx context.Context, set *manifest.Set, version release.Version) (revision.Bundle, error) {
	addons := ahead.Start(func() (string, error) { return c.upstreamAddons(ctx, set, version) })
	trust := ahead.Start(func() (pki.Trust, error) { return c.trust(ctx) })
	secrets := ahead.Start(func() (map[string][]byte, error) { return c.Secrets(ctx) })
	in := revision.Inputs{Version: version}
	var err, trustErr, secretsErr error
	in.Machines, err = c.machines(ctx, set)
	in.Trust, trustErr = trust()
	in.Secrets, secretsErr = secrets()
	if err := cmp.Or(trustErr, secretsErr, err); err != nil {
		return revision.Bundle{}, err
	}
	in.Software = map[string]revision.Software{}
	for _, arch := range architectures(set, in.Machines) {
		if in.Software[arch], err = c.software(ctx, version, arch); err != nil {
			return revision.Bundle{}, finding.AssetUnavailable.Wrap(err)
		}
	}
	if in.Addons, err = addons(); err != nil {
		return revision.Bundle{}, finding.AssetUnavailable.Wrap(err)
	}
	bundle, err := revision.Build(set, in)
	return bundle, finding.ManifestInvalid.Wrap(err)
}

func (c *Cluster) trust(ctx context.Context) (pki.Trust, error) {
	keys, err := c.Files.Keys().Read(ctx)
	if errors.Is(err, blob.ErrNotFound) { // the preview of a new cluster needs no keys
		return pki.Trust{}, nil
	}
	if err != nil {
		return pki.Trust{}, err
	}
	return keys.Trust()
}

func (c *Cluster) machines(ctx context.Context, set *manifest.Set) (map[string]revision.Machine, error) {
	cloud, err := c.provider(ctx)
	if err != nil {
		return nil, err
	}
	names := make([]string, len(set.Groups))
	for n, g := range set.Groups {
		names[n] = g.Name()
	}
	return gather(names, func(name string) (revision.Machine, error) {
		machine, err := cloud.Machine(ctx, set, set.Group(name))
		if err != nil {
			return machine, finding.LaunchInvalid.Errorf("instance group %s: %w", name, err)
		}
		return machine, nil
	})
}

// architectures returns those of the groups that run Kubernetes.
func architectures(set *manifest.Set, machines map[string]revision.Machine) []string {
	var all []string
	for _, g := range set.Groups {
		if arch := machines[g.Name()].Arch; g.Spec.Role != manifest.RoleBastion && !slices.Contains(all, arch) {
			all = append(all, arch)
		}
	}
	return all
}

// gather looks all the names up at once. The error is that of the first name that has one, however long each took.
func gather[T any](names []string, lookUp func(name string) (T, error)) (map[string]T, error) {
	values, errs := make([]T, len(names)), make([]error, len(names))
	var lookUps sync.WaitGroup
	for n, name := range names {
		lookUps.Go(func() { values[n], errs[n] = lookUp(name) })
	}
	lookUps.Wait()
	found := map[string]T{}
	for n, name := range names {
		found[name] = values[n]
	}
	return found, cmp.Or(errs...)
}

// holdAll returns wanted with every group as it runs in proven. A group that proven lacks has
// nothing to protect and starts at once, but on proven's version, so that it is not ahead.
func (c *Cluster) holdAll(ctx context.Context, wanted, proven revision.Revision) (revision.Revision, revision.Bundle, error) {
	held := wanted.Holding(proven, func(revision.Group) bool { return true })
	var older revision.Bundle
	for n, g := range held.Groups {
		if _, existed := proven.Group(g.Name); existed || g.Bastion || g.Version.Minor == proven.Version.Minor {
			continue
		}
		if older.Nodes == nil {
			var err error
			if older, err = c.build(ctx, c.Set, proven.Version); err != nil {
				return held, older, err
			}
		}
		start, _ := older.Revision.Group(g.Name)
		held.Groups[n].Node, held.Groups[n].Version = start.Node, start.Version
	}
	return held, older, nil
}
