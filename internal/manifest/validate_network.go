package manifest

import (
	"net/netip"
	"slices"
	"strings"
)

// networks returns the ranges in which instances get their addresses.
func (s *ClusterSpec) networks() []netip.Prefix {
	return append([]netip.Prefix{s.NetworkCIDR}, s.AdditionalNetworkCIDRs...)
}

func (e *Errors) checkSubnets(c *Cluster) {
	spec := &c.Spec
	for i, subnet := range spec.Subnets {
		path, earlier := item("spec.subnets", i), spec.Subnets[:i]
		if findSubnet(earlier, subnet.Name) != nil {
			e.add(c.document, path+".name", "there is already a subnet %q", subnet.Name)
		}
		if subnet.Zone == "" && (spec.CloudProvider == CloudAWS || spec.CloudProvider == CloudLocal) {
			e.add(c.document, path+".zone", "is required")
		}
		if (subnet.ID == "") != (spec.Subnets[0].ID == "") && !c.flawed("spec.subnets[0].id") {
			e.add(c.document, path+".id", "either every subnet has an id or none has")
		}
		if subnet.CIDR.IsValid() {
			e.checkSubnetRange(c, path+".cidr", subnet.CIDR, earlier)
		}
	}
}

func (e *Errors) checkSubnetRange(c *Cluster, path string, cidr netip.Prefix, earlier []Subnet) {
	known := c.Spec.NetworkCIDR.IsValid() && !c.flawed("spec.networkCIDR", "spec.additionalNetworkCIDRs", "spec.networkID")
	if known && !slices.ContainsFunc(c.Spec.networks(), func(network netip.Prefix) bool { return covers(network, cidr) }) {
		e.add(c.document, path, "%s is neither in networkCIDR, %s, nor in additionalNetworkCIDRs", cidr, c.Spec.NetworkCIDR)
	}
	for _, other := range earlier {
		if other.CIDR.Overlaps(cidr) {
			e.add(c.document, path, "%s overlaps %s of subnet %q", cidr, other.CIDR, other.Name)
		}
	}
}

func (e *Errors) checkPodRanges(c *Cluster) {
	spec := &c.Spec
	if c.flawed("spec.networkCIDR", "spec.nonMasqueradeCIDR", "spec.podCIDR", "spec.serviceClusterIPRange", "spec.networking") {
		return
	}
	if spec.Networking == "amazonvpc" || c.get("spec", "networking", "cilium", "ipam") == "eni" {
		return // pods take their addresses from the instances' network
	}
	if spec.PodCIDR.Overlaps(spec.ServiceClusterIPRange) {
		e.add(c.document, "spec.podCIDR", "%s overlaps serviceClusterIPRange, %s", spec.PodCIDR, spec.ServiceClusterIPRange)
	}
	for _, inner := range spec.podRanges() {
		path := "spec." + inner.field
		if c.get("spec", inner.field) == nil {
			path = "spec.nonMasqueradeCIDR" // from which it was cut
		}
		if i := slices.IndexFunc(spec.networks(), inner.cidr.Overlaps); i >= 0 {
			e.add(c.document, path, "%s, %s, overlaps the instances' network, %s", inner.field, inner.cidr, spec.networks()[i])
		}
	}
}

// A namedRange is an address range with the field of the spec that it is the value of.
type namedRange struct {
	field string
	cidr  netip.Prefix
}

func (s *ClusterSpec) podRanges() []namedRange {
	return []namedRange{{"podCIDR", s.PodCIDR}, {"serviceClusterIPRange", s.ServiceClusterIPRange}}
}

// checkRangesAreKnown reports ranges that could be neither defaulted nor assigned.
func (e *Errors) checkRangesAreKnown(c *Cluster) {
	spec := &c.Spec
	for i, subnet := range spec.Subnets {
		if spec.owns(subnet) && !subnet.CIDR.IsValid() {
			e.add(c.document, item("spec.subnets", i)+".cidr", "is required, since no free part of networkCIDR could be assigned")
		}
	}
	if spec.CloudProvider != CloudLocal {
		return
	}
	for _, r := range append(spec.podRanges(), namedRange{"networkCIDR", spec.NetworkCIDR}) {
		if !r.cidr.Addr().Is4() {
			e.add(c.document, "spec."+r.field, "must be an IPv4 range on the local provider")
		}
	}
}

const noSuchSubnet = "the cluster has no subnet %q, only %s"

func (s *ClusterSpec) subnetNames() (names []string) {
	for _, subnet := range s.Subnets {
		names = append(names, subnet.Name)
	}
	return names
}

func (e *Errors) checkGroupSubnets(s *Set, g *InstanceGroup) {
	names := s.Cluster.Spec.subnetNames()
	if len(names) == 0 || slices.Contains(names, "") {
		return // Decode has reported the cluster's subnets
	}
	var first *Subnet
	for i, name := range g.Spec.Subnets {
		path, subnet := item("spec.subnets", i), findSubnet(s.Cluster.Spec.Subnets, name)
		switch {
		case subnet == nil:
			e.add(g.document, path, noSuchSubnet, name, strings.Join(names, ", "))
		case slices.Contains(g.Spec.Subnets[:i], name):
			e.add(g.document, path, "%q is listed twice", name)
		case first == nil:
			first = subnet
		case subnet.Type != first.Type:
			e.add(g.document, path, "%q is %s, but %q is %s; a group's subnets are of one type", name, subnet.Type, first.Name, first.Type)
		case subnet.Zone != first.Zone && g.Spec.Role == RoleControlPlane:
			e.add(g.document, path, "a control-plane group stays in one zone, where its etcd volumes are; %q is in another", name)
		}
	}
}
