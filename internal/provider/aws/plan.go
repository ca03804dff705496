package aws

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"

	"github.com/prusik-k8s/prusik/internal/ahead"
	"github.com/prusik-k8s/prusik/internal/manifest"
	"github.com/prusik-k8s/prusik/internal/plan"
	"github.com/prusik-k8s/prusik/internal/provider/aws/tags"
)

// Plan implements provider.Infrastructure.
func (p *Provider) Plan(ctx context.Context, set *manifest.Set, prune bool) (*plan.Plan, error) {
	p.planned.Store(set)
	p.forgetNetwork()
	p.hostedZones.forget()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	groups := ahead.Start(func() ([]scalingGroup, error) { return p.groupsOf(ctx, set) })
	compute := ahead.Start(func() (additions, error) { return p.planCompute(ctx, set, prune) })
	n, err := p.newNetwork(ctx, set, prune)
	if err == nil {
		err = p.surveyBalancerSettings(ctx, n.have)
	}
	if err != nil {
		return nil, err
	}
	n.converge()
	if err := errors.Join(n.refusals...); err != nil {
		return nil, err
	}
	if _, err := p.placed.get(func() (placement, error) { return n.placement(ctx) }); err != nil {
		return nil, err
	}
	added := n.steps
	access, accessErr := compute()
	existing, err := groups()
	if err := cmp.Or(accessErr, err); err != nil {
		return nil, err
	}
	drift, err := p.planGroups(ctx, set, existing, prune, added)
	if err != nil {
		return nil, err
	}
	access(n.plan)
	drift(n.plan)
	if prune {
		n.removeRest(added)
	}
	return n.plan, nil
}

// network compares a survey with a manifest. It makes no call itself, but adds steps that do to a plan.
type network struct {
	*Provider
	set   *manifest.Set
	spec  *manifest.ClusterSpec
	have  *survey
	prune bool

	plan     *plan.Plan
	steps    []*plan.Step
	refusals []error

	// These clients also retry while AWS does not know a resource that was just made.
	newEC2 *ec2.Client
	newELB *elb.Client

	// What the manifest needs, whether it exists or not.
	vpc, gateway *resource
	// subnets is keyed by the manifest's names, and securityGroups by the first label of theirs.
	subnets, securityGroups map[string]*resource
	targetGroups            map[manifest.Role][]*resource
	api, bastion            *front
	zone                    *zone

	// serviceGroups were made for Services. The nodes' group has rules that name them, so they go together with it.
	serviceGroups listing[ec2types.SecurityGroup]
}

func (p *Provider) newNetwork(ctx context.Context, set *manifest.Set, prune bool) (*network, error) {
	have, err := p.surveyNetwork(ctx, set)
	if err != nil {
		return nil, err
	}
	return p.networkOf(set, have, prune), nil
}

func (p *Provider) networkOf(set *manifest.Set, have *survey, prune bool) *network {
	return &network{
		Provider: p, set: set, spec: &set.Cluster.Spec, have: have, prune: prune, plan: new(plan.Plan),
		subnets: map[string]*resource{}, securityGroups: map[string]*resource{}, targetGroups: map[manifest.Role][]*resource{},
		newEC2: ec2.New(p.ec2.Options(), func(o *ec2.Options) { o.Retryer = retry.AddWithErrorCodes(o.Retryer, notYetKnown...) }),
		newELB: elb.New(p.elb.Options(), func(o *elb.Options) { o.Retryer = retry.AddWithErrorCodes(o.Retryer, notYetKnown...) }),
	}
}

// notYetKnown is how EC2 and Elastic Load Balancing refuse a call that names something which is seconds old.
var notYetKnown = []string{
	"InvalidVpcID.NotFound", "InvalidDhcpOptionID.NotFound", "InvalidDhcpOptionsID.NotFound", "InvalidInternetGatewayID.NotFound",
	"InvalidGatewayID.NotFound", "InvalidSubnetID.NotFound", "InvalidAllocationID.NotFound", "InvalidNatGatewayID.NotFound",
	"InvalidRouteTableID.NotFound", "InvalidGroup.NotFound",
	"SubnetNotFound", "InvalidSubnet", "InvalidSecurityGroup", "LoadBalancerNotFound", "TargetGroupNotFound",
}

// converge adds the steps that make and correct what the manifest needs.
func (n *network) converge() {
	n.planVPC()
	n.planSubnets()
	n.planRouting()
	n.planSecurityGroups()
	n.planAPIBalancer()
	n.planBastionBalancer()
	n.planRecords()
}

// add adds a step that changes the network.
func (n *network) add(change plan.Change, apply func(context.Context) error, needs ...*plan.Step) *plan.Step {
	step := n.plan.Add(change, func(ctx context.Context) error {
		defer n.forgetNetwork()
		return apply(ctx)
	}, needs...)
	n.steps = append(n.steps, step)
	return step
}

// refusef records why the manifest cannot be applied. Planning goes on, so that every reason is given at once.
func (n *network) refusef(format string, args ...any) {
	n.refusals = append(n.refusals, fmt.Errorf(format, args...))
}

// claims reports whether tags say that a resource is part of a cluster of this name.
func (p *Provider) claims(have map[string]string) bool {
	return have[tags.Cluster] == p.name || have[p.clusterTag()] == "owned"
}

// keep returns the cluster's resource that has the first of some qualities which any has, or nil.
// It refuses a namesake that the cluster does not own.
func keep[T any](n *network, l listing[T], name string, qualities ...func(*found[T]) bool) *found[T] {
	if f := l.first(func(f *found[T]) bool { return f.name == name && n.claims(f.tags) && !n.owns(f.tags) && !f.kept }); f != nil {
		n.refusals = append(n.refusals, n.foreign(f.kind, name+" ("+f.id+")"))
	}
	for _, has := range qualities {
		if f := l.first(func(f *found[T]) bool { return n.owns(f.tags) && !f.kept && has(f) }); f != nil {
			f.kept = true
			return f
		}
	}
	return nil
}

func named[T any](name string) func(*found[T]) bool {
	return func(f *found[T]) bool { return f.name == name }
}

func anyOne[T any](*found[T]) bool { return true }

// borrow returns a resource that the manifest names by id. If there is none, it refuses and returns nil.
func borrow[T any](n *network, l listing[T], kind, id string) *found[T] {
	f := l.byID(id)
	if f == nil {
		n.refusef("the manifest names %s %s, which does not exist in %s", kind, id, n.region)
		return nil
	}
	f.kept = true
	return f
}
