package aws

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	astypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/prusik-k8s/prusik/internal/manifest"
	"github.com/prusik-k8s/prusik/internal/provider/aws/tags"
)

const kindGroup = "Auto Scaling group"

// scalingGroup is an Auto Scaling group as it was read.
type scalingGroup struct {
	astypes.AutoScalingGroup
	bounds
	tags map[string]string
}

type bounds struct{ min, max, size int32 }

func (g scalingGroup) name() string { return aws.ToString(g.AutoScalingGroupName) }

// instanceGroup returns the group's name in the manifest.
func (g scalingGroup) instanceGroup() string { return g.tags[tags.Group] }

// deleting reports whether AWS is removing the group. It has a status only then.
func (g scalingGroup) deleting() bool { return aws.ToString(g.Status) != "" }

// state returns an instance's place in the group's life cycle, or "" if the group does not list it.
func (g scalingGroup) state(id string) astypes.LifecycleState {
	for _, i := range g.Instances {
		if aws.ToString(i.InstanceId) == id {
			return i.LifecycleState
		}
	}
	return ""
}

// counted reports whether an instance in a state takes up one of its group's places.
func counted(state astypes.LifecycleState) bool {
	return state == astypes.LifecycleStateInService || strings.HasPrefix(string(state), "Pending")
}

func (g scalingGroup) has(id string) bool { return counted(g.state(id)) }

func (g scalingGroup) members() (n int32) {
	for _, i := range g.Instances {
		if counted(i.LifecycleState) {
			n++
		}
	}
	return n
}

func (p *Provider) scalingGroups(ctx context.Context, query *autoscaling.DescribeAutoScalingGroupsInput) ([]scalingGroup, error) {
	query.MaxRecords = new(int32(100))
	found, err := allPages(ctx, autoscaling.NewDescribeAutoScalingGroupsPaginator(p.scaling, query),
		func(page *autoscaling.DescribeAutoScalingGroupsOutput) []astypes.AutoScalingGroup {
			return page.AutoScalingGroups
		})
	if err != nil {
		return nil, fmt.Errorf("listing Auto Scaling groups: %w", err)
	}
	var groups []scalingGroup
	for _, described := range found {
		g := scalingGroup{AutoScalingGroup: described, tags: map[string]string{}}
		vague := func(i astypes.Instance) bool { return i.InstanceId == nil || i.LifecycleState == "" }
		if g.name() == "" || g.MinSize == nil || g.MaxSize == nil || g.DesiredCapacity == nil || slices.ContainsFunc(g.Instances, vague) {
			// To guess at a size or a member, and act on that, would terminate instances.
			return nil, fmt.Errorf("AWS describes %s %q without its name, its sizes or a member's state", kindGroup, g.name())
		}
		g.bounds = bounds{*g.MinSize, *g.MaxSize, *g.DesiredCapacity}
		for _, tag := range g.Tags {
			g.tags[aws.ToString(tag.Key)] = aws.ToString(tag.Value)
		}
		groups = append(groups, g)
	}
	slices.SortFunc(groups, func(a, b scalingGroup) int { return strings.Compare(a.name(), b.name()) })
	return groups, nil
}

func (p *Provider) ownGroups(ctx context.Context) ([]scalingGroup, error) {
	return p.scalingGroups(ctx, &autoscaling.DescribeAutoScalingGroupsInput{Filters: []astypes.Filter{{Name: new("tag:" + tags.UID), Values: []string{p.UID}}}})
}

var errNoGroup = errors.New("there is no such group")

// group returns the Auto Scaling group of an instance group, whatever its role, or errNoGroup.
func (p *Provider) group(ctx context.Context, name string) (scalingGroup, error) {
	found, err := p.scalingGroups(ctx, &autoscaling.DescribeAutoScalingGroupsInput{
		AutoScalingGroupNames: []string{p.groupName(name, manifest.RoleNode), p.groupName(name, manifest.RoleControlPlane)},
	})
	if err != nil {
		return scalingGroup{}, err
	}
	for _, g := range found {
		if p.owns(g.tags) && g.instanceGroup() == name {
			return g, nil
		}
	}
	if len(found) > 0 {
		return scalingGroup{}, p.foreign(kindGroup, found[0].name())
	}
	return scalingGroup{}, fmt.Errorf("instance group %s: %w", name, errNoGroup)
}

// lockGroup keeps this process's other changes to a group out, and the store's lease keeps out other processes.
func (p *Provider) lockGroup(name string) (unlock func()) {
	lock := p.groupLocks.at(name)
	lock.Lock()
	return lock.Unlock
}

// resize sets those of a group's bounds that differ. The size is sent only if it changes, so that a change
// that the cluster autoscaler has made since the group was read is not undone.
func (p *Provider) resize(ctx context.Context, g scalingGroup, to bounds) error {
	if to == g.bounds {
		return nil
	}
	update := &autoscaling.UpdateAutoScalingGroupInput{AutoScalingGroupName: g.AutoScalingGroupName, MinSize: &to.min, MaxSize: &to.max}
	if to.size != g.size {
		update.DesiredCapacity = &to.size
	}
	if _, err := p.scaling.UpdateAutoScalingGroup(ctx, update); err != nil {
		return fmt.Errorf("resizing %s: %w", g.name(), err)
	}
	return nil
}

// attach adds an instance to a group, and a place for it.
func (p *Provider) attach(ctx context.Context, g scalingGroup, id string) error {
	_, err := p.scaling.AttachInstances(ctx, &autoscaling.AttachInstancesInput{AutoScalingGroupName: g.AutoScalingGroupName, InstanceIds: []string{id}})
	if err != nil && !p.shows(ctx, g, id, true) {
		return fmt.Errorf("attaching %s to %s: %w", id, g.name(), err)
	}
	return nil
}

// detach takes an instance out of a group, and its place with it.
func (p *Provider) detach(ctx context.Context, g scalingGroup, id string) error {
	_, err := p.scaling.DetachInstances(ctx, &autoscaling.DetachInstancesInput{
		AutoScalingGroupName: g.AutoScalingGroupName, InstanceIds: []string{id}, ShouldDecrementDesiredCapacity: new(true),
	})
	if err != nil && !p.shows(ctx, g, id, false) {
		return fmt.Errorf("detaching %s from %s: %w", id, g.name(), err)
	}
	return nil
}

// shows looks whether a refusal was only that of a retry after a lost reply. AWS has no code for that.
func (p *Provider) shows(ctx context.Context, g scalingGroup, id string, member bool) bool {
	now, err := p.group(ctx, g.instanceGroup())
	return err == nil && now.has(id) == member
}

// tagsPerCall is the most that Auto Scaling adds or removes at once.
const tagsPerCall = 25

func (g scalingGroup) tag(key, value string, propagate bool) astypes.Tag {
	return astypes.Tag{ResourceId: g.AutoScalingGroupName, ResourceType: new("auto-scaling-group"), Key: &key, Value: &value, PropagateAtLaunch: &propagate}
}

func (p *Provider) tagGroup(ctx context.Context, all ...astypes.Tag) error {
	for some := range slices.Chunk(all, tagsPerCall) {
		if _, err := p.scaling.CreateOrUpdateTags(ctx, &autoscaling.CreateOrUpdateTagsInput{Tags: some}); err != nil {
			return fmt.Errorf("tagging %s: %w", aws.ToString(some[0].ResourceId), err)
		}
	}
	return nil
}

func (p *Provider) untagGroup(ctx context.Context, g scalingGroup, keys ...string) error {
	for some := range slices.Chunk(keys, tagsPerCall) {
		var list []astypes.Tag
		for _, key := range some {
			list = append(list, astypes.Tag{ResourceId: g.AutoScalingGroupName, ResourceType: new("auto-scaling-group"), Key: &key})
		}
		if _, err := p.scaling.DeleteTags(ctx, &autoscaling.DeleteTagsInput{Tags: list}); err != nil {
			return fmt.Errorf("removing tags of %s: %w", g.name(), err)
		}
	}
	return nil
}
