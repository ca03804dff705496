package cluster

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/prusik-k8s/prusik/internal/blob"
	"github.com/prusik-k8s/prusik/internal/manifest"
	"github.com/prusik-k8s/prusik/internal/store"
)

// Group returns one of the manifest's instance groups.
func (c *Cluster) Group(name string) (*manifest.InstanceGroup, error) {
	if g := c.Set.Group(name); g != nil {
		return g, nil
	}
	return nil, fmt.Errorf("cluster %s has no instance group %q: `prusik get instancegroups --name %[1]s` lists them", c.Name, name)
}

// Replace stores changed objects of this cluster, unless somebody else has changed it since it was read.
func (c *Cluster) Replace(ctx context.Context, objects *manifest.Objects, mode manifest.Mode) error {
	changed, err := manifest.Merge(map[string]*manifest.Set{c.Name: c.Set}, objects, mode, time.Now())
	if err != nil {
		return err
	}
	return c.put(ctx, changed[c.Name])
}

func (c *Cluster) put(ctx context.Context, set *manifest.Set) error {
	if err := c.store.PutManifest(ctx, set, c.manifestVersion); err != nil {
		return err
	}
	return c.readManifest(ctx)
}

// Store merges objects into the store. If decoding them or any of them has an error, nothing is stored,
// and the error lists every fault.
func Store(ctx context.Context, s *store.Store, objects *manifest.Objects, decodeErr error, mode manifest.Mode) error {
	stored, versions := map[string]*manifest.Set{}, map[string]blob.Version{}
	for _, name := range objects.ClusterNames() {
		set, version, err := s.Manifest(ctx, name)
		if err == nil {
			stored[name], versions[name] = set, version
		} else if !errors.Is(err, blob.ErrNotFound) && decodeErr == nil && blob.CheckKey(name) == nil {
			return err
		}
	}
	changed, err := manifest.Merge(stored, objects, mode, time.Now())
	if err := errors.Join(decodeErr, err); err != nil {
		return err
	}
	for name, set := range changed {
		if err := s.PutManifest(ctx, set, versions[name]); err != nil {
			return err
		}
	}
	return nil
}
