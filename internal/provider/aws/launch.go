package aws

import (
	"context"
	"errors"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/prusik-k8s/prusik/internal/fleet"
	"github.com/prusik-k8s/prusik/internal/provider/aws/tags"
	"github.com/prusik-k8s/prusik/internal/revision"
)

// Launch implements provider.Provider. The client token covers the time until the instance is listed,
// and the look-up by tag the time after.
func (p *Provider) Launch(ctx context.Context, l fleet.Launch) error {
	if l.Token == "" {
		return errors.New("a launch needs a token")
	}
	if earlier, err := p.instances(ctx, where("tag:"+tags.Token, l.Token)); err != nil || len(earlier) > 0 {
		return err
	}
	from, err := p.pinTo(ctx, l.Group, l.Revision)
	if err != nil {
		return err
	}
	run, err := p.runInput(ctx, l, from)
	if err != nil {
		return err
	}
	if l.NewVolume {
		if err := p.createVolume(ctx, l.Volume, l.Subnet, []string{l.Group}); err != nil {
			return err
		}
	}
	if from.node.Machine.EC2.Mix != nil {
		defer p.lockGroup(l.Group)() // The choice of market counts the launches before it.
		if run.InstanceMarketOptions, err = p.market(ctx, from.node); err != nil {
			return err
		}
	}
	err = onceUsable(ctx, func() error {
		return errOf(p.ec2.RunInstances(ctx, run))
	})
	// Both say that the token has launched an instance.
	if ignore(err, "IdempotentParameterMismatch", "IdempotentInstanceTerminated") != nil {
		return fmt.Errorf("launching an instance of %s in subnet %s: %w", l.Group, l.Subnet, err)
	}
	return nil
}

// runInput repeats the template's network interface and tags in full, because what a request says replaces them.
func (p *Provider) runInput(ctx context.Context, l fleet.Launch, from pin) (*ec2.RunInstancesInput, error) {
	subnet, err := p.placedIn(ctx, l.Subnet)
	if err != nil {
		return nil, err
	}
	place, err := p.placement(ctx)
	if err != nil {
		return nil, err
	}
	groups, err := securityGroupsOf(from.node, place)
	all := p.instanceTags(from.node)
	all[tags.Outside], all[tags.Token] = "true", l.Token
	if l.Volume != "" {
		all[tags.Assigned] = l.Volume
	}
	return &ec2.RunInstancesInput{
		MinCount: new(int32(1)), MaxCount: new(int32(1)), ClientToken: new(digest(p.UID, l.Token)),
		LaunchTemplate: &ec2types.LaunchTemplateSpecification{LaunchTemplateId: &from.template, Version: &from.number},
		NetworkInterfaces: []ec2types.InstanceNetworkInterfaceSpecification{{
			DeviceIndex: new(int32(0)), SubnetId: &subnet.id, Groups: groups,
			AssociatePublicIpAddress: &from.node.Machine.EC2.PublicIP, DeleteOnTermination: new(true),
		}},
		TagSpecifications: append(tagged(ec2types.ResourceTypeInstance, all), tagged(ec2types.ResourceTypeVolume, p.groupTags(from.node))...),
	}, err
}

// market chooses Spot, or nil for On-Demand, so that a roll leaves a mixed group with the shares of its policy.
func (p *Provider) market(ctx context.Context, node revision.Node) (*ec2types.InstanceMarketOptionsRequest, error) {
	peers, err := p.instances(ctx, where("tag:"+tags.Revision, node.ID()), where("instance-state-name", "pending", "running"))
	if err != nil {
		return nil, err
	}
	onDemand := 0
	for _, peer := range peers {
		if peer.InstanceLifecycle != ec2types.InstanceLifecycleTypeSpot {
			onDemand++
		}
	}
	e := node.Machine.EC2
	if onDemand < e.Mix.OnDemand(len(peers)+1) {
		return nil, nil
	}
	return &ec2types.InstanceMarketOptionsRequest{MarketType: ec2types.MarketTypeSpot, SpotOptions: &ec2types.SpotMarketOptions{MaxPrice: optional(e.MaxPrice)}}, nil
}
