package aws

import (
	"context"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/prusik-k8s/prusik/internal/manifest"
	"github.com/prusik-k8s/prusik/internal/plan"
)

const subnetTypeTag = "SubnetType"

func isPublic(subnetType string) bool {
	return subnetType == manifest.SubnetPublic || subnetType == manifest.SubnetUtility
}

func (n *network) planSubnets() {
	for _, subnet := range n.spec.Subnets {
		if subnet.ID != "" {
			n.subnets[subnet.Name] = n.borrowSubnet(subnet)
		} else {
			n.subnets[subnet.Name] = n.planSubnet(subnet)
		}
	}
}

// roleTags tell Kubernetes where to put the load balancers of Services.
func (n *network) roleTags(subnet manifest.Subnet) map[string]string {
	if n.spec.DisableSubnetTags {
		return map[string]string{}
	}
	all := map[string]string{subnetTypeTag: subnet.Type}
	if isPublic(subnet.Type) {
		all["kubernetes.io/role/elb"] = "1"
	}
	if subnet.Type != manifest.SubnetUtility {
		all["kubernetes.io/role/internal-elb"] = "1"
	}
	return all
}

func (n *network) planSubnet(subnet manifest.Subnet) *resource {
	r := n.resource(kindSubnet, subnet.Name+"."+n.name)
	maps.Copy(r.tags, n.roleTags(subnet))
	cidr := subnet.CIDR.String()
	// The range finds a subnet that was renamed.
	f := keep(n, n.have.subnets, r.Name, named[ec2types.Subnet](r.Name), func(f *found[ec2types.Subnet]) bool { return *f.is.CidrBlock == cidr })
	if f != nil {
		const advice = "add a subnet with another name and range, move the groups to it, and remove this one afterwards"
		if *f.is.CidrBlock != cidr || *f.is.AvailabilityZone != subnet.Zone {
			n.refusef("subnet %s is %s in %s and cannot become %s in %s: %s", subnet.Name, *f.is.CidrBlock, *f.is.AvailabilityZone, cidr, subnet.Zone, advice)
		} else if was := f.tags[subnetTypeTag]; was == manifest.SubnetPrivate && isPublic(subnet.Type) || isPublic(was) && !isPublic(subnet.Type) {
			n.refusef("subnet %s is %s, and making it %s would cut off what runs in it: %s", subnet.Name, was, subnet.Type, advice)
		}
		n.adopt(r, f.id, f.tags)
		return n.commit(r)
	}
	n.checkRoom(subnet)
	createOnce(n, r, subnet.Type+" "+cidr+" in "+subnet.Zone, n.have.subnets, n.listSubnets, func(ctx context.Context) (*string, error) {
		out, err := n.ec2.CreateSubnet(ctx, &ec2.CreateSubnetInput{
			VpcId: &n.vpc.id, CidrBlock: &cidr, AvailabilityZone: &subnet.Zone, TagSpecifications: tagged(ec2types.ResourceTypeSubnet, r.tags),
		}, noRetry)
		if err != nil || out.Subnet == nil {
			return nil, err
		}
		return out.Subnet.SubnetId, nil
	}, n.vpc)
	return n.commit(r)
}

// checkRoom refuses a new subnet that could not be made beside the old ones, or in a shared VPC.
func (n *network) checkRoom(subnet manifest.Subnet) {
	for _, f := range n.have.subnets {
		if cidr, _ := netip.ParsePrefix(*f.is.CidrBlock); *f.is.VpcId == n.vpc.id && cidr.Overlaps(subnet.CIDR) {
			n.refusef("subnet %s, %s, overlaps %s (%s), which must stay until nothing runs in it: choose a free range", subnet.Name, subnet.CIDR, f.id, cidr)
		}
	}
	if vpc := n.have.vpc; vpc != nil && n.spec.NetworkID != "" {
		covers := func(whole netip.Prefix) bool {
			return whole.Bits() <= subnet.CIDR.Bits() && whole.Overlaps(subnet.CIDR)
		}
		if !slices.ContainsFunc(slices.Collect(maps.Keys(rangesOf(vpc.is))), covers) {
			n.refusef("subnet %s, %s, is outside the ranges of %s, which is shared and so gets no new one", subnet.Name, subnet.CIDR, vpc.id)
		}
	}
}

// lentTag lists, on a shared subnet, the keys of the tags that this cluster added. Only those are removed again.
func (p *Provider) lentTag() string { return "prusik.io/added-tags/" + p.UID }

func (n *network) borrowSubnet(subnet manifest.Subnet) *resource {
	r := n.resource("shared subnet", subnet.ID)
	f := borrow(n, n.have.subnets, kindSubnet, subnet.ID)
	if f == nil {
		return r
	}
	if *f.is.VpcId != n.spec.NetworkID {
		n.refusef("subnet %s (%s) is in %s: set networkID to that", subnet.Name, f.id, *f.is.VpcId)
	}
	if *f.is.AvailabilityZone != subnet.Zone {
		n.refusef("subnet %s (%s) is in %s, not %s", subnet.Name, f.id, *f.is.AvailabilityZone, subnet.Zone)
	}
	if subnet.CIDR.IsValid() && *f.is.CidrBlock != subnet.CIDR.String() {
		n.refusef("subnet %s (%s) is %s, not %s", subnet.Name, f.id, *f.is.CidrBlock, subnet.CIDR)
	}
	if r.tags = n.roleTags(subnet); !n.spec.DisableSubnetTags {
		r.tags[n.clusterTag()] = "shared"
	}
	maps.DeleteFunc(r.tags, func(key, _ string) bool { _, taken := f.tags[key]; return taken })
	if len(r.tags) > 0 {
		lent := slices.AppendSeq(strings.Fields(f.tags[n.lentTag()]), maps.Keys(r.tags))
		r.tags[n.lentTag()] = strings.Join(slices.Compact(slices.Sorted(slices.Values(lent))), " ")
	}
	n.adopt(r, f.id, f.tags)
	return n.commit(r)
}

// removeLentTags takes the cluster's tags off the shared subnets that it no longer tags.
func (n *network) removeLentTags(after []*plan.Step) {
	for _, f := range n.have.subnets {
		lent, ok := f.tags[n.lentTag()]
		if !ok || f.kept && !n.spec.DisableSubnetTags {
			continue
		}
		keys := strings.Fields(lent)
		for key := range f.tags {
			if strings.HasPrefix(key, "kubernetes.io/cluster/") && key != n.clusterTag() { // That cluster relies on the role tags.
				keys = slices.DeleteFunc(keys, func(key string) bool { return key != n.clusterTag() })
			}
		}
		doomed := []ec2types.Tag{{Key: new(n.lentTag())}}
		for _, key := range keys {
			doomed = append(doomed, ec2types.Tag{Key: &key})
		}
		change := plan.Change{Action: plan.Modify, Kind: "shared subnet", Name: f.id, Details: []string{"- tags " + strings.Join(keys, ", ")}}
		n.add(change, func(ctx context.Context) error {
			return ignoreGone(errOf(n.ec2.DeleteTags(ctx, &ec2.DeleteTagsInput{Resources: []string{f.id}, Tags: doomed})))
		}, after...)
	}
}
