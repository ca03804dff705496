package revision

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	etcd "go.etcd.io/etcd/api/v3/version"

	"github.com/prusik-k8s/prusik/internal/addon"
	"github.com/prusik-k8s/prusik/internal/asset"
	"github.com/prusik-k8s/prusik/internal/asset/image"
	"github.com/prusik-k8s/prusik/internal/manifest"
	"github.com/prusik-k8s/prusik/internal/pki"
	"github.com/prusik-k8s/prusik/internal/release"
)

// Inputs is what a revision is made of besides the manifest.
type Inputs struct {
	Version release.Version
	Trust   pki.Trust
	Agent   asset.Asset
	Runtime Runtime
	// Kubernetes holds the programs of Version, by name.
	Kubernetes map[string]asset.Asset
}

// Bundle is a revision with the parts that it names.
type Bundle struct {
	Revision Revision
	Nodes    map[string]Node
	Addons   Addons
}

// Build resolves a manifest. The same manifest and inputs always give the same revision.
func Build(set *manifest.Set, in Inputs) (Bundle, error) {
	spec := set.Cluster.Spec
	cluster := clusterOf(set.Cluster, in.Trust)
	objects, err := addon.Render(addon.Settings{
		DNSDomain: cluster.DNSDomain, DNSAddress: cluster.DNSAddress(),
		DNSImage: image.DNS, PolicyV1: in.Version.Has(release.PolicyV1),
		CPURequest: spec.KubeDNS.CPURequest, MemoryRequest: spec.KubeDNS.MemoryRequest, MemoryLimit: spec.KubeDNS.MemoryLimit,
	})
	if err != nil {
		return Bundle{}, fmt.Errorf("rendering the add-ons: %w", err)
	}
	b := Bundle{Nodes: map[string]Node{}, Addons: Addons{Objects: objects}}
	b.Revision = Revision{Version: in.Version, Addons: b.Addons.ID(), Manifest: string(set.Marshal())}
	for _, s := range spec.Subnets {
		b.Revision.Network.Subnets = append(b.Revision.Network.Subnets, Subnet{Name: s.Name, Zone: s.Zone, CIDR: s.CIDR})
	}
	for _, g := range set.Groups {
		node, err := buildNode(spec, cluster, g, in)
		if err != nil {
			return Bundle{}, fmt.Errorf("instance group %s: %w", g.Metadata.Name, err)
		}
		id := node.ID()
		b.Nodes[id] = node
		b.Revision.Groups = append(b.Revision.Groups, Group{
			Name: g.Metadata.Name, ControlPlane: node.ControlPlane != nil, Node: id, Version: in.Version,
			Min: g.Spec.MinSize, Max: g.Spec.MaxSize, Subnets: g.Spec.Subnets,
			MaxSurge:       cmp.Or(g.Spec.RollingUpdate.MaxSurge, spec.RollingUpdate.MaxSurge),
			MaxUnavailable: cmp.Or(g.Spec.RollingUpdate.MaxUnavailable, spec.RollingUpdate.MaxUnavailable),
		})
	}
	return b, nil
}

// APIName returns the name under which instances reach a cluster's API. Its certificate always has it.
func APIName(c *manifest.Cluster) string {
	return cmp.Or(c.Spec.MasterInternalName, "api.internal."+c.Metadata.Name)
}

func clusterOf(c *manifest.Cluster, trust pki.Trust) Cluster {
	cluster := Cluster{
		Name: c.Metadata.Name, Trust: trust, APIName: APIName(c), Discovery: ByBalancer,
		DNSDomain: c.Spec.ClusterDNSDomain, Pods: c.Spec.PodCIDR,
		Services: c.Spec.ServiceClusterIPRange, NonMasquerade: c.Spec.NonMasqueradeCIDR,
	}
	if c.Gossip() {
		cluster.Discovery = ByGossip
	}
	return cluster
}

func buildNode(spec manifest.ClusterSpec, cluster Cluster, g *manifest.InstanceGroup, in Inputs) (Node, error) {
	var errs []error
	program := func(name string, r recipe, blocks ...manifest.Flags) Program {
		flags, err := r.flags(blocks...)
		errs = append(errs, err)
		return Program{Asset: in.Kubernetes[name], Flags: flags}
	}
	v := in.Version
	node := Node{
		Cluster: cluster, Group: g.Metadata.Name, Agent: in.Agent, Runtime: in.Runtime,
		Machine: Machine{Image: g.Spec.Image, Type: g.Spec.MachineType},
	}
	node.Labels, node.Taints = labelsAndTaints(v, g)
	kubelet := []manifest.Flags{spec.Kubelet, g.Spec.Kubelet}
	if g.Spec.Role == manifest.RoleControlPlane {
		kubelet = slices.Insert(kubelet, 1, spec.MasterKubelet)
		node.ControlPlane = &ControlPlane{
			EtcdVersion: etcd.Version,
			APIServer:   program(asset.KubeAPIServer, apiServerRecipe(v, cluster, spec.Authorization.AlwaysAllow == nil), spec.KubeAPIServer),
			Controllers: program(asset.KubeControllerManager, controllersRecipe(v, cluster), spec.KubeControllerManager),
			Scheduler:   program(asset.KubeScheduler, schedulerRecipe(v), spec.KubeScheduler),
			Hosts:       apiHosts(spec, cluster),
		}
	}
	node.Kubernetes = Kubernetes{
		Version:       v,
		Kubelet:       program(asset.Kubelet, kubeletRecipe(v), kubelet...),
		KubeletConfig: kubeletConfig(v, cluster),
		Proxy:         program(asset.KubeProxy, proxyRecipe(cluster), spec.KubeProxy),
	}
	if err := errors.Join(errs...); err != nil {
		return Node{}, err
	}
	if node.ControlPlane != nil {
		withNodeRestriction(node.ControlPlane.APIServer.Flags)
	}
	return node, nil
}

func apiHosts(spec manifest.ClusterSpec, c Cluster) []string {
	hosts := append([]string{
		"kubernetes", "kubernetes.default", "kubernetes.default.svc", "kubernetes.default.svc." + c.DNSDomain,
		"127.0.0.1", c.APIAddress().String(), c.APIName, cmp.Or(spec.MasterPublicName, "api."+c.Name),
	}, spec.AdditionalSANs...)
	slices.Sort(hosts)
	return slices.Compact(hosts)
}
