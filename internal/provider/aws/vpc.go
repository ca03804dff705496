package aws

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/prusik-k8s/prusik/internal/plan"
)

func (n *network) planVPC() {
	n.refuseMove()
	if n.spec.NetworkID != "" {
		n.borrowVPC()
		return
	}
	options := n.planDHCPOptions()
	r := n.resource(kindVPC, n.name)
	cidr := n.spec.NetworkCIDR.String()
	var have ec2types.Vpc
	if f := keep(n, n.have.vpcs, n.name, anyOne); f != nil {
		have = f.is
		n.adopt(r, f.id, f.tags)
		if *have.CidrBlock != cidr {
			n.refusef("networkCIDR cannot change from %s to %s: a VPC keeps its first range; add to additionalNetworkCIDRs instead", *have.CidrBlock, cidr)
		}
	} else {
		createOnce(n, r, cidr, n.have.vpcs, n.listVPCs, func(ctx context.Context) (*string, error) {
			out, err := n.ec2.CreateVpc(ctx, &ec2.CreateVpcInput{CidrBlock: &cidr, TagSpecifications: tagged(ec2types.ResourceTypeVpc, r.tags)}, noRetry)
			if err != nil || out.Vpc == nil {
				return nil, err
			}
			return out.Vpc.VpcId, nil
		})
	}
	n.enableDNS(r)
	n.addRanges(r, have)
	if options.id == "" || aws.ToString(have.DhcpOptionsId) != options.id {
		r.correct(fmt.Sprintf("DHCP options %s -> %s", aws.ToString(have.DhcpOptionsId), options.label()), func(ctx context.Context) error {
			return errOf(n.newEC2.AssociateDhcpOptions(ctx, &ec2.AssociateDhcpOptionsInput{VpcId: &r.id, DhcpOptionsId: &options.id}))
		}, options)
	}
	n.vpc = n.commit(r)
	n.planGateway()
}

// refuseMove goes by the security groups, which every cluster has and which cannot leave their VPC.
func (n *network) refuseMove() {
	group := n.have.securityGroups.first(func(f *found[ec2types.SecurityGroup]) bool { return n.owns(f.tags) })
	if group != nil && (n.have.vpc == nil || n.have.vpc.id != *group.is.VpcId) {
		n.refusef("the cluster is in %s and cannot move to another VPC: restore networkID", *group.is.VpcId)
	}
}

func (n *network) borrowVPC() {
	n.vpc, n.gateway = &resource{id: n.spec.NetworkID}, &resource{}
	if f := borrow(n, n.have.vpcs, kindVPC, n.spec.NetworkID); f != nil && n.owns(f.tags) {
		n.refusef("networkID names %s, which is the cluster's own and goes when it is deleted: leave networkID out", f.id)
	}
	if f := n.have.gateways.first(attachedTo(n.vpc.id)); f != nil {
		f.kept, n.gateway.id = true, f.id
	}
}

func attachedTo(vpc string) func(*found[ec2types.InternetGateway]) bool {
	return func(f *found[ec2types.InternetGateway]) bool {
		return len(f.is.Attachments) > 0 && *f.is.Attachments[0].VpcId == vpc
	}
}

// enableDNS takes two calls, since each changes one attribute, and host names need the resolver.
func (n *network) enableDNS(vpc *resource) {
	on := &ec2types.AttributeBooleanValue{Value: new(true)}
	if !n.have.dnsSupport && vpc.Action != plan.Create { // A new VPC has it.
		vpc.correct("DNS support off -> on", func(ctx context.Context) error {
			return errOf(n.newEC2.ModifyVpcAttribute(ctx, &ec2.ModifyVpcAttributeInput{VpcId: &vpc.id, EnableDnsSupport: on}))
		})
	}
	if !n.have.dnsHostnames {
		vpc.correct("DNS host names off -> on", func(ctx context.Context) error {
			return errOf(n.newEC2.ModifyVpcAttribute(ctx, &ec2.ModifyVpcAttributeInput{VpcId: &vpc.id, EnableDnsHostnames: on}))
		})
	}
}

// rangesOf returns a VPC's address ranges, with the id of each one's association.
func rangesOf(vpc ec2types.Vpc) map[netip.Prefix]string {
	ranges := map[netip.Prefix]string{}
	for _, a := range vpc.CidrBlockAssociationSet {
		cidr, err := netip.ParsePrefix(*a.CidrBlock)
		if state := a.CidrBlockState; err == nil && (state == nil || state.State == "" || strings.HasPrefix(string(state.State), "associat")) {
			ranges[cidr] = *a.AssociationId
		}
	}
	return ranges
}

func (n *network) addRanges(vpc *resource, have ec2types.Vpc) {
	for _, cidr := range n.spec.AdditionalNetworkCIDRs {
		if rangesOf(have)[cidr] != "" {
			continue
		}
		vpc.change("+ "+cidr.String(), func(ctx context.Context) error {
			_, refusal := n.newEC2.AssociateVpcCidrBlock(ctx, &ec2.AssociateVpcCidrBlockInput{VpcId: &vpc.id, CidrBlock: new(cidr.String())})
			// A conflict may be with our own attempt whose reply was lost, so the listing has the last word.
			if refusal != nil && !hasCode(refusal, "CidrConflict", "InvalidVpc.Range") {
				return refusal
			}
			associated := func() (bool, error) {
				l, err := n.listVPCs(ctx, where("vpc-id", vpc.id))
				return len(l) > 0 && usable(l[0].is, cidr), err
			}
			if err := n.await(ctx, cidr.String()+" to join "+vpc.id, consistencyLimit/4, associated); err != nil {
				return errors.Join(refusal, err)
			}
			return nil
		})
	}
}

// usable reports whether subnets can be made in one of a VPC's ranges.
func usable(vpc ec2types.Vpc, cidr netip.Prefix) bool {
	return slices.ContainsFunc(vpc.CidrBlockAssociationSet, func(a ec2types.VpcCidrBlockAssociation) bool {
		return *a.CidrBlock == cidr.String() && a.CidrBlockState != nil && a.CidrBlockState.State == ec2types.VpcCidrBlockStateCodeAssociated
	})
}

// removeRanges takes from the cluster's own VPC the ranges that the manifest does not list.
func (n *network) removeRanges(after []*plan.Step) {
	vpc := n.have.vpc
	if vpc == nil || !vpc.kept || !n.owns(vpc.tags) {
		return
	}
	ranges := rangesOf(vpc.is)
	for _, cidr := range slices.SortedFunc(maps.Keys(ranges), netip.Prefix.Compare) {
		if cidr != n.spec.NetworkCIDR && !slices.Contains(n.spec.AdditionalNetworkCIDRs, cidr) {
			n.add(plan.Change{Action: plan.Delete, Kind: "VPC range", Name: cidr.String()}, func(ctx context.Context) error {
				_, err := n.ec2.DisassociateVpcCidrBlock(ctx, &ec2.DisassociateVpcCidrBlockInput{AssociationId: new(ranges[cidr])})
				return ignoreGone(err)
			}, after...)
		}
	}
}

// planDHCPOptions compares no values, because a set of options cannot be changed.
func (n *network) planDHCPOptions() *resource {
	r := n.resource(kindDHCP, n.name)
	if f := keep(n, n.have.dhcpOptions, n.name, func(f *found[ec2types.DhcpOptions]) bool {
		return n.have.vpc != nil && aws.ToString(n.have.vpc.is.DhcpOptionsId) == f.id
	}, anyOne); f != nil {
		n.adopt(r, f.id, f.tags)
		return n.commit(r)
	}
	domain := n.region + ".compute.internal"
	if n.region == "us-east-1" {
		domain = "ec2.internal"
	}
	createOnce(n, r, domain, n.have.dhcpOptions, n.listDHCPOptions, func(ctx context.Context) (*string, error) {
		out, err := n.ec2.CreateDhcpOptions(ctx, &ec2.CreateDhcpOptionsInput{
			TagSpecifications: tagged(ec2types.ResourceTypeDhcpOptions, r.tags),
			DhcpConfigurations: []ec2types.NewDhcpConfiguration{
				{Key: new("domain-name"), Values: []string{domain}},
				{Key: new("domain-name-servers"), Values: []string{"AmazonProvidedDNS"}},
			},
		}, noRetry)
		if err != nil || out.DhcpOptions == nil {
			return nil, err
		}
		return out.DhcpOptions.DhcpOptionsId, nil
	})
	return n.commit(r)
}

func (n *network) planGateway() {
	r := n.resource(kindGateway, n.name)
	f := keep(n, n.have.gateways, n.name, attachedTo(n.vpc.id), anyOne)
	if f != nil {
		n.adopt(r, f.id, f.tags)
	} else {
		createOnce(n, r, "", n.have.gateways, n.listGateways, func(ctx context.Context) (*string, error) {
			out, err := n.ec2.CreateInternetGateway(ctx,
				&ec2.CreateInternetGatewayInput{TagSpecifications: tagged(ec2types.ResourceTypeInternetGateway, r.tags)}, noRetry)
			if err != nil || out.InternetGateway == nil {
				return nil, err
			}
			return out.InternetGateway.InternetGatewayId, nil
		})
	}
	if f == nil || !attachedTo(n.vpc.id)(f) {
		r.correct("detached -> attached to "+n.vpc.label(), func(ctx context.Context) error {
			_, err := n.newEC2.AttachInternetGateway(ctx, &ec2.AttachInternetGatewayInput{InternetGatewayId: &r.id, VpcId: &n.vpc.id})
			if hasCode(err, "Resource.AlreadyAssociated") { // By our own attempt whose reply was lost, or to another VPC?
				if l, _ := n.listGateways(ctx, where("attachment.vpc-id", n.vpc.id)); l.byID(r.id) != nil {
					return nil
				}
			}
			return err
		}, n.vpc)
	}
	n.gateway = n.commit(r)
}
