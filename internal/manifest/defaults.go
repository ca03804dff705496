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
		lb.Type = cmp.Or(lb.Type, "Public")
		lb.Class = cmp.Or(lb.Class, "Classic")
	}
}

func (s *ClusterSpec) defaultRanges() {
	// The range of an existing VPC is known only to the cloud.
	if s.CloudProvider == CloudLocal || s.CloudProvider == CloudAWS && s.NetworkID == "" {
		s.NetworkCIDR = cmp.Or(s.NetworkCIDR, netip.MustParsePrefix(defaultNetworkCIDR))
	}
	if s.Networking == "amazonvpc" {
		s.NonMasqueradeCIDR = cmp.Or(s.NonMasqueradeCIDR, s.NetworkCIDR)
	}
	s.NonMasqueradeCIDR = cmp.Or(s.NonMasqueradeCIDR, netip.MustParsePrefix(defaultNonMasqueradeCIDR))
	// Pods get the upper half and Services the first eighth.
	s.PodCIDR = cmp.Or(s.PodCIDR, part(s.NonMasqueradeCIDR, 1, 1))
	s.ServiceClusterIPRange = cmp.Or(s.ServiceClusterIPRange, part(s.NonMasqueradeCIDR, 3, 0))
}

// applyDefaults lets a size that is left out give way to one that is written.
func (g *InstanceGroup) applyDefaults() {
	s := &g.Spec
	s.MachineType = cmp.Or(s.MachineType, s.Role.defaultMachineType())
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

func (r Role) defaultMachineType() string {
	if r == RoleBastion {
		return "t3.micro"
	}
	return "t3.medium"
}
