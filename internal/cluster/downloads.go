package cluster

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/prusik-k8s/prusik/internal/addon/upstream"
	"github.com/prusik-k8s/prusik/internal/release"
)

// Download is a file that a mirror must serve, in kops's format.
type Download struct {
	Canonical string `json:"canonical"`
	Download  string `json:"download"`
	SHA       string `json:"sha"`
}

// Downloads lists the programs and the add-ons' releases that the manifest needs from upstream or a mirror.
func (c *Cluster) Downloads(ctx context.Context) ([]Download, error) {
	version, err := release.Parse(c.Set.Cluster.Spec.KubernetesVersion)
	if err := errors.Join(c.Ours(), err); err != nil {
		return nil, err
	}
	bundle, err := c.build(ctx, c.Set, version)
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
	for _, node := range bundle.Nodes {
		for _, a := range node.Assets() {
			add(a.URL, a.SHA256)
		}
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
