package manifest

import (
	"cmp"
	"net/netip"
	"slices"
)

// Defaults that create cluster writes down too. They are kops's, like all the others.
const (
	defaultNetworkCIDR       = "172.20.0.0/16"
	defaultNonMasqueradeCIDR = "100.64.0.0/10"
	defaultNetworking        = "kubenet"
)

func (s *ClusterSpec) applyDefaults(name string) {
	s.Channel = cmp.Or(s.Channel, "stable")
	s.ClusterDNSDomain = cmp.Or(s.ClusterDNSDomain, "cluster.local")
	s.KubeDNS.Provider = cmp.Or(s.KubeDNS.Provider, "CoreDNS")
	s.KubeDNS.CPURequest = cmp.Or(s.KubeDNS.CPURequest, "100m")
	s.KubeDNS.MemoryRequest = cmp.Or(s.KubeDNS.MemoryRequest, "70Mi")
	s.KubeDNS.MemoryLimit = cmp.Or(s.KubeDNS.MemoryLimit, "170Mi")
	s.Networking = cmp.Or(s.Networking, defaultNetworking)
	s.Topology.DNS.Type = cmp.Or(s.Topology.DNS.Type, DNSPublic)
	s.MasterPublicName = cmp.Or(s.MasterPublicName, "api."+name)
	s.MasterInternalName = cmp.Or(s.MasterInternalName, "api.internal."+name)
	if s.Authorization.AlwaysAllow == nil {
		s.Authorization.RBAC = &struct{}{}
	}
	s.defaultAPI()
	s.defaultRanges()
	s.defaultPodNetwork()
	if bastion := s.Topology.Bastion; bastion != nil {
		bastion.LoadBalancer.Type = cmp.Or(bastion.LoadBalancer.Type, BalancerPublic)
	}
	for _, etcd := range s.EtcdClusters {
		for i := range etcd.EtcdMembers {
			m := &etcd.EtcdMembers[i]
			m.VolumeSize = cmp.Or(m.VolumeSize, 20)
			defaultDisk(&m.VolumeType, &m.VolumeIOPS, &m.VolumeThroughput)
		}
	}
	defaultFileAssets(s.FileAssets)
	s.AdditionalPolicies = byPolicyKey(s.AdditionalPolicies)
	s.ExternalPolicies = byPolicyKey(s.ExternalPolicies)
}

// byPolicyKey respells the roles of a map, since kops takes control-plane for master. Validation reports other keys.
func byPolicyKey[V any](written map[string]V) map[string]V {
	policies := map[string]V{}
	for key, value := range written {
		if role, err := ParseRole(key); err == nil {
			policies[role.PolicyKey()] = value
		}
	}
	return policies
}

// defaultAPI gives a load balancer to a cluster that could not be reached without one.
func (s *ClusterSpec) defaultAPI() {
	if s.API == (API{}) {
		private := slices.ContainsFunc(s.Subnets, func(subnet Subnet) bool { return subnet.Type == SubnetPrivate })
		if private || s.Topology.DNS.Type == DNSNone {
			s.API.LoadBalancer = &LoadBalancer{}
		} else {
			s.API.DNS = &struct{}{}
		}
	}
	if lb := s.API.LoadBalancer; lb != nil {
		lb.Type = cmp.Or(lb.Type, BalancerPublic)
		lb.ClassWritten = lb.Class != ""
		lb.Class = cmp.Or(lb.Class, "Classic")
		if lb.SSLCertificate != "" {
			lb.SSLPolicy = cmp.Or(lb.SSLPolicy, "ELBSecurityPolicy-2016-08")
		}
	}
}

func (s *ClusterSpec) defaultRanges() {
	// The range of an existing VPC is known only to the cloud.
	if s.CloudProvider == CloudLocal || s.CloudProvider == CloudAWS && s.NetworkID == "" {
		s.NetworkCIDR = cmp.Or(s.NetworkCIDR, netip.MustParsePrefix(defaultNetworkCIDR))
	}
	if s.PodNetwork.AmazonVPC != nil {
		// Pods take their addresses from the VPC. Services must stay out of it, and the nodes' pod ranges go unused.
		outside := netip.MustParsePrefix(defaultNonMasqueradeCIDR)
		s.PodCIDR, s.ServiceClusterIPRange = cmp.Or(s.PodCIDR, part(outside, 1, 1)), cmp.Or(s.ServiceClusterIPRange, part(outside, 3, 0))
		s.NonMasqueradeCIDR = cmp.Or(s.NonMasqueradeCIDR, s.NetworkCIDR)
	}
	s.NonMasqueradeCIDR = cmp.Or(s.NonMasqueradeCIDR, netip.MustParsePrefix(defaultNonMasqueradeCIDR))
	// Pods get the upper half and Services the first eighth.
	s.PodCIDR = cmp.Or(s.PodCIDR, part(s.NonMasqueradeCIDR, 1, 1))
	s.ServiceClusterIPRange = cmp.Or(s.ServiceClusterIPRange, part(s.NonMasqueradeCIDR, 3, 0))
}

func (g *InstanceGroup) applyDefaults() {
	s := &g.Spec
	s.MachineType = cmp.Or(s.MachineType, s.Role.defaultMachineType())
	s.AssociatePublicIP = g.get("spec", "associatePublicIp") != false
	s.InstanceMetadata.HTTPTokens = cmp.Or(s.InstanceMetadata.HTTPTokens, "required")
	s.InstanceMetadata.HTTPPutResponseHopLimit = cmp.Or(s.InstanceMetadata.HTTPPutResponseHopLimit, 1)
	defaultFileAssets(s.FileAssets)
	g.defaultSizes()
	g.defaultVolumes()
}

// defaultSizes lets a size that is left out give way to one that is written.
func (g *InstanceGroup) defaultSizes() {
	s := &g.Spec
	size := 1
	if s.Role == RoleNode {
		size = 2
	}
	hasMin, hasMax := g.get("spec", "minSize") != nil, g.get("spec", "maxSize") != nil
	switch {
	case !hasMin && !hasMax:
		s.MinSize, s.MaxSize = size, size
	case !hasMin:
		s.MinSize = min(size, s.MaxSize)
	case !hasMax:
		s.MaxSize = max(size, s.MinSize)
	}
}

func (g *InstanceGroup) defaultVolumes() {
	s := &g.Spec
	s.RootVolumeSize = cmp.Or(s.RootVolumeSize, s.Role.defaultRootVolumeSize())
	s.RootVolumeEncryption = g.get("spec", "rootVolumeEncryption") != false
	defaultDisk(&s.RootVolumeType, &s.RootVolumeIOPS, &s.RootVolumeThroughput)
	written, _ := g.get("spec", "volumes").([]any)
	for i := range s.Volumes {
		v, fields := &s.Volumes[i], written[i].(block)
		v.Encrypted = fields["encrypted"] != false
		v.DeleteOnTermination = fields["deleteOnTermination"] != false
		defaultDisk(&v.Type, &v.IOPS, &v.Throughput)
	}
}

// defaultDisk gives a volume the least speed that its type allows. A figure that the type does not take is dropped,
// as kops drops it, since EC2 would refuse the volume.
func defaultDisk(volumeType *string, iops, throughput *int) {
	*volumeType = cmp.Or(*volumeType, "gp3")
	switch *volumeType {
	case "gp3":
		*iops, *throughput = max(*iops, 3000), max(*throughput, 125)
	case "io1", "io2":
		*iops, *throughput = max(*iops, 100), 0
	default:
		*iops, *throughput = 0, 0
	}
}

const fileAssetFolder = "/srv/kubernetes/assets/"

func defaultFileAssets(assets []FileAsset) {
	for i := range assets {
		a := &assets[i]
		a.Path = cmp.Or(a.Path, fileAssetFolder+a.Name)
		a.Mode = cmp.Or(a.Mode, "0440")
	}
}

func (r Role) defaultRootVolumeSize() int {
	switch r {
	case RoleControlPlane:
		return 64
	case RoleBastion:
		return 32
	}
	return 128
}

func (r Role) defaultMachineType() string {
	if r == RoleBastion {
		return "t3.micro"
	}
	return "t3.medium"
}
