package main

import (
	"context"
	"log"

	"github.com/prusik-k8s/prusik/internal/asset"
)

// upstreamReleases are the two ends of the demonstration's upgrade.
var upstreamReleases = []struct {
	version string
	minor   int
}{{"1.33.4", 33}, {"1.34.3", 34}}

// fromUpstream downloads whatever no package has provided.
func (s *setup) fromUpstream(ctx context.Context) error {
	for _, r := range upstreamReleases {
		for _, name := range kubernetesPrograms {
			if err := s.download(ctx, name, r.version); err != nil {
				return err
			}
		}
		for _, name := range []string{asset.Containerd, asset.Runc, asset.CNIPlugins, asset.CoreDNS} {
			if err := s.download(ctx, name, asset.DefaultVersion(name, r.minor)); err != nil {
				return err
			}
		}
	}
	return s.download(ctx, asset.Kubectl, kubectlVersion)
}

func (s *setup) download(ctx context.Context, name, version string) error {
	_, cached := s.cache.Lookup(name, version, arch)
	if _, packaged := s.cache.StandIn(name, arch); cached || packaged {
		return nil
	}
	log.Printf("downloading %s %s", name, version)
	_, err := s.cache.Resolve(ctx, name, version, arch)
	return err
}
