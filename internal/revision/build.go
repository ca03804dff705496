package revision

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	etcd "go.etcd.io/etcd/api/v3/version"

	"github.com/prusik-k8s/prusik/internal/addon"
	"github.com/prusik-k8s/prusik/internal/asset"
	"github.com/prusik-k8s/prusik/internal/asset/image"
	"github.com/prusik-k8s/prusik/internal/control"
	"github.com/prusik-k8s/prusik/internal/manifest"
	"github.com/prusik-k8s/prusik/internal/pki"
	"github.com/prusik-k8s/prusik/internal/release"
)

// Inputs is what a revision is made of besides the manifest.
type Inputs struct {
	Version release.Version
	Trust   pki.Trust
	// Machines holds what each group launches, and Software what runs on each architecture.
	Machines map[string]Machine
	Software map[string]Software
	// Addons are the objects that come from their makers' releases, as YAML documents.
	Addons string
	// Secrets holds the cluster's, by name.
	Secrets map[string][]byte
}

// Software is the programs for one architecture.
type Software struct {
	Agent   asset.Asset
	Runtime Runtime
	// Kubernetes holds the programs of the version, by name.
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
		AWS: awsAddons(set.Cluster, in.Version),
	})
	if err != nil {
		return Bundle{}, fmt.Errorf("rendering the add-ons: %w", err)
	}
	nodePods, err := addon.NodeDigest(in.Addons)
	if err != nil {
		return Bundle{}, err
	}
	b := Bundle{Nodes: map[string]Node{}, Addons: Addons{Objects: objects + in.Addons}}
	b.Revision = Revision{Version: in.Version, Addons: b.Addons.ID(), Keys: in.Trust.Keys, Manifest: string(set.Marshal())}
	for _, g := range set.Groups {
		node, err := buildNode(spec, cluster, g, in)
		if err != nil {
			return Bundle{}, fmt.Errorf("instance group %s: %w", g.Metadata.Name, err)
		}
		if g.Spec.Role == manifest.RoleNode { // a control-plane agent renews its own
			node.NodePods = nodePods
		}
		id := node.ID()
		b.Nodes[id] = node
		b.Revision.Groups = append(b.Revision.Groups, Group{
			Name: g.Metadata.Name, ControlPlane: node.ControlPlane != nil, Bastion: node.Bastion, Node: id, Version: node.Kubernetes.Version,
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
		DNSDomain: c.Spec.ClusterDNSDomain, Network: c.Spec.Networking, Pods: c.Spec.PodCIDR,
		Services: c.Spec.ServiceClusterIPRange, NonMasquerade: c.Spec.NonMasqueradeCIDR,
	}
	cluster.Routed = cluster.Network == Kubenet || c.Spec.CloudProvider == manifest.CloudLocal
	if c.Spec.CloudProvider != manifest.CloudLocal { // local instances download nothing
		cluster.Mirror = c.Spec.Assets.FileRepository
	}
	switch {
	case c.Gossip():
		cluster.Discovery = ByGossip
	case c.Spec.CloudProvider != manifest.CloudLocal && c.Spec.Topology.DNS.Type != manifest.DNSNone:
		cluster.Discovery = ByDNS
	}
	return cluster
}

func buildNode(spec manifest.ClusterSpec, cluster Cluster, g *manifest.InstanceGroup, in Inputs) (Node, error) {
	node := Node{Cluster: cluster, Group: g.Name(), Machine: in.Machines[g.Name()], Bastion: g.Spec.Role == manifest.RoleBastion}
	for _, part := range g.Spec.AdditionalUserData {
		node.UserData = append(node.UserData, UserData(part))
	}
	if node.Bastion {
		node.Cluster = Cluster{Name: cluster.Name}
		return node, nil
	}
	b := builder{spec: spec, version: in.Version, software: in.Software[node.Machine.Arch]}
	node.Agent, node.Runtime = b.software.Agent, b.software.Runtime
	node.Labels, node.Taints = labelsAndTaints(in.Version, g)
	kubelet := []manifest.Flags{spec.Kubelet, g.Spec.Kubelet}
	if g.Spec.Role == manifest.RoleControlPlane {
		node.ControlPlane = b.controlPlane(cluster)
		kubelet = []manifest.Flags{b.reservation(), spec.Kubelet, spec.MasterKubelet, g.Spec.Kubelet}
	} else {
		node.Cluster.Trust = cluster.Trust.ForWorkers()
	}
	node.Kubernetes = b.kubernetes(cluster, kubelet)
	var err error
	node.Custom, err = customOf(spec, g.Spec)
	return node, errors.Join(append(b.errs, err, node.addSecrets(spec, in.Secrets))...)
}

// builder makes the programs of one node, and collects what is wrong with the manifest's flags.
type builder struct {
	spec     manifest.ClusterSpec
	version  release.Version
	software Software
	errs     []error
}

func (b *builder) program(name string, r recipe, blocks ...manifest.Flags) Program {
	flags, err := r.flags(blocks...)
	b.errs = append(b.errs, err)
	return Program{Asset: b.software.Kubernetes[name], Flags: flags}
}

func (b *builder) controlPlane(cluster Cluster) *ControlPlane {
	cp := &ControlPlane{
		EtcdVersion: etcd.Version,
		APIServer:   b.program(asset.KubeAPIServer, apiServerRecipe(b.version, cluster, b.spec.Authorization.AlwaysAllow == nil), b.spec.KubeAPIServer),
		Controllers: b.program(asset.KubeControllerManager, controllersRecipe(b.version, cluster), b.spec.KubeControllerManager),
		Scheduler:   b.program(asset.KubeScheduler, schedulerRecipe(b.version), b.spec.KubeScheduler),
		Hosts:       apiHosts(b.spec, cluster),
	}
	if flags := cp.APIServer.Flags; flags != nil {
		withNodeRestriction(flags)
		const issuer = "service-account-issuer" // the first signs, and all are accepted
		flags[issuer] = slices.Concat(flags[issuer], flags.Take()["issuers"])
	}
	maps.Copy(cp.Scheduler.Flags, cp.Scheduler.Flags.Take())
	for _, c := range b.spec.EtcdClusters {
		if n := slices.Index(control.EtcdClusters[:], c.Name); n >= 0 {
			cp.EtcdMetrics[n] = c.Manager.ListenMetricsURLs
		}
		if c.Name == control.EtcdClusters[0] {
			cp.BackupDays = c.Manager.BackupRetentionDays
		}
	}
	return cp
}

func (b *builder) kubernetes(cluster Cluster, kubelet []manifest.Flags) Kubernetes {
	local := b.spec.CloudProvider == manifest.CloudLocal
	program := b.program(asset.Kubelet, kubeletRecipe(b.version, !local), kubelet...)
	return Kubernetes{
		Version:            b.version,
		Kubelet:            program,
		KubeletConfig:      kubeletConfig(b.version, cluster, local) + fileSettings(program.Flags.Take()),
		Proxy:              b.program(asset.KubeProxy, proxyRecipe(cluster, local), b.spec.KubeProxy),
		CredentialProvider: b.software.Kubernetes[asset.ECRCredentialProvider],
	}
}

func (b *builder) reservation() manifest.Flags {
	reserved, err := etcdReservation(b.spec.EtcdClusters)
	if b.errs = append(b.errs, err); reserved == "" || b.spec.CloudProvider == manifest.CloudLocal {
		return nil
	}
	return manifest.Flags{"kube-reserved": {reserved}}
}

func apiHosts(spec manifest.ClusterSpec, c Cluster) []string {
	hosts := append([]string{
		"kubernetes", "kubernetes.default", "kubernetes.default.svc", "kubernetes.default.svc." + c.DNSDomain,
		"127.0.0.1", c.APIAddress().String(), c.APIName, cmp.Or(spec.MasterPublicName, "api."+c.Name),
	}, spec.AdditionalSANs...)
	slices.Sort(hosts)
	return slices.Compact(hosts)
}
