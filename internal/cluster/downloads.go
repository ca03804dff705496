package cluster

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/prusik-k8s/prusik/internal/addon/upstream"
	"github.com/prusik-k8s/prusik/internal/asset"
	"github.com/prusik-k8s/prusik/internal/finding"
	"github.com/prusik-k8s/prusik/internal/release"
)

// Download is a file that a mirror must serve, in kops's format.
type Download struct {
	Canonical string `json:"canonical"`
	Download  string `json:"download"`
	SHA       string `json:"sha"`
}

// Downloads lists the programs and the add-ons' releases that the manifest needs from upstream or a mirror.
// It fetches only checksums.
func (c *Cluster) Downloads(ctx context.Context) ([]Download, error) {
	version, err := release.Parse(c.Set.Cluster.Spec.KubernetesVersion)
	if err := errors.Join(c.Ours(), err); err != nil {
		return nil, err
	}
	programs, err := c.identifyPrograms(ctx, version)
	if err != nil {
		return nil, err
	}
	documents, err := upstream.Sources(c.forAddons(c.Set, version))
	downloads, errs := []Download{}, []error{err}
	add := func(url, sha string) {
		source, err := c.cache.Source(url)
		if d := (Download{Canonical: url, Download: source, SHA: sha}); url != "" && !slices.Contains(downloads, d) {
			downloads, errs = append(downloads, d), append(errs, err)
		}
	}
	for _, a := range programs {
		add(a.URL, a.SHA256)
	}
	for _, d := range documents {
		if d.Folder != "" {
			d.SHA256 = "" // it is the folder's, not the archive's
		}
		add(d.URL, d.SHA256)
	}
	slices.SortFunc(downloads, func(a, b Download) int { return cmp.Compare(a.Canonical, b.Canonical) })
	return downloads, errors.Join(errs...)
}

// identifyPrograms returns those that an update fetches, for each architecture in use.
func (c *Cluster) identifyPrograms(ctx context.Context, version release.Version) ([]asset.Asset, error) {
	machines, err := c.machines(ctx, c.Set)
	if err != nil {
		return nil, err
	}
	var programs []asset.Asset
	for _, arch := range architectures(c.Set, machines) {
		found, err := gather(c.upstreamPrograms(version), func(name string) (asset.Asset, error) {
			return c.cache.Identify(ctx, name, releaseOf(name, version), arch)
		})
		if err != nil {
			return nil, finding.AssetUnavailable.Wrap(err)
		}
		programs = slices.AppendSeq(programs, maps.Values(found))
	}
	return programs, nil
}
