package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/prusik-k8s/prusik/internal/asset"
	"github.com/prusik-k8s/prusik/internal/asset/image"
	"github.com/prusik-k8s/prusik/internal/blob"
	"github.com/prusik-k8s/prusik/internal/manifest"
	"github.com/prusik-k8s/prusik/internal/release"
	"github.com/prusik-k8s/prusik/internal/revision"
)

const (
	agentProgram = "prusik-node"
	probeProgram = "prusik-probe"
)

// build resolves a manifest at a Kubernetes version, fetching what the cache lacks.
func (c *Cluster) build(ctx context.Context, set *manifest.Set, version release.Version) (revision.Bundle, error) {
	in := revision.Inputs{Version: version}
	keys, err := c.Files.Keys().Read(ctx)
	if err == nil {
		in.Trust = keys.Trust()
	} else if !errors.Is(err, blob.ErrNotFound) { // the preview of a new cluster needs no keys
		return revision.Bundle{}, err
	}
	if in.Kubernetes, err = c.resolveAssets(ctx, version); err != nil {
		return revision.Bundle{}, err
	}
	found := in.Kubernetes
	in.Agent = found[agentProgram]
	in.Runtime = revision.Runtime{Containerd: found[asset.Containerd], Runc: found[asset.Runc], CNI: found[asset.CNIPlugins]}
	if in.Runtime.Images, err = image.Build(c.cache, found[probeProgram], found[asset.CoreDNS]); err != nil {
		return revision.Bundle{}, fmt.Errorf("building the pause, DNS and probe images: %w", err)
	}
	return revision.Build(set, in)
}

func (c *Cluster) resolveAssets(ctx context.Context, version release.Version) (map[string]asset.Asset, error) {
	var mu sync.Mutex
	found := map[string]asset.Asset{}
	fetches, ctx := errgroup.WithContext(ctx)
	resolve := func(name string, get func() (asset.Asset, error)) {
		fetches.Go(func() error {
			a, err := get()
			mu.Lock()
			defer mu.Unlock()
			found[name] = a
			return err
		})
	}
	for _, name := range []string{agentProgram, probeProgram} {
		resolve(name, func() (asset.Asset, error) { return c.ownProgram(name) })
	}
	for _, name := range []string{
		asset.KubeAPIServer, asset.KubeControllerManager, asset.KubeScheduler, asset.Kubelet, asset.KubeProxy,
		asset.Containerd, asset.Runc, asset.CNIPlugins, asset.CoreDNS,
	} {
		wanted := cmp.Or(asset.DefaultVersion(name, version.Minor), version.String())
		resolve(name, func() (asset.Asset, error) { return c.cache.Resolve(ctx, name, wanted, runtime.GOARCH) })
	}
	return found, fetches.Wait()
}

// ownProgram caches a program that is installed beside this one. Instances run the copy,
// so installing another prusik changes nothing until it has been rolled out.
func (c *Cluster) ownProgram(name string) (asset.Asset, error) {
	self, err := os.Executable()
	if err != nil {
		return asset.Asset{}, err
	}
	a, err := c.cache.AddProgram(name, filepath.Join(filepath.Dir(self), name))
	if errors.Is(err, os.ErrNotExist) {
		return a, fmt.Errorf("%s must be installed beside %s; `make build` writes both", name, self)
	}
	return a, err
}

func (c *Cluster) agentPath() (string, error) {
	a, err := c.ownProgram(agentProgram)
	return filepath.Join(c.cache.Path(a), agentProgram), err
}

// holdAll returns wanted with every group as it runs in proven. A group that proven lacks has
// nothing to protect and starts at once, but on proven's version, so that it is not ahead.
func (c *Cluster) holdAll(ctx context.Context, wanted, proven revision.Revision) (revision.Revision, revision.Bundle, error) {
	held := wanted.Holding(proven, func(revision.Group) bool { return true })
	var older revision.Bundle
	for n, g := range held.Groups {
		if _, existed := proven.Group(g.Name); existed || g.Version.Minor == proven.Version.Minor {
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

// nodes reads node revisions, each once.
type nodes struct {
	c    *Cluster
	read map[string]revision.Node
}

func (c *Cluster) nodes(known ...revision.Bundle) nodes {
	n := nodes{c: c, read: map[string]revision.Node{}}
	for _, b := range known {
		maps.Copy(n.read, b.Nodes)
	}
	return n
}

func (n nodes) get(ctx context.Context, id string) (revision.Node, error) {
	if node, ok := n.read[id]; ok {
		return node, nil
	}
	node, err := n.c.Files.Node(id).Read(ctx)
	if err == nil {
		n.read[id] = node
	}
	return node, err
}

// diff says how two node revisions differ.
func (n nodes) diff(ctx context.Context, from, to string) ([]string, error) {
	if from == to {
		return nil, nil
	}
	old, oldErr := n.get(ctx, from)
	next, nextErr := n.get(ctx, to)
	return revision.Diff(old, next), errors.Join(oldErr, nextErr)
}
