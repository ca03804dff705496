package manifest

import (
	"encoding/binary"
	"net/netip"
	"slices"
)

// assignSubnets writes a range into each subnet of next that has none: the one it has in stored, or else a free one.
// Ranges are written rather than defaulted so that adding or removing a subnet never moves another.
func assignSubnets(next *Cluster, stored []Subnet) document {
	ranges := make([]netip.Prefix, len(next.Spec.Subnets))
	for i, subnet := range next.Spec.Subnets {
		ranges[i] = subnet.CIDR
		if old := findSubnet(stored, subnet.Name); old != nil && !subnet.CIDR.IsValid() {
			ranges[i] = old.CIDR
		}
	}
	doc := next.clone()
	written, _ := doc.get("spec", "subnets").([]any)
	for i, subnet := range next.Spec.Subnets {
		if subnet.CIDR.IsValid() || !next.Spec.owns(subnet) {
			continue
		}
		if !ranges[i].IsValid() {
			ranges[i] = freeRange(next.Spec.NetworkCIDR, subnet.Type, ranges)
		}
		if ranges[i].IsValid() {
			written[i].(block)["cidr"] = ranges[i].String()
		}
	}
	return doc
}

// owns reports whether the subnet is one to create, rather than one that exists in the cloud.
func (s *ClusterSpec) owns(subnet Subnet) bool {
	return s.CloudProvider == CloudLocal || s.CloudProvider == CloudAWS && subnet.ID == ""
}

func findSubnet(subnets []Subnet, name string) *Subnet {
	if i := slices.IndexFunc(subnets, func(s Subnet) bool { return s.Name == name }); i >= 0 {
		return &subnets[i]
	}
	return nil
}

// freeRange returns a part of network that overlaps nothing in taken, or the zero Prefix.
// A subnet gets an eighth, or less once those run out. The first eighth is left to the small utility subnets.
func freeRange(network netip.Prefix, subnetType string, taken []netip.Prefix) netip.Prefix {
	const eighth, utility, smallest = 3, 6, 8 // bits added to the network's
	bits, first := eighth, 1
	if subnetType == SubnetUtility {
		bits, first = utility, 0
	}
	for ; bits <= smallest; bits, first = bits+1, 0 {
		for i := first; i < 1<<bits; i++ {
			if candidate := part(network, bits, i); !slices.ContainsFunc(taken, candidate.Overlaps) {
				return candidate
			}
		}
	}
	return netip.Prefix{}
}

// part cuts an IPv4 range into 2^bits parts and returns part i, or the zero Prefix if it cannot be cut so.
func part(whole netip.Prefix, bits, i int) netip.Prefix {
	bits += whole.Bits()
	if !whole.Addr().Is4() || bits > 32 {
		return netip.Prefix{}
	}
	addr := whole.Addr().As4()
	binary.BigEndian.PutUint32(addr[:], binary.BigEndian.Uint32(addr[:])+uint32(i)<<(32-bits))
	return netip.PrefixFrom(netip.AddrFrom4(addr), bits)
}

func covers(outer, inner netip.Prefix) bool {
	return outer.Bits() <= inner.Bits() && outer.Contains(inner.Addr())
}
