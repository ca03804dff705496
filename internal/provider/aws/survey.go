package aws

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"golang.org/x/sync/errgroup"

	"github.com/prusik-k8s/prusik/internal/manifest"
	"github.com/prusik-k8s/prusik/internal/provider/aws/tags"
)

// survey is the network as it is: what the cluster owns, what its manifest names, and what has its names.
type survey struct {
	vpcs           listing[ec2types.Vpc]
	dhcpOptions    listing[ec2types.DhcpOptions]
	gateways       listing[ec2types.InternetGateway]
	subnets        listing[ec2types.Subnet]
	addresses      listing[ec2types.Address]
	nats           listing[ec2types.NatGateway]
	routeTables    listing[ec2types.RouteTable]
	securityGroups listing[ec2types.SecurityGroup]
	balancers      listing[balancer]
	targetGroups   listing[targetGroup]
	zones          []*zone

	// vpc is the cluster's, or nil. The attributes are read only if the cluster owns it.
	vpc                      *found[ec2types.Vpc]
	dnsSupport, dnsHostnames bool
}

// surveyNetwork reads everything at once, and then what can only be asked of something that was found.
// It leaves out the settings of load balancers, which matter only to Plan.
func (p *Provider) surveyNetwork(ctx context.Context, set *manifest.Set) (*survey, error) {
	s, spec := new(survey), &set.Cluster.Spec
	var nats, allocations, publicIPs []string
	for _, subnet := range spec.Subnets {
		publicIPs = append(publicIPs, subnet.PublicIP)
		if strings.HasPrefix(subnet.Egress, "nat-") {
			nats = append(nats, subnet.Egress)
		} else if strings.HasPrefix(subnet.Egress, "eipalloc-") {
			allocations = append(allocations, subnet.Egress)
		}
	}
	marked := p.marked()

	reads, ctx := errgroup.WithContext(ctx)
	reads.Go(func() error { return p.surveyVPC(ctx, s, spec.NetworkID, marked) })
	reads.Go(gather(ctx, &s.dhcpOptions, p.listDHCPOptions, marked))
	reads.Go(gather(ctx, &s.gateways, p.listGateways, marked, where("attachment.vpc-id", spec.NetworkID)))
	reads.Go(func() error { return p.surveySubnets(ctx, s, set) })
	reads.Go(gather(ctx, &s.addresses, p.listAddresses, marked, where("allocation-id", allocations...), where("public-ip", publicIPs...)))
	reads.Go(gather(ctx, &s.nats, p.listNATs, marked, where("nat-gateway-id", nats...)))
	reads.Go(func() error {
		return gatherMade(ctx, p.made.at(kindSecurityGroup), &s.securityGroups, p.listSecurityGroups, where("group-name", p.securityGroupNames()...))
	})
	reads.Go(func() error { return p.surveyBalancers(ctx, s) })
	reads.Go(func() (err error) {
		s.zones, err = p.surveyZones(ctx, set.Cluster)
		return err
	})
	return s, reads.Wait()
}

// marked finds a resource by any one of its tags, so that the loss of another does not lead to a second one being made.
func (p *Provider) marked() ec2types.Filter {
	return where("tag-key", tags.UID, p.clusterTag(), p.lentTag())
}

func (p *Provider) surveySubnets(ctx context.Context, s *survey, set *manifest.Set) error {
	var shared []string
	for _, subnet := range set.Cluster.Spec.Subnets {
		shared = append(shared, subnet.ID)
	}
	return gatherMade(ctx, p.made.at(kindSubnet), &s.subnets, p.listSubnets, p.marked(), where("subnet-id", shared...))
}

// gather lists what passes any of the filters. Resources are asked for by filter even when their ids
// are known, because an id that does not exist would fail the whole call.
func gather[T any](ctx context.Context, into *listing[T], list lister[T], filters ...ec2types.Filter) func() error {
	return func() error {
		for _, filter := range filters {
			filter.Values = slices.DeleteFunc(slices.Clone(filter.Values), func(value string) bool { return value == "" })
			if len(filter.Values) == 0 {
				continue
			}
			more, err := list(ctx, filter)
			if err != nil {
				return err
			}
			*into = into.with(more)
		}
		return nil
	}
}

// gatherMade gathers until the listing has what this process made: groups are placed seconds later, when EC2 may not list it yet.
func gatherMade[T any](ctx context.Context, made *sync.Map, into *listing[T], list lister[T], filters ...ec2types.Filter) error {
	err := repeat(ctx, consistencyLimit, func() error {
		err := gather(ctx, into, list, filters...)()
		for id := range made.Range {
			if into.byID(id.(string)) == nil {
				return cmp.Or(err, errUnlisted)
			}
		}
		return err
	}, unlisted)
	if unlisted(err) { // Somebody else has deleted it.
		made.Clear()
		return nil
	}
	return err
}

func (p *Provider) surveyVPC(ctx context.Context, s *survey, shared string, marked ec2types.Filter) error {
	if err := gather(ctx, &s.vpcs, p.listVPCs, marked, where("vpc-id", shared))(); err != nil {
		return err
	}
	if s.vpc = s.vpcs.byID(shared); shared == "" {
		s.vpc = s.vpcs.first(func(f *found[ec2types.Vpc]) bool { return p.owns(f.tags) })
	}
	if s.vpc == nil {
		return gather(ctx, &s.routeTables, p.listRouteTables, marked)()
	}
	reads, ctx := errgroup.WithContext(ctx)
	inVPC := where("vpc-id", s.vpc.id)
	if shared != "" {
		reads.Go(gather(ctx, &s.routeTables, p.listRouteTables, inVPC, marked))
		return reads.Wait()
	}
	reads.Go(gather(ctx, &s.routeTables, p.listRouteTables, inVPC))
	for name, enabled := range map[ec2types.VpcAttributeName]*bool{"enableDnsSupport": &s.dnsSupport, "enableDnsHostnames": &s.dnsHostnames} {
		reads.Go(func() error {
			out, err := p.ec2.DescribeVpcAttribute(ctx, &ec2.DescribeVpcAttributeInput{VpcId: &s.vpc.id, Attribute: name})
			if err != nil {
				return fmt.Errorf("reading %s of %s: %w", name, s.vpc.id, err)
			}
			value := cmp.Or(out.EnableDnsSupport, out.EnableDnsHostnames)
			*enabled = value != nil && aws.ToBool(value.Value)
			return nil
		})
	}
	return reads.Wait()
}

// routeTableOf returns the table that a subnet uses and the id of their association,
// which is "" for a subnet that falls back on the VPC's main table.
func (s *survey) routeTableOf(subnet string) (table *found[ec2types.RouteTable], association string) {
	for _, t := range s.routeTables {
		for _, a := range t.is.Associations {
			if aws.ToString(a.SubnetId) == subnet && subnet != "" {
				return t, *a.RouteTableAssociationId
			}
			if aws.ToBool(a.Main) && s.vpc != nil && *t.is.VpcId == s.vpc.id {
				table = t
			}
		}
	}
	return table, ""
}
