package aws

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	astypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/prusik-k8s/prusik/internal/fleet"
	"github.com/prusik-k8s/prusik/internal/provider/aws/tags"
)

// health is what an instance's description does not tell, by ID.
type health struct {
	statuses            map[string]ec2types.InstanceStatus
	balanced, reclaimed map[string]bool
}

func (h health) apply(i fleet.Instance) fleet.Instance {
	i.Balanced, i.Reclaimed = h.balanced[i.ID], h.reclaimed[i.ID]
	is := func(check *ec2types.InstanceStatusSummary, status ec2types.SummaryStatus) bool {
		return check != nil && check.Status == status
	}
	own, host := h.statuses[i.ID].InstanceStatus, h.statuses[i.ID].SystemStatus
	i.Checked = is(own, ec2types.SummaryStatusOk) && is(host, ec2types.SummaryStatusOk)
	if is(own, ec2types.SummaryStatusImpaired) || is(host, ec2types.SummaryStatusImpaired) {
		i.State = fleet.Impaired
	}
	return i
}

// statuses returns the status checks of the running instances. The call has no filter for tags, and takes 100 IDs.
func (p *Provider) statuses(ctx context.Context, have inventory) (map[string]ec2types.InstanceStatus, error) {
	var running []string
	for _, i := range have.instances {
		if stateOf(i) == ec2types.InstanceStateNameRunning {
			running = append(running, *i.InstanceId)
		}
	}
	batches, err := inParallel(ctx, slices.Collect(slices.Chunk(running, 100)), func(ctx context.Context, ids []string) (found []ec2types.InstanceStatus, err error) {
		err = eventually(ctx, func() error {
			pages := ec2.NewDescribeInstanceStatusPaginator(p.ec2, &ec2.DescribeInstanceStatusInput{InstanceIds: ids})
			found, err = allPages(ctx, pages, func(page *ec2.DescribeInstanceStatusOutput) []ec2types.InstanceStatus { return page.InstanceStatuses })
			return err
		}, "InvalidInstanceID.NotFound")
		return found, err
	})
	if err != nil {
		return nil, fmt.Errorf("reading status checks: %w", err)
	}
	statuses := map[string]ec2types.InstanceStatus{}
	for _, status := range slices.Concat(batches...) {
		statuses[aws.ToString(status.InstanceId)] = status
	}
	return statuses, nil
}

// balanced returns the instances that are outside their groups and that a target group has not finished with.
func (p *Provider) balanced(ctx context.Context, have inventory) (map[string]bool, error) {
	var outside, targetGroups []string
	for _, i := range have.live() {
		if g, ok := have.groupOf(i); ok && tags.Value(i.Tags, tags.Outside) != "" && !g.has(*i.InstanceId) {
			outside, targetGroups = append(outside, *i.InstanceId), append(targetGroups, without(g.TargetGroupARNs, targetGroups)...)
		}
	}
	found, err := inParallel(ctx, targetGroups, p.targetStates)
	balanced := map[string]bool{}
	for _, states := range found {
		for _, id := range outside {
			balanced[id] = balanced[id] || states[id] != "" && states[id] != elbtypes.TargetHealthStateEnumUnused
		}
	}
	return balanced, err
}

func (p *Provider) targetStates(ctx context.Context, group string) (map[string]elbtypes.TargetHealthStateEnum, error) {
	out, err := p.elb.DescribeTargetHealth(ctx, &elb.DescribeTargetHealthInput{TargetGroupArn: &group}) // It has no pages.
	if hasCode(err, "TargetGroupNotFound") {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("reading the targets of %s: %w", group, err)
	}
	states := map[string]elbtypes.TargetHealthStateEnum{}
	for _, t := range out.TargetHealthDescriptions {
		if t.Target != nil && t.TargetHealth != nil {
			states[aws.ToString(t.Target.Id)] = t.TargetHealth.State
		}
	}
	return states, nil
}

// reclaimed returns the instances that a Spot interruption or a scale-in has ended.
// To EC2 a scale-in is a termination like any other, so the group is asked, once, about each member that has gone.
func (p *Provider) reclaimed(ctx context.Context, have inventory) (map[string]bool, error) {
	reclaimed := map[string]bool{}
	var recent memo[[]astypes.Activity]
	for _, i := range have.instances {
		id := *i.InstanceId
		if i.StateReason != nil && strings.HasPrefix(aws.ToString(i.StateReason.Code), "Server.SpotInstance") {
			reclaimed[id] = true
			continue
		}
		g, ok := have.groupOf(i)
		if !ok || !gone(i) && stateOf(i) != ec2types.InstanceStateNameShuttingDown || tags.Value(i.Tags, tags.Outside) != "" {
			continue
		}
		var err error
		reclaimed[id], err = p.scaledIn.at(id).get(func() (bool, error) {
			activities, err := recent.at(g.name()).get(func() ([]astypes.Activity, error) { return p.activities(ctx, g) })
			return slices.ContainsFunc(activities, func(a astypes.Activity) bool { return takesBack(a, id) }), err
		})
		if err != nil {
			return nil, err
		}
	}
	return reclaimed, nil
}

// takesBack reports whether an activity ended an instance for no fault of its own. Only its prose says so.
func takesBack(a astypes.Activity, id string) bool {
	cause, what := aws.ToString(a.Cause), aws.ToString(a.Description)
	return strings.HasPrefix(what, "Terminating") && strings.Contains(what, id) &&
		(strings.Contains(cause, "shrinking the capacity") || strings.Contains(cause, "rebalance recommendation") || strings.Contains(cause, "interruption notice"))
}

// launchProblem returns why the latest of a group's launches to have ended did so without an instance, or "".
func (p *Provider) launchProblem(ctx context.Context, g scalingGroup) (string, error) {
	activities, err := p.activities(ctx, g)
	for _, a := range activities {
		if !strings.HasPrefix(aws.ToString(a.Description), "Launching") {
			continue
		}
		switch a.StatusCode {
		case astypes.ScalingActivityStatusCodeFailed, astypes.ScalingActivityStatusCodeCancelled:
			return cmp.Or(aws.ToString(a.StatusMessage), aws.ToString(a.Description)), nil
		case astypes.ScalingActivityStatusCodeSuccessful:
			return "", nil
		}
	}
	return "", err
}

// activities returns a group's latest hundred activities or so, newest first. AWS keeps six weeks of them.
func (p *Provider) activities(ctx context.Context, g scalingGroup) ([]astypes.Activity, error) {
	var latest []astypes.Activity
	pages := autoscaling.NewDescribeScalingActivitiesPaginator(p.scaling, &autoscaling.DescribeScalingActivitiesInput{AutoScalingGroupName: g.AutoScalingGroupName})
	for pages.HasMorePages() && len(latest) < 100 {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, fmt.Errorf("reading the scaling activities of %s: %w", g.name(), err)
		}
		latest = append(latest, page.Activities...)
	}
	slices.SortStableFunc(latest, func(a, b astypes.Activity) int { return aws.ToTime(b.StartTime).Compare(aws.ToTime(a.StartTime)) })
	return latest, nil
}
