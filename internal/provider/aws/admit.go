package aws

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	astypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/prusik-k8s/prusik/internal/provider/aws/tags"
)

// AWS cannot exchange two instances of a group in one call. Attaching one raises the group's size and detaching one
// lowers it, each within its bounds. So an admission is written on the group first, and then taken step by step:
//
//	make room, attach the newcomer, detach the old one and tag it Outside,
//	restore the bounds, erase the record, remove the newcomer's Outside tag.
//
// The size always equals what the group is to have at that moment, so it launches and terminates nothing.
// A group has one record at most, and whatever changes the group next concludes it.

const (
	admissionTag    = "prusik.io/admitting"
	admissionFormat = "%s for %s from min %d max %d size %d"
	// freePlace stands in a record for the old instance when there is none.
	freePlace = "nobody"
)

// admission is an exchange under way, and the group's bounds before it.
type admission struct {
	newcomer, old string
	bounds
}

func (a admission) String() string {
	return fmt.Sprintf(admissionFormat, a.newcomer, a.old, a.min, a.max, a.size)
}

func (g scalingGroup) admission() (a admission, underWay bool) {
	_, err := fmt.Sscanf(g.tags[admissionTag], admissionFormat, &a.newcomer, &a.old, &a.min, &a.max, &a.size)
	return a, err == nil
}

// Admit implements provider.Provider.
func (p *Provider) Admit(ctx context.Context, instance, old string) error {
	newcomer, err := p.instance(ctx, instance)
	switch {
	case err != nil:
		return err
	case stateOf(newcomer) != ec2types.InstanceStateNameRunning && stateOf(newcomer) != ec2types.InstanceStateNamePending:
		return fmt.Errorf("instance %s is not running", instance)
	case tags.Value(newcomer.Tags, tags.Outside) == "":
		return nil
	}
	name := tags.Value(newcomer.Tags, tags.Group)
	defer p.lockGroup(name)()
	g, err := p.group(ctx, name)
	if err != nil {
		return err
	}
	if a, ok := g.admission(); ok && a.newcomer == instance && a.placeGivenUp(g) {
		return p.exchange(ctx, g, a) // To settle would give the place back, and the group would fill it.
	}
	if g, err = p.settle(ctx, g); err != nil {
		return err
	}
	if g.has(instance) {
		return p.enrol(ctx, g, instance)
	}
	a, err := g.propose(instance, old)
	if err == nil {
		err = p.tagGroup(ctx, g.tag(admissionTag, a.String(), false))
	}
	if err == nil {
		err = p.resize(ctx, g, a.room())
	}
	if err != nil {
		return err
	}
	return p.exchange(ctx, g, a)
}

// propose returns an admission that can be carried out.
func (g scalingGroup) propose(newcomer, old string) (admission, error) {
	switch state := g.state(newcomer); {
	case state != "" && state != astypes.LifecycleStateDetached:
		return admission{}, fmt.Errorf("instance %s is still leaving group %s (%s)", newcomer, g.instanceGroup(), state)
	case old == "" && g.members() >= g.size:
		return admission{}, fmt.Errorf("group %s has no free place", g.instanceGroup())
	case old == "":
		old = freePlace
	case !g.has(old):
		return admission{}, fmt.Errorf("instance %s is not in group %s", old, g.instanceGroup())
	case g.state(old) != astypes.LifecycleStateInService:
		return admission{}, fmt.Errorf("instance %s cannot leave group %s before it is in service", old, g.instanceGroup())
	}
	return admission{newcomer, old, g.bounds}, nil
}

// room returns the bounds under which the newcomer can be attached. It brings a place along, so a free one is given up first.
func (a admission) room() bounds {
	if a.old == freePlace {
		return bounds{min(a.min, a.size-1), a.max, a.size - 1}
	}
	return bounds{a.min, max(a.max, a.size+1), a.size}
}

func (a admission) placeGivenUp(g scalingGroup) bool {
	return a.old == freePlace && !g.has(a.newcomer) && g.size == a.size-1
}

func (p *Provider) exchange(ctx context.Context, g scalingGroup, a admission) error {
	if err := p.attach(ctx, g, a.newcomer); err != nil {
		if !transient(err) && errorCode(err) != "" { // AWS has said no, so nothing is on its way.
			_, undone := p.settledGroup(ctx, g.instanceGroup())
			return errors.Join(err, undone)
		}
		return err
	}
	return p.conclude(ctx, g, a, true)
}

// settledGroup returns a group that has no admission under way. The caller holds its lock.
func (p *Provider) settledGroup(ctx context.Context, name string) (scalingGroup, error) {
	g, err := p.group(ctx, name)
	if err != nil {
		return g, err
	}
	return p.settle(ctx, g)
}

// settle finishes an interrupted admission if the newcomer is attached, and undoes it if not.
func (p *Provider) settle(ctx context.Context, g scalingGroup) (scalingGroup, error) {
	a, underWay := g.admission()
	if !underWay {
		return g, nil
	}
	// One of the two may have died since, and left the place that the newcomer brought along.
	spare := g.size == a.size+1 && g.members() < g.size && (!g.has(a.newcomer) || !g.has(a.old))
	var err error
	if spare || a.placeGivenUp(g) {
		err = p.resize(ctx, g, bounds{g.min, g.max, a.size})
	}
	if err == nil {
		err = p.conclude(ctx, g, a, g.has(a.newcomer))
	}
	if err != nil {
		return g, fmt.Errorf("concluding the admission of %s: %w", a.newcomer, err)
	}
	return p.group(ctx, g.instanceGroup())
}

func (p *Provider) conclude(ctx context.Context, g scalingGroup, a admission, attached bool) error {
	if a.old != freePlace && (attached || !g.has(a.old)) {
		if err := p.release(ctx, g, a); err != nil {
			return err
		}
	}
	name := g.instanceGroup()
	err := repeat(ctx, consistencyLimit, func() (err error) {
		if g, err = p.group(ctx, name); err == nil && attached && (g.has(a.old) || a.placeGivenUp(g)) {
			return fmt.Errorf("waiting for group %s to show the exchange: %w", name, errUnlisted)
		}
		return err
	}, unlisted)
	if err == nil { // Bounds that excluded the size would change it, and cost an undrained instance.
		err = p.resize(ctx, g, bounds{min(a.min, g.size), max(a.max, g.size), g.size})
	}
	if err == nil {
		err = p.untagGroup(ctx, g, admissionTag)
	}
	if err != nil || !attached {
		return err
	}
	return p.enrol(ctx, g, a.newcomer)
}

// release puts the old instance outside its group.
func (p *Provider) release(ctx context.Context, g scalingGroup, a admission) error {
	if g.has(a.old) {
		if err := p.awaitTarget(ctx, g, a); err != nil {
			return err
		}
		if err := p.detach(ctx, g, a.old); err != nil {
			return err
		}
	}
	return ignore(p.tagInstance(ctx, a.old, map[string]string{tags.Outside: "true"}), "InvalidInstanceID.NotFound")
}

// awaitTarget keeps the last healthy API server in its load balancer while the newcomer is being registered,
// which takes a Network Load Balancer a minute or more. It does not wait for a newcomer that is found unhealthy.
func (p *Provider) awaitTarget(ctx context.Context, g scalingGroup, a admission) error {
	if g.tags[tags.ControlPlane] == "" {
		return nil
	}
	for _, group := range g.TargetGroupARNs {
		err := repeat(ctx, 5*time.Minute, func() error {
			states, err := p.targetStates(ctx, group)
			registering := states[a.newcomer] == "" || states[a.newcomer] == elbtypes.TargetHealthStateEnumInitial
			if err != nil || !registering || !onlyHealthy(states, a.old) {
				return err
			}
			return fmt.Errorf("waiting for %s in %s: %w", a.newcomer, group, errUnlisted)
		}, unlisted)
		if err != nil {
			return err
		}
	}
	return nil
}

func onlyHealthy(states map[string]elbtypes.TargetHealthStateEnum, id string) bool {
	for other, state := range states {
		if other != id && state == elbtypes.TargetHealthStateEnumHealthy {
			return false
		}
	}
	return states[id] == elbtypes.TargetHealthStateEnumHealthy
}

// enrol gives an attached instance the tags that its group propagates, and declares it a member.
func (p *Provider) enrol(ctx context.Context, g scalingGroup, id string) error {
	propagated := map[string]string{}
	for _, tag := range g.Tags {
		if key := aws.ToString(tag.Key); aws.ToBool(tag.PropagateAtLaunch) {
			propagated[key] = aws.ToString(tag.Value)
		}
	}
	if err := p.tagInstance(ctx, id, propagated); err != nil {
		return err
	}
	if _, err := p.ec2.DeleteTags(ctx, &ec2.DeleteTagsInput{Resources: []string{id}, Tags: []ec2types.Tag{{Key: new(tags.Outside)}}}); err != nil {
		return fmt.Errorf("removing tag %s of %s: %w", tags.Outside, id, err)
	}
	return nil
}

func (p *Provider) tagInstance(ctx context.Context, id string, all map[string]string) error {
	if len(all) == 0 {
		return nil
	}
	if _, err := p.ec2.CreateTags(ctx, &ec2.CreateTagsInput{Resources: []string{id}, Tags: ec2Tags(all)}); err != nil {
		return fmt.Errorf("tagging %s: %w", id, err)
	}
	return nil
}
