package aws

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	astypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/prusik-k8s/prusik/internal/provider/aws/tags"
)

// instances returns those of the cluster's instances that pass the filters, terminated ones too for about an hour.
func (p *Provider) instances(ctx context.Context, filters ...ec2types.Filter) ([]ec2types.Instance, error) {
	pages := ec2.NewDescribeInstancesPaginator(p.ec2, &ec2.DescribeInstancesInput{Filters: p.mine(filters...), MaxResults: new(int32(1000))})
	found, err := allPages(ctx, pages, func(page *ec2.DescribeInstancesOutput) (all []ec2types.Instance) {
		for _, reservation := range page.Reservations {
			all = append(all, reservation.Instances...)
		}
		return all
	})
	if err == nil && slices.ContainsFunc(found, func(i ec2types.Instance) bool {
		return i.InstanceId == nil || stateOf(i) == "" || !p.owns(tagMap(i.Tags))
	}) {
		err = errors.New("AWS describes one without its ID, state or tags")
	}
	if err != nil {
		return nil, fmt.Errorf("listing instances: %w", err)
	}
	return found, nil
}

// instance returns one of the cluster's instances. One that AWS no longer lists, or that is not the cluster's, has no state.
func (p *Provider) instance(ctx context.Context, id string) (ec2types.Instance, error) {
	found, err := p.instances(ctx, where("instance-id", id))
	if len(found) == 0 {
		return ec2types.Instance{}, err
	}
	return found[0], nil
}

func stateOf(i ec2types.Instance) ec2types.InstanceStateName {
	if i.State == nil {
		return ""
	}
	return i.State.Name
}

func gone(i ec2types.Instance) bool {
	return stateOf(i) == "" || stateOf(i) == ec2types.InstanceStateNameTerminated
}

// Terminate implements provider.Provider.
func (p *Provider) Terminate(ctx context.Context, instance string) error {
	return p.end(ctx, instance, func(g scalingGroup) error {
		if g.state(instance) != astypes.LifecycleStateInService {
			return nil
		}
		// Left to its health checks, the group would take minutes to miss the instance.
		_, err := p.scaling.TerminateInstanceInAutoScalingGroup(ctx, &autoscaling.TerminateInstanceInAutoScalingGroupInput{
			InstanceId: &instance, ShouldDecrementDesiredCapacity: new(false),
		})
		return ignore(err, "ValidationError", "ScalingActivityInProgress") // EC2 ends it all the same.
	})
}

// Shrink implements provider.Provider. It detaches the instance, because a repeat of that is refused,
// while a repeat of TerminateInstanceInAutoScalingGroup may lower the size again.
func (p *Provider) Shrink(ctx context.Context, instance string) error {
	return p.end(ctx, instance, func(g scalingGroup) error {
		if err := p.resize(ctx, g, bounds{min(g.min, max(g.size-1, 0)), g.max, g.size}); err != nil {
			return err
		}
		return p.detach(ctx, g, instance)
	})
}

// end terminates an instance. If it is a member of its group, leave is called first.
func (p *Provider) end(ctx context.Context, id string, leave func(scalingGroup) error) error {
	i, err := p.instance(ctx, id)
	if err != nil || gone(i) || stateOf(i) == ec2types.InstanceStateNameShuttingDown {
		return err
	}
	name := tags.Value(i.Tags, tags.Group)
	unlock := p.lockGroup(name)
	g, err := p.settledGroup(ctx, name)
	if err == nil && g.has(id) {
		err = leave(g)
	}
	unlock()
	if err == nil || errors.Is(err, errNoGroup) {
		err = p.terminate(ctx, id)
	}
	if err != nil {
		return fmt.Errorf("terminating %s: %w", id, err)
	}
	return nil
}

func (p *Provider) terminate(ctx context.Context, ids ...string) error {
	_, err := p.ec2.TerminateInstances(ctx, &ec2.TerminateInstancesInput{InstanceIds: ids})
	return ignore(err, "InvalidInstanceID.NotFound")
}

// Console implements provider.Provider.
func (p *Provider) Console(ctx context.Context, instance string) (string, error) {
	// Only a running Nitro instance has a latest output. Others have what was kept at their last change of state.
	out, err := p.ec2.GetConsoleOutput(ctx, &ec2.GetConsoleOutputInput{InstanceId: &instance, Latest: new(true)})
	if errorCode(err) != "" || err == nil && aws.ToString(out.Output) == "" {
		out, err = p.ec2.GetConsoleOutput(ctx, &ec2.GetConsoleOutputInput{InstanceId: &instance})
	}
	var text []byte
	if err == nil {
		text, err = base64.StdEncoding.DecodeString(aws.ToString(out.Output))
	}
	if err != nil {
		return "", fmt.Errorf("reading the console of %s: %w", instance, err)
	}
	return string(text), nil
}
