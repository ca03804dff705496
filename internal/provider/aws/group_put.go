package aws

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	astypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/prusik-k8s/prusik/internal/ahead"
	"github.com/prusik-k8s/prusik/internal/fleet"
	"github.com/prusik-k8s/prusik/internal/provider/aws/tags"
	"github.com/prusik-k8s/prusik/internal/revision"
)

// PutGroup implements provider.Provider.
func (p *Provider) PutGroup(ctx context.Context, want fleet.Group) error {
	if len(want.Subnets) == 0 || want.Min > want.Max {
		return fmt.Errorf("group %s needs a subnet, and a minimum size that is not above its maximum", want.Name)
	}
	defer p.lockGroup(want.Name)()
	settled := ahead.Start(func() (scalingGroup, error) { return p.settledGroup(ctx, want.Name) })
	placed := ahead.Start(func() ([]string, error) { return p.subnetIDs(ctx, want.Subnets) })
	pinning, pinErr := p.pinTo(ctx, want.Name, want.Revision)
	subnets, subnetErr := placed()
	g, err := settled()
	if err := cmp.Or(pinErr, subnetErr); err != nil {
		return err
	}
	lowest, highest := int32(want.Min), int32(want.Max)
	if errors.Is(err, errNoGroup) {
		g, err = p.createGroup(ctx, pinning, subnets, highest)
	}
	if err != nil {
		return err
	}
	if members := int(g.members()); members > want.Max {
		return fmt.Errorf("group %s has %d instances, which is more than %d", want.Name, members, want.Max)
	}
	// First, because AWS refuses an onDemandBase above the maximum.
	widened := bounds{g.min, max(g.max, highest), g.size}
	if err := p.resize(ctx, g, widened); err != nil {
		return err
	}
	g.bounds = widened
	if err := p.configure(ctx, g, pinning, subnets); err != nil {
		return err
	}
	// Last, so that a new group launches nothing before it is complete.
	return p.resize(ctx, g, bounds{lowest, highest, min(max(g.size, lowest), highest)})
}

// Pin implements provider.Provider.
func (p *Provider) Pin(ctx context.Context, group, revision string) error {
	defer p.lockGroup(group)()
	g, err := p.settledGroup(ctx, group)
	if err != nil {
		return err
	}
	pinning, err := p.pinTo(ctx, group, revision)
	if err != nil {
		return err
	}
	return p.configure(ctx, g, pinning, g.subnets())
}

// pin is a node revision, and the template version that launches it.
type pin struct {
	templateVersion
	node revision.Node
}

// pinnedTag repeats on a group what its template version's description says, which saves List a call for each group.
const pinnedTag = "prusik.io/pinned"

func (v templateVersion) String() string { return v.template + " " + v.number + " " + v.revision }

func (p *Provider) pinTo(ctx context.Context, group, id string) (pin, error) {
	node, err := p.node(ctx, id)
	if err != nil {
		return pin{}, err
	}
	if node.Group != group {
		return pin{}, fmt.Errorf("revision %s is one of group %s, not of %s", id, node.Group, group)
	}
	version, err := p.versionFor(ctx, node)
	return pin{version, node}, err
}

// source returns what a group launches from. One of the two is nil.
func (to pin) source() (*astypes.LaunchTemplateSpecification, *astypes.MixedInstancesPolicy) {
	template := &astypes.LaunchTemplateSpecification{LaunchTemplateId: &to.template, Version: &to.number}
	e := to.node.Machine.EC2
	if e.Mix == nil {
		return template, nil
	}
	policy := &astypes.MixedInstancesPolicy{
		LaunchTemplate: &astypes.LaunchTemplate{LaunchTemplateSpecification: template},
		InstancesDistribution: &astypes.InstancesDistribution{
			OnDemandBaseCapacity: new(int32(e.Mix.OnDemandBase)), OnDemandPercentageAboveBaseCapacity: new(int32(e.Mix.OnDemandAboveBase)),
			// These are AWS's defaults. Left out, a strategy would stay as an earlier revision had it.
			OnDemandAllocationStrategy: new(cmp.Or(e.Mix.OnDemandStrategy, "prioritized")), SpotAllocationStrategy: new(cmp.Or(e.Mix.SpotStrategy, "lowest-price")),
			SpotInstancePools: optional(int32(e.Mix.SpotPools)), SpotMaxPrice: &e.MaxPrice, // An empty price removes the cap.
		},
	}
	for _, name := range e.Mix.Types {
		policy.LaunchTemplate.Overrides = append(policy.LaunchTemplate.Overrides, astypes.LaunchTemplateOverrides{InstanceType: &name})
	}
	return nil, policy
}

// launches returns the template and the version that a group is set to.
func (g scalingGroup) launches() (template, number string) {
	spec := g.LaunchTemplate
	if policy := g.MixedInstancesPolicy; policy != nil && policy.LaunchTemplate != nil {
		spec = policy.LaunchTemplate.LaunchTemplateSpecification
	}
	if spec == nil {
		return "", ""
	}
	return aws.ToString(spec.LaunchTemplateId), aws.ToString(spec.Version)
}

// follows reports whether a group is set to all that a pin says.
func (g scalingGroup) follows(to pin) bool {
	template, number := g.launches()
	return template == to.template && number == to.number && g.mixes(to.node.Machine.EC2)
}

func (g scalingGroup) mixes(e *revision.EC2) bool {
	policy := g.MixedInstancesPolicy
	if policy == nil || policy.LaunchTemplate == nil || policy.InstancesDistribution == nil || e.Mix == nil {
		return policy == nil && e.Mix == nil
	}
	shares := policy.InstancesDistribution
	sameType := func(o astypes.LaunchTemplateOverrides, name string) bool { return aws.ToString(o.InstanceType) == name }
	return slices.EqualFunc(policy.LaunchTemplate.Overrides, e.Mix.Types, sameType) &&
		int(aws.ToInt32(shares.OnDemandBaseCapacity)) == e.Mix.OnDemandBase &&
		int(aws.ToInt32(shares.OnDemandPercentageAboveBaseCapacity)) == e.Mix.OnDemandAboveBase
}

// pinned returns the node revision that a group launches, or "" if someone has set it to anything else, such as $Latest.
func (p *Provider) pinned(ctx context.Context, g scalingGroup) (string, error) {
	template, number := g.launches()
	if template == "" || number == "" || strings.HasPrefix(number, "$") {
		return "", nil
	}
	if id, ok := strings.CutPrefix(g.tags[pinnedTag], template+" "+number+" "); ok {
		return id, nil
	}
	return p.revisionOf(ctx, template, number)
}

func (g scalingGroup) subnets() []string {
	return slices.Sorted(strings.FieldsFuncSeq(aws.ToString(g.VPCZoneIdentifier), func(r rune) bool { return r == ',' || r == ' ' }))
}

func (p *Provider) subnetIDs(ctx context.Context, names []string) ([]string, error) {
	var ids []string
	for _, name := range names {
		subnet, err := p.placedIn(ctx, name)
		if err != nil {
			return nil, err
		}
		ids = append(ids, subnet.id)
	}
	slices.Sort(ids)
	return ids, nil
}

func (p *Provider) placedIn(ctx context.Context, name string) (placedSubnet, error) {
	subnets, err := p.ownSubnets(ctx)
	subnet, ok := subnets[name]
	if err == nil && !ok {
		err = fmt.Errorf("the cluster has no subnet %s", name)
	}
	return subnet, err
}

// createGroup makes an empty group.
func (p *Provider) createGroup(ctx context.Context, to pin, subnets []string, highest int32) (g scalingGroup, err error) {
	place, err := p.placement(ctx)
	if err != nil {
		return g, err
	}
	create := &autoscaling.CreateAutoScalingGroupInput{
		AutoScalingGroupName: new(p.groupName(to.node.Group, roleOf(to.node))), VPCZoneIdentifier: new(strings.Join(subnets, ",")),
		MinSize: new(int32(0)), MaxSize: &highest, DesiredCapacity: new(int32(0)),
		HealthCheckType: new(healthCheck), HealthCheckGracePeriod: new(int32(healthGrace)), TargetGroupARNs: place.targetGroups[roleOf(to.node)],
	}
	create.LaunchTemplate, create.MixedInstancesPolicy = to.source()
	all, identity := p.groupTags(to.node), p.identityTags(to.node)
	all[pinnedTag] = to.String()
	for _, key := range slices.Sorted(maps.Keys(all)) {
		create.Tags = append(create.Tags, astypes.Tag{Key: &key, Value: new(all[key]), PropagateAtLaunch: new(identity[key] != "")})
	}
	err = onceUsable(ctx, func() error {
		return errOf(p.scaling.CreateAutoScalingGroup(ctx, create))
	})
	if ignore(err, "AlreadyExists") != nil {
		return g, fmt.Errorf("creating %s %s: %w", kindGroup, *create.AutoScalingGroupName, err)
	}
	err = repeat(ctx, consistencyLimit, func() (err error) {
		g, err = p.group(ctx, to.node.Group)
		return err
	}, func(err error) bool { return errors.Is(err, errNoGroup) })
	return g, err
}

// configure sets all of a group but its bounds.
func (p *Provider) configure(ctx context.Context, g scalingGroup, to pin, subnets []string) error {
	if g.name() != p.groupName(to.node.Group, roleOf(to.node)) {
		return fmt.Errorf("instance group %s cannot change its role: delete it and create another", to.node.Group)
	}
	if !g.follows(to) || !slices.Equal(g.subnets(), subnets) {
		update := &autoscaling.UpdateAutoScalingGroupInput{AutoScalingGroupName: g.AutoScalingGroupName, VPCZoneIdentifier: new(strings.Join(subnets, ","))}
		update.LaunchTemplate, update.MixedInstancesPolicy = to.source()
		err := onceUsable(ctx, func() error {
			return errOf(p.scaling.UpdateAutoScalingGroup(ctx, update))
		})
		if err != nil {
			return fmt.Errorf("pinning %s to revision %s: %w", g.name(), to.revision, err)
		}
	}
	drift, err := p.groupDrift(ctx, p.Set, g, to.node, false)
	if err == nil {
		err = drift.mend(ctx)
	}
	if err != nil || g.tags[pinnedTag] == to.String() {
		return err
	}
	return p.tagGroup(ctx, g.tag(pinnedTag, to.String(), false))
}

// onceUsable repeats a call that launches, or tries out a launch, while AWS does not know a new instance profile,
// template version, key pair or security group. For a profile that takes seconds, and only the message tells.
func onceUsable(ctx context.Context, call func() error) error {
	return repeat(ctx, time.Minute, call, func(err error) bool {
		text := strings.ToLower(err.Error())
		return hasCode(err, noTemplate...) || hasCode(err, "InvalidKeyPair.NotFound", "InvalidGroup.NotFound") ||
			hasCode(err, "InvalidParameterValue", "ValidationError") && (strings.Contains(text, "instance profile") || strings.Contains(text, "does not exist"))
	})
}

// DeleteGroup implements provider.Provider.
func (p *Provider) DeleteGroup(ctx context.Context, name string) error {
	defer p.lockGroup(name)()
	g, err := p.settledGroup(ctx, name)
	switch {
	case errors.Is(err, errNoGroup):
	case err != nil:
		return err
	case g.members() > 0:
		return fmt.Errorf("group %s still has %d instances", name, g.members())
	default:
		if err := p.deleteGroup(ctx, g); err != nil {
			return err
		}
	}
	templates, err := p.templates(ctx, p.mine(where("tag:"+tags.Group, name))...)
	for _, template := range templates {
		err = errors.Join(err, p.deleteTemplate(ctx, template))
	}
	return err
}

// deleteGroup terminates a group's members too, and waits until the group has gone.
func (p *Provider) deleteGroup(ctx context.Context, g scalingGroup) error {
	return repeat(ctx, p.Pace().Timeout, func() (err error) {
		if !g.deleting() {
			_, err = p.scaling.DeleteAutoScalingGroup(ctx, &autoscaling.DeleteAutoScalingGroupInput{AutoScalingGroupName: g.AutoScalingGroupName, ForceDelete: new(true)})
		}
		if hasCode(err, "ValidationError") && strings.Contains(err.Error(), "not found") {
			return nil
		}
		if ignore(err, "ScalingActivityInProgress", "ResourceInUse") != nil {
			return fmt.Errorf("deleting %s: %w", g.name(), err)
		}
		if g, err = p.group(ctx, g.instanceGroup()); errors.Is(err, errNoGroup) {
			return nil
		}
		return cmp.Or(err, errStillThere)
	}, stillThere)
}

var errStillThere = errors.New("it has not gone yet")

func stillThere(err error) bool { return errors.Is(err, errStillThere) }
