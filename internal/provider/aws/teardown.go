package aws

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/prusik-k8s/prusik/internal/ahead"
	"github.com/prusik-k8s/prusik/internal/plan"
)

// releaseLimit is how long to wait for a resource to fall out of use. The network interfaces of a
// load balancer outlive it by some minutes.
const releaseLimit = 10 * time.Minute

// PlanDestroy implements provider.Infrastructure. It prunes against a manifest that needs nothing.
func (p *Provider) PlanDestroy(ctx context.Context) (*plan.Plan, error) {
	p.hostedZones.forget()
	removal := new(plan.Plan)
	compute := ahead.Start(func() ([]*plan.Step, error) { return p.planComputeDestroy(ctx, removal) })
	n, err := p.newNetwork(ctx, p.Set, true)
	instancesGone, computeErr := compute()
	if err := cmp.Or(err, computeErr); err != nil {
		return nil, err
	}
	n.plan = removal
	cleared, err := n.removeLeftovers(ctx, instancesGone)
	if err != nil {
		return nil, err
	}
	n.removeRest(append(cleared, instancesGone...))
	return n.plan, nil
}

// removeRest removes what the cluster owns and the manifest does not need, each thing after those that use it.
func (n *network) removeRest(after []*plan.Step) {
	have := n.have
	records := n.removeRecords(after)
	balancers := n.removeBalancers(unkept(n, have.balancers), unkept(n, have.targetGroups), slices.Concat(after, n.removeListeners(after)))
	unused := slices.Concat(after, balancers)
	groups := n.removeSecurityGroups(unkept(n, have.securityGroups).with(n.serviceGroups), unused)
	n.removeLentTags(after)

	unused = append(unused, removeEach(n, unkept(n, have.nats), after, n.deleteNAT)...)
	addresses := removeEach(n, unkept(n, have.addresses), unused, n.releaseAddress)
	subnets := removeEach(n, unkept(n, have.subnets), unused, func(ctx context.Context, f *found[ec2types.Subnet]) error {
		return errOf(n.ec2.DeleteSubnet(ctx, &ec2.DeleteSubnetInput{SubnetId: &f.id}))
	})
	empty := slices.Concat(unused, subnets)
	tables := removeEach(n, unkept(n, have.routeTables), empty, n.deleteRouteTable)
	gateways := removeEach(n, unkept(n, have.gateways), slices.Concat(empty, addresses), n.deleteGateway)
	n.removeRanges(empty)
	vpcs := removeEach(n, unkept(n, have.vpcs), slices.Concat(empty, records, groups, tables, gateways), func(ctx context.Context, f *found[ec2types.Vpc]) error {
		return errOf(n.ec2.DeleteVpc(ctx, &ec2.DeleteVpcInput{VpcId: &f.id}))
	})
	removeEach(n, unkept(n, have.dhcpOptions), slices.Concat(after, vpcs), func(ctx context.Context, f *found[ec2types.DhcpOptions]) error {
		return errOf(n.ec2.DeleteDhcpOptions(ctx, &ec2.DeleteDhcpOptionsInput{DhcpOptionsId: &f.id}))
	})
}

func unkept[T any](n *network, l listing[T]) listing[T] {
	return slices.DeleteFunc(slices.Clone(l), func(f *found[T]) bool { return f.kept || !n.owns(f.tags) })
}

// removeEach adds a step for each resource, which waits while AWS says that the resource is in use.
func removeEach[T any](n *network, doomed listing[T], after []*plan.Step, remove func(context.Context, *found[T]) error) []*plan.Step {
	var steps []*plan.Step
	for _, f := range slices.SortedFunc(slices.Values(doomed), func(a, b *found[T]) int { return cmp.Compare(a.name, b.name) }) {
		change := plan.Change{Action: plan.Delete, Kind: f.kind, Name: cmp.Or(f.name, f.id)}
		if f.id != change.Name && !strings.HasPrefix(f.id, "arn:") {
			change.Details = []string{f.id}
		}
		steps = append(steps, n.add(change, func(ctx context.Context) error {
			n.made.at(f.kind).Delete(f.id)
			refusals := 0
			return repeat(ctx, releaseLimit, func() error { return ignoreGone(remove(ctx, f)) }, func(err error) bool {
				inUse := hasCode(err, "DependencyViolation", "ResourceInUse", "InvalidIPAddress.InUse")
				if refusals++; inUse && refusals == patience {
					n.Say(fmt.Sprintf("Waiting for %s %s to fall out of use: %v", f.kind, change.Name, err))
				}
				return inUse
			})
		}, after...))
	}
	return steps
}

// ignoreGone drops a refusal which says that there is nothing to remove. Every service ends those codes alike.
func ignoreGone(err error) error {
	if strings.HasSuffix(errorCode(err), "NotFound") {
		return nil
	}
	return err
}

func (n *network) removeListeners(after []*plan.Step) []*plan.Step {
	var doomed listing[elbtypes.Listener]
	for _, f := range n.have.balancers {
		if f.kept { // The others' go with them.
			doomed = append(doomed, slices.DeleteFunc(slices.Clone(f.is.listeners), func(l *found[elbtypes.Listener]) bool { return l.kept })...)
		}
	}
	return removeEach(n, doomed, after, func(ctx context.Context, f *found[elbtypes.Listener]) error {
		return errOf(n.elb.DeleteListener(ctx, &elb.DeleteListenerInput{ListenerArn: &f.id}))
	})
}

func (n *network) removeBalancers(balancers listing[balancer], groups listing[targetGroup], after []*plan.Step) []*plan.Step {
	steps := removeEach(n, balancers, after, func(ctx context.Context, f *found[balancer]) error {
		return errOf(n.elb.DeleteLoadBalancer(ctx, &elb.DeleteLoadBalancerInput{LoadBalancerArn: &f.id}))
	})
	return append(steps, removeEach(n, groups, slices.Concat(after, steps), func(ctx context.Context, f *found[targetGroup]) error {
		return errOf(n.elb.DeleteTargetGroup(ctx, &elb.DeleteTargetGroupInput{TargetGroupArn: &f.id}))
	})...)
}

func (n *network) deleteNAT(ctx context.Context, f *found[ec2types.NatGateway]) error {
	if _, err := n.ec2.DeleteNatGateway(ctx, &ec2.DeleteNatGatewayInput{NatGatewayId: &f.id}); err != nil {
		return err
	}
	return n.awaitNAT(ctx, f.id, ec2types.NatGatewayStateDeleted)
}

// releaseAddress waits out AuthFailure, which is EC2's answer for a while after the address's NAT gateway has gone.
func (n *network) releaseAddress(ctx context.Context, f *found[ec2types.Address]) error {
	return eventually(ctx, func() error {
		return errOf(n.ec2.ReleaseAddress(ctx, &ec2.ReleaseAddressInput{AllocationId: &f.id}))
	}, "AuthFailure")
}

// deleteRouteTable ends the associations that the survey saw. One that has moved to another table since has a new id.
func (n *network) deleteRouteTable(ctx context.Context, f *found[ec2types.RouteTable]) error {
	for _, a := range f.is.Associations {
		_, err := n.ec2.DisassociateRouteTable(ctx, &ec2.DisassociateRouteTableInput{AssociationId: a.RouteTableAssociationId})
		if ignoreGone(err) != nil {
			return err
		}
	}
	return errOf(n.ec2.DeleteRouteTable(ctx, &ec2.DeleteRouteTableInput{RouteTableId: &f.id}))
}

func (n *network) deleteGateway(ctx context.Context, f *found[ec2types.InternetGateway]) error {
	for _, a := range f.is.Attachments {
		_, err := n.ec2.DetachInternetGateway(ctx, &ec2.DetachInternetGatewayInput{InternetGatewayId: &f.id, VpcId: a.VpcId})
		if ignore(err, "Gateway.NotAttached") != nil {
			return err
		}
	}
	return errOf(n.ec2.DeleteInternetGateway(ctx, &ec2.DeleteInternetGatewayInput{InternetGatewayId: &f.id}))
}
