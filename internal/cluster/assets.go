package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/prusik-k8s/prusik/internal/asset"
	"github.com/prusik-k8s/prusik/internal/asset/image"
	"github.com/prusik-k8s/prusik/internal/blob"
	"github.com/prusik-k8s/prusik/internal/release"
	"github.com/prusik-k8s/prusik/internal/revision"
	"github.com/prusik-k8s/prusik/internal/store"
)

const (
	agentProgram = "prusik-node"
	probeProgram = "prusik-probe"
)

// upstreamPrograms names those that a cluster of a version needs.
func (c *Cluster) upstreamPrograms(version release.Version) []string {
	names := []string{
		asset.KubeAPIServer, asset.KubeControllerManager, asset.KubeScheduler, asset.Kubelet, asset.KubeProxy,
		asset.Containerd, asset.Runc, asset.CNIPlugins, asset.CoreDNS,
	}
	if !c.local() && version.Has(release.CredentialPlugins) {
		names = append(names, asset.ECRCredentialProvider)
	}
	return names
}

// releaseOf returns the version of a program that goes with one of Kubernetes.
func releaseOf(program string, kubernetes release.Version) string {
	return cmp.Or(asset.DefaultVersion(program, kubernetes.Minor), kubernetes.String())
}

// software resolves the programs for one architecture, fetching what the cache lacks.
func (c *Cluster) software(ctx context.Context, version release.Version, arch string) (revision.Software, error) {
	names := append(c.upstreamPrograms(version), agentProgram, probeProgram)
	found, err := gather(names, func(name string) (asset.Asset, error) {
		if name == agentProgram || name == probeProgram {
			return c.ownProgram(name, arch)
		}
		return c.cache.Resolve(ctx, name, releaseOf(name, version), arch)
	})
	if err != nil {
		return revision.Software{}, err
	}
	images, err := image.Build(c.cache, found[probeProgram], found[asset.CoreDNS])
	if err != nil {
		return revision.Software{}, fmt.Errorf("building the pause, DNS and probe images: %w", err)
	}
	return revision.Software{
		Agent: found[agentProgram], Kubernetes: found,
		Runtime: revision.Runtime{Containerd: found[asset.Containerd], Runc: found[asset.Runc], CNI: found[asset.CNIPlugins], Images: images},
	}, nil
}

func (c *Cluster) agentPath() (string, error) {
	a, err := c.ownProgram(agentProgram, runtime.GOARCH)
	return filepath.Join(c.cache.Path(a), agentProgram), err
}

// putBundle stores a revision, after every asset that its instances can get nowhere else.
func (c *Cluster) putBundle(ctx context.Context, b revision.Bundle) error {
	if err := c.putAssets(ctx, b); err != nil {
		return err
	}
	return c.Files.PutBundle(ctx, b)
}

func (c *Cluster) putAssets(ctx context.Context, b revision.Bundle) error {
	if c.local() { // its instances share the cache
		return nil
	}
	stored, err := c.Files.Bucket.List(ctx, store.AssetKey(""))
	if err != nil {
		return fmt.Errorf("listing the stored assets: %w", err)
	}
	var uploads errgroup.Group
	uploads.SetLimit(4)
	for _, node := range b.Nodes {
		for _, a := range node.Assets() {
			if key := store.AssetKey(a.SHA256); a.URL == "" && !slices.Contains(stored, key) {
				stored = append(stored, key)
				uploads.Go(func() error { return c.upload(ctx, a, key) })
			}
		}
	}
	return uploads.Wait()
}

// upload stores the agent as it is, for the user data's shell, and anything else as an archive.
func (c *Cluster) upload(ctx context.Context, a asset.Asset, key string) error {
	var file *os.File
	var err error
	if a.Name == agentProgram {
		file, err = os.Open(filepath.Join(c.cache.Path(a), a.Name))
	} else if file, err = os.CreateTemp("", "prusik-asset"); err == nil {
		err = errors.Join(os.Remove(file.Name()), c.cache.Export(a, file))
	}
	defer file.Close()
	if err == nil {
		_, err = file.Seek(0, io.SeekStart)
	}
	if err == nil {
		_, err = c.Files.Bucket.Put(ctx, key, file, blob.Any)
	}
	if err != nil {
		return fmt.Errorf("copying %s to the state store: %w", a, err)
	}
	return nil
}

// sourced is an asset, and the mirror that a revision's instances get it from.
type sourced struct {
	asset.Asset
	mirror string
}

// checkAssets returns why instances could not get their assets. A cloud's instances have an empty cache, so ours proves nothing.
func (c *Cluster) checkAssets(ctx context.Context, assets []sourced) error {
	var stored []string
	if !c.local() {
		var err error
		if stored, err = c.Files.Bucket.List(ctx, store.AssetKey("")); err != nil {
			return err
		}
	}
	errs := make([]error, len(assets))
	var checks sync.WaitGroup
	for n, a := range assets {
		checks.Go(func() {
			switch source := (asset.Cache{Mirror: a.mirror, Offline: c.cache.Offline}); {
			case slices.Contains(stored, store.AssetKey(a.SHA256)): // the operator who made an older revision may have had another cache
			case a.URL != "" && !c.local():
				errs[n] = source.Reachable(ctx, a.Asset)
			default:
				_, errs[n] = c.cache.Ensure(ctx, a.Asset)
			}
		})
	}
	checks.Wait()
	return errors.Join(errs...)
}
