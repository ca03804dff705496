// Package upstream renders pod networks and controllers from their makers' pinned releases, configured from a manifest.
// It links Helm's loader and template functions, so the agent does not import it.
package upstream

import (
	"context"
	"fmt"
	"slices"

	"github.com/prusik-k8s/prusik/internal/addon"
	"github.com/prusik-k8s/prusik/internal/asset"
	"github.com/prusik-k8s/prusik/internal/finding"
	"github.com/prusik-k8s/prusik/internal/manifest"
	"github.com/prusik-k8s/prusik/internal/release"
)

// Cluster is all that the add-ons depend on.
type Cluster struct {
	*manifest.Set
	Version release.Version
	// ScalingGroup names a worker group's Auto Scaling group.
	ScalingGroup func(group string) string
}

// recipe is how one add-on comes about.
type recipe struct {
	name   string
	wanted bool
	// network says that nodes depend on the add-on's DaemonSets.
	network bool
	render  func(job) (addon.Objects, error)
}

func (c Cluster) recipes() []recipe {
	spec := c.Cluster.Spec
	network, aws := spec.PodNetwork, spec.CloudProvider == manifest.CloudAWS
	all := []recipe{
		{"calico", network.Calico != nil, true, calico},
		{"canal", network.Canal != nil, true, canal},
		{"cilium", network.Cilium != nil, true, cilium},
		{"flannel", network.Flannel != nil, true, flannel},
		{"amazonvpc", network.AmazonVPC != nil, true, amazonVPC},
		{"metrics-server", spec.MetricsServer.Enabled, false, metricsServer},
		{"cluster-autoscaler", aws && spec.ClusterAutoscaler.Enabled, false, autoscaler},
		{"node-termination-handler", aws && spec.NodeTerminationHandler.Wanted(), false, terminationHandler},
		{"aws-load-balancer-controller", aws && spec.AWSLoadBalancerController.Enabled, false, balancerController},
	}
	return slices.DeleteFunc(all, func(r recipe) bool { return !r.wanted })
}

// job is the rendering of one add-on.
type job struct {
	Cluster
	pin
	spec manifest.ClusterSpec
	// path is where the cache has the release.
	path string
}

func (j job) name() string { return j.Set.Cluster.Name() }

// Sources returns the files that Render reads.
func Sources(c Cluster) ([]asset.Document, error) {
	var sources []asset.Document
	for _, r := range c.recipes() {
		p, err := pinFor(r.name, c.Version)
		if err != nil {
			return nil, finding.ManifestInvalid.Wrap(err)
		}
		sources = append(sources, p.source)
	}
	return sources, nil
}

// Render returns the add-ons that a manifest asks for. The same manifest always gives the same objects.
func Render(ctx context.Context, cache *asset.Cache, c Cluster) (addon.Objects, error) {
	var all addon.Objects
	for _, r := range c.recipes() {
		j := job{Cluster: c, spec: c.Cluster.Spec}
		var err error
		if j.pin, err = pinFor(r.name, c.Version); err != nil {
			return nil, finding.ManifestInvalid.Wrap(err)
		}
		if j.path, err = cache.Document(ctx, j.source); err != nil {
			return nil, fmt.Errorf("%s %s: %w", r.name, j.version, err)
		}
		objects, err := r.render(j)
		if err == nil {
			err = objects.Claim(r.name, r.network)
		}
		if err != nil {
			return nil, finding.ManifestInvalid.Errorf("rendering %s %s: %w", r.name, j.version, err)
		}
		all = append(all, objects...)
	}
	return all, nil
}
