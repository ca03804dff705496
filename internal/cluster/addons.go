package cluster

import (
	"context"

	"github.com/prusik-k8s/prusik/internal/manifest"
	"github.com/prusik-k8s/prusik/internal/release"
)

// upstreamAddons renders the add-ons that come from their makers' releases, as YAML documents.
func (c *Cluster) upstreamAddons(context.Context, *manifest.Set, release.Version) (string, error) {
	return "", nil
}
