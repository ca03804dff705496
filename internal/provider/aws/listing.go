package aws

import (
	"context"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/prusik-k8s/prusik/internal/provider/aws/tags"
)

// The kinds of resource, as the preview calls them.
const (
	kindVPC           = "VPC"
	kindDHCP          = "DHCP options"
	kindGateway       = "internet gateway"
	kindSubnet        = "subnet"
	kindAddress       = "elastic IP"
	kindNAT           = "NAT gateway"
	kindRouteTable    = "route table"
	kindSecurityGroup = "security group"
	kindBalancer      = "load balancer"
	kindTargetGroup   = "target group"
	kindListener      = "listener"
	kindRecord        = "DNS record"
	kindZone          = "hosted zone"
)

// found is a resource that exists.
type found[T any] struct {
	kind, id, name string
	tags           map[string]string
	is             T
	// kept is set once the manifest is seen to need it. What the cluster owns and does not keep is removed.
	kept bool
}

// listing is the resources of one kind.
type listing[T any] []*found[T]

// first returns the first resource that matches, or nil.
func (l listing[T]) first(match func(*found[T]) bool) *found[T] {
	if i := slices.IndexFunc(l, match); i >= 0 {
		return l[i]
	}
	return nil
}

func (l listing[T]) byID(id string) *found[T] {
	return l.first(func(f *found[T]) bool { return f.id == id })
}

// with adds the resources that the listing lacks.
func (l listing[T]) with(more listing[T]) listing[T] {
	return append(l, slices.DeleteFunc(more, func(f *found[T]) bool { return l.byID(f.id) != nil })...)
}

// incomplete is the error for a reply that lacks something on which a decision would rest.
func incomplete(kind, id string) error {
	return fmt.Errorf("AWS described %s %s incompletely; try again", kind, id)
}

// present reports whether no field is missing.
func present[T any](fields ...*T) bool { return !slices.Contains(fields, nil) }

// lister reads the EC2 resources of one kind that pass some filters.
type lister[T any] func(context.Context, ...ec2types.Filter) (listing[T], error)

// identify makes a listing of what EC2 described. about returns an item's id and tags, and whether it is whole.
func identify[T any](kind string, items []T, err error, about func(T) (*string, []ec2types.Tag, bool)) (listing[T], error) {
	if err != nil {
		return nil, fmt.Errorf("looking for the cluster's %s: %w", kind, err)
	}
	var l listing[T]
	for _, item := range items {
		id, list, whole := about(item)
		if id == nil || !whole || slices.ContainsFunc(list, func(tag ec2types.Tag) bool { return !hasText(tag.Key, tag.Value) }) {
			return nil, incomplete(kind, aws.ToString(id))
		}
		have := tagMap(list)
		l = append(l, &found[T]{kind: kind, id: *id, name: have["Name"], tags: have, is: item})
	}
	return l, nil
}

// hasText reports whether a tag can be trusted. Only those that say whose and which a resource is must have a value.
func hasText(key, value *string) bool {
	return key != nil && (value != nil || *key != "Name" && *key != tags.UID)
}

func (p *Provider) listVPCs(ctx context.Context, filters ...ec2types.Filter) (listing[ec2types.Vpc], error) {
	items, err := allPages(ctx, ec2.NewDescribeVpcsPaginator(p.ec2, &ec2.DescribeVpcsInput{Filters: filters}),
		func(page *ec2.DescribeVpcsOutput) []ec2types.Vpc { return page.Vpcs })
	return identify(kindVPC, items, err, func(v ec2types.Vpc) (*string, []ec2types.Tag, bool) {
		return v.VpcId, v.Tags, present(v.CidrBlock) && !slices.ContainsFunc(v.CidrBlockAssociationSet,
			func(a ec2types.VpcCidrBlockAssociation) bool { return !present(a.CidrBlock, a.AssociationId) })
	})
}

func (p *Provider) listDHCPOptions(ctx context.Context, filters ...ec2types.Filter) (listing[ec2types.DhcpOptions], error) {
	items, err := allPages(ctx, ec2.NewDescribeDhcpOptionsPaginator(p.ec2, &ec2.DescribeDhcpOptionsInput{Filters: filters}),
		func(page *ec2.DescribeDhcpOptionsOutput) []ec2types.DhcpOptions { return page.DhcpOptions })
	return identify(kindDHCP, items, err, func(o ec2types.DhcpOptions) (*string, []ec2types.Tag, bool) {
		return o.DhcpOptionsId, o.Tags, true
	})
}

func (p *Provider) listGateways(ctx context.Context, filters ...ec2types.Filter) (listing[ec2types.InternetGateway], error) {
	items, err := allPages(ctx, ec2.NewDescribeInternetGatewaysPaginator(p.ec2, &ec2.DescribeInternetGatewaysInput{Filters: filters}),
		func(page *ec2.DescribeInternetGatewaysOutput) []ec2types.InternetGateway {
			return page.InternetGateways
		})
	return identify(kindGateway, items, err, func(g ec2types.InternetGateway) (*string, []ec2types.Tag, bool) {
		return g.InternetGatewayId, g.Tags, len(g.Attachments) == 0 || present(g.Attachments[0].VpcId)
	})
}

func (p *Provider) listSubnets(ctx context.Context, filters ...ec2types.Filter) (listing[ec2types.Subnet], error) {
	items, err := allPages(ctx, ec2.NewDescribeSubnetsPaginator(p.ec2, &ec2.DescribeSubnetsInput{Filters: filters}),
		func(page *ec2.DescribeSubnetsOutput) []ec2types.Subnet { return page.Subnets })
	return identify(kindSubnet, items, err, func(s ec2types.Subnet) (*string, []ec2types.Tag, bool) {
		return s.SubnetId, s.Tags, present(s.VpcId, s.AvailabilityZone, s.CidrBlock)
	})
}

func (p *Provider) listAddresses(ctx context.Context, filters ...ec2types.Filter) (listing[ec2types.Address], error) {
	var items []ec2types.Address
	out, err := p.ec2.DescribeAddresses(ctx, &ec2.DescribeAddressesInput{Filters: filters}) // It has no pages.
	if err == nil {
		items = out.Addresses
	}
	return identify(kindAddress, items, err, func(a ec2types.Address) (*string, []ec2types.Tag, bool) {
		return a.AllocationId, a.Tags, present(a.PublicIp)
	})
}

// listNATs leaves out the deleted and the failed, which EC2 goes on listing for an hour.
func (p *Provider) listNATs(ctx context.Context, filters ...ec2types.Filter) (listing[ec2types.NatGateway], error) {
	items, err := p.describeNATs(ctx, append(filters, where("state", "pending", "available", "deleting"))...)
	return identify(kindNAT, items, err, func(g ec2types.NatGateway) (*string, []ec2types.Tag, bool) {
		// Somebody else's gateway may be of a kind that has no subnet or no public address.
		placed := g.SubnetId != nil && addressOf(g) != "" || !p.owns(tagMap(g.Tags))
		return g.NatGatewayId, g.Tags, g.State != "" && present(g.VpcId) && placed
	})
}

func (p *Provider) describeNATs(ctx context.Context, filters ...ec2types.Filter) ([]ec2types.NatGateway, error) {
	return allPages(ctx, ec2.NewDescribeNatGatewaysPaginator(p.ec2, &ec2.DescribeNatGatewaysInput{Filter: filters}),
		func(page *ec2.DescribeNatGatewaysOutput) []ec2types.NatGateway { return page.NatGateways })
}

func (p *Provider) listRouteTables(ctx context.Context, filters ...ec2types.Filter) (listing[ec2types.RouteTable], error) {
	items, err := allPages(ctx, ec2.NewDescribeRouteTablesPaginator(p.ec2, &ec2.DescribeRouteTablesInput{Filters: filters}),
		func(page *ec2.DescribeRouteTablesOutput) []ec2types.RouteTable { return page.RouteTables })
	return identify(kindRouteTable, items, err, func(t ec2types.RouteTable) (*string, []ec2types.Tag, bool) {
		return t.RouteTableId, t.Tags, present(t.VpcId) && !slices.ContainsFunc(t.Associations, func(a ec2types.RouteTableAssociation) bool {
			return a.RouteTableAssociationId == nil || a.SubnetId == nil && a.GatewayId == nil && a.PublicIpv4Pool == nil && !aws.ToBool(a.Main)
		})
	})
}

// listSecurityGroups names each by its group name, which is unique in a VPC and cannot change.
func (p *Provider) listSecurityGroups(ctx context.Context, filters ...ec2types.Filter) (listing[ec2types.SecurityGroup], error) {
	items, err := allPages(ctx, ec2.NewDescribeSecurityGroupsPaginator(p.ec2, &ec2.DescribeSecurityGroupsInput{Filters: filters}),
		func(page *ec2.DescribeSecurityGroupsOutput) []ec2types.SecurityGroup { return page.SecurityGroups })
	groups, err := identify(kindSecurityGroup, items, err, func(g ec2types.SecurityGroup) (*string, []ec2types.Tag, bool) {
		return g.GroupId, g.Tags, present(g.GroupName, g.VpcId) && !slices.ContainsFunc(rulesOf(g.IpPermissions), rule.broken)
	})
	for _, group := range groups {
		group.name = *group.is.GroupName
	}
	return groups, err
}

func (p *Provider) networkInterfaces(ctx context.Context, filters ...ec2types.Filter) ([]ec2types.NetworkInterface, error) {
	return allPages(ctx, ec2.NewDescribeNetworkInterfacesPaginator(p.ec2, &ec2.DescribeNetworkInterfacesInput{Filters: filters}),
		func(page *ec2.DescribeNetworkInterfacesOutput) []ec2types.NetworkInterface {
			return page.NetworkInterfaces
		})
}
