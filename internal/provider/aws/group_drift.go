package aws

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	astypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/prusik-k8s/prusik/internal/blob"
	"github.com/prusik-k8s/prusik/internal/manifest"
	"github.com/prusik-k8s/prusik/internal/plan"
	"github.com/prusik-k8s/prusik/internal/revision"
)

const (
	// With the load balancer's health check, an API that is down would have every control-plane instance terminated.
	healthCheck = "EC2"
	// healthGrace, in seconds, lets a new instance's status checks come in. One that stops is replaced at once all the same.
	healthGrace = 300
	// rebalance is always suspended: it terminates undrained instances to even out zones, which a roll makes uneven.
	rebalance = "AZRebalance"
)

// repairs are the differences between a resource and what it should be, and the calls that end them.
type repairs struct {
	details []string
	calls   []func(context.Context) error
}

func (r *repairs) add(detail string, call func(context.Context) error) {
	r.details, r.calls = append(r.details, detail), append(r.calls, call)
}

func (r repairs) mend(ctx context.Context) error {
	for n, call := range r.calls {
		if err := call(ctx); err != nil {
			return fmt.Errorf("%s: %w", r.details[n], err)
		}
	}
	return nil
}

// groupsOf returns the groups that have the names of a manifest's, whoever owns them.
func (p *Provider) groupsOf(ctx context.Context, set *manifest.Set) ([]scalingGroup, error) {
	found, err := inParallel(ctx, slices.Collect(slices.Chunk(p.groupNames(set), 100)), func(ctx context.Context, names []string) ([]scalingGroup, error) {
		return p.scalingGroups(ctx, &autoscaling.DescribeAutoScalingGroupsInput{AutoScalingGroupNames: names})
	})
	return slices.Concat(found...), err
}

// planGroups finds the drift of existing groups. Their sizes, subnets and pins are PutGroup's.
func (p *Provider) planGroups(ctx context.Context, set *manifest.Set, groups []scalingGroup, prune bool, network []*plan.Step) (additions, error) {
	networkChanges := slices.ContainsFunc(network, func(s *plan.Step) bool { return s != nil })
	found, err := inParallel(ctx, groups, func(ctx context.Context, g scalingGroup) (additions, error) {
		if !p.owns(g.tags) {
			return nil, p.foreign(kindGroup, g.name())
		}
		drift, err := p.driftFromPin(ctx, set, g, prune)
		change := plan.Change{Kind: kindGroup, Name: g.name(), Details: drift.details}
		if len(drift.details) > 0 {
			change.Action = plan.Modify
		} else if !networkChanges {
			return nil, err
		}
		// While the network changes, target groups may come or go, so the step runs even with nothing to show.
		// It reads again, and so reports an error that was not just that of an unfinished network.
		return func(pl *plan.Plan) {
			pl.Add(change, func(ctx context.Context) error { return p.mendGroup(ctx, set, g.instanceGroup(), prune) }, network...)
		}, nil
	})
	return inOrder(found), err
}

func (p *Provider) mendGroup(ctx context.Context, set *manifest.Set, name string, prune bool) error {
	g, err := p.group(ctx, name)
	if err != nil {
		return err
	}
	drift, err := p.driftFromPin(ctx, set, g, prune)
	if err != nil {
		return err
	}
	return drift.mend(ctx)
}

func (p *Provider) driftFromPin(ctx context.Context, set *manifest.Set, g scalingGroup, prune bool) (repairs, error) {
	id, err := p.pinned(ctx, g)
	if err != nil || id == "" { // PutGroup pins such a group again, and mends it then.
		return repairs{}, err
	}
	node, err := p.node(ctx, id)
	if err != nil {
		return repairs{}, err
	}
	return p.groupDrift(ctx, set, g, node, prune)
}

// groupDrift compares a group with the manifest and with the node that it launches.
func (p *Provider) groupDrift(ctx context.Context, set *manifest.Set, g scalingGroup, node revision.Node, prune bool) (repairs, error) {
	place, err := p.placement(ctx)
	if err != nil {
		return repairs{}, err
	}
	var spec manifest.GroupSpec
	if group := set.Group(node.Group); group != nil {
		spec = group.Spec
	}
	targets := slices.Clone(place.targetGroups[roleOf(node)])
	for _, external := range spec.ExternalLoadBalancers {
		targets = append(targets, external.TargetGroupARN)
	}
	var r repairs
	p.compareSettings(&r, g, spec)
	p.compareProcesses(&r, g, append([]string{rebalance}, without(spec.SuspendProcesses, []string{rebalance})...))
	p.compareTargets(&r, g, targets, prune)
	err = p.compareGroupTags(ctx, &r, g, node)
	return r, err
}

func (p *Provider) compareSettings(r *repairs, g scalingGroup, spec manifest.GroupSpec) {
	update := func(detail string, input autoscaling.UpdateAutoScalingGroupInput) {
		input.AutoScalingGroupName = g.AutoScalingGroupName
		r.add(detail, func(ctx context.Context) error {
			return errOf(p.scaling.UpdateAutoScalingGroup(ctx, &input))
		})
	}
	if check, grace := aws.ToString(g.HealthCheckType), aws.ToInt32(g.HealthCheckGracePeriod); check != healthCheck || grace != healthGrace {
		update(fmt.Sprintf("health check %s after %d s -> %s after %d s", check, grace, healthCheck, healthGrace),
			autoscaling.UpdateAutoScalingGroupInput{HealthCheckType: new(healthCheck), HealthCheckGracePeriod: new(int32(healthGrace))})
	}
	if have := aws.ToBool(g.CapacityRebalance); have != spec.CapacityRebalance {
		update(fmt.Sprintf("capacityRebalance %t -> %t", have, !have), autoscaling.UpdateAutoScalingGroupInput{CapacityRebalance: new(!have)})
	}
	if have := aws.ToInt32(g.MaxInstanceLifetime); have != 0 { // It terminates instances undrained.
		update(fmt.Sprintf("maxInstanceLifetime %d s -> (none)", have), autoscaling.UpdateAutoScalingGroupInput{MaxInstanceLifetime: new(int32(0))})
	}
	if len(g.EnabledMetrics) == 0 {
		r.add("metrics off -> on", func(ctx context.Context) error {
			return errOf(p.scaling.EnableMetricsCollection(ctx, &autoscaling.EnableMetricsCollectionInput{
				AutoScalingGroupName: g.AutoScalingGroupName, Granularity: new("1Minute"),
				Metrics: []string{"GroupMinSize", "GroupMaxSize", "GroupDesiredCapacity", "GroupInServiceInstances",
					"GroupPendingInstances", "GroupStandbyInstances", "GroupTerminatingInstances", "GroupTotalInstances"},
			}))
		})
	}
}

func (p *Provider) compareProcesses(r *repairs, g scalingGroup, want []string) {
	var have []string
	for _, process := range g.SuspendedProcesses {
		have = append(have, aws.ToString(process.ProcessName))
	}
	if missing := without(want, have); len(missing) > 0 {
		r.add("suspend "+strings.Join(missing, ","), func(ctx context.Context) error {
			return errOf(p.scaling.SuspendProcesses(ctx, &autoscaling.SuspendProcessesInput{AutoScalingGroupName: g.AutoScalingGroupName, ScalingProcesses: missing}))
		})
	}
	// AWS may list this retired process, and says to ignore it.
	if extra := without(have, append(want, "RemoveFromLoadBalancerLowPriority")); len(extra) > 0 {
		r.add("resume "+strings.Join(extra, ","), func(ctx context.Context) error {
			return errOf(p.scaling.ResumeProcesses(ctx, &autoscaling.ResumeProcessesInput{AutoScalingGroupName: g.AutoScalingGroupName, ScalingProcesses: extra}))
		})
	}
}

func (p *Provider) compareTargets(r *repairs, g scalingGroup, want []string, prune bool) {
	short := func(arn string) string { return arn[strings.LastIndex(arn, ":")+1:] }
	for _, target := range without(want, g.TargetGroupARNs) {
		r.add("join "+short(target), func(ctx context.Context) error {
			return errOf(p.scaling.AttachLoadBalancerTargetGroups(ctx, &autoscaling.AttachLoadBalancerTargetGroupsInput{
				AutoScalingGroupName: g.AutoScalingGroupName, TargetGroupARNs: []string{target},
			}))
		})
	}
	if !prune {
		return
	}
	for _, target := range without(g.TargetGroupARNs, want) {
		r.add("leave "+short(target), func(ctx context.Context) error {
			return errOf(p.scaling.DetachLoadBalancerTargetGroups(ctx, &autoscaling.DetachLoadBalancerTargetGroupsInput{
				AutoScalingGroupName: g.AutoScalingGroupName, TargetGroupARNs: []string{target},
			}))
		})
	}
}

// compareGroupTags propagates only what no revision changes. Instances get the rest from their template version,
// and a staged one must not have its own overwritten with the proven revision's when it is attached.
func (p *Provider) compareGroupTags(ctx context.Context, r *repairs, g scalingGroup, node revision.Node) error {
	want, identity := p.groupTags(node), p.identityTags(node)
	var changed []astypes.Tag
	var keys []string
	for _, key := range slices.Sorted(maps.Keys(want)) {
		if value, ok := g.tags[key]; !ok || value != want[key] {
			changed, keys = append(changed, g.tag(key, want[key], identity[key] != "")), append(keys, key)
		}
	}
	former, err := p.formerTags(ctx, g)
	stale := slices.DeleteFunc(slices.Sorted(maps.Keys(g.tags)), func(key string) bool {
		_, wanted := want[key]
		_, ours := former[key]
		return wanted || !ours
	})
	if len(stale) > 0 {
		r.add("remove tags "+strings.Join(stale, ","), func(ctx context.Context) error { return p.untagGroup(ctx, g, stale...) })
	}
	if len(changed) > 0 {
		r.add("tags "+strings.Join(keys, ","), func(ctx context.Context) error { return p.tagGroup(ctx, changed...) })
	}
	return err
}

// formerTags returns the tags of the revision that a group was last tagged for. All others are someone else's.
func (p *Provider) formerTags(ctx context.Context, g scalingGroup) (map[string]string, error) {
	fields := strings.Fields(g.tags[pinnedTag])
	if len(fields) == 0 {
		return nil, nil
	}
	node, err := p.node(ctx, fields[len(fields)-1])
	if errors.Is(err, blob.ErrNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return p.groupTags(node), nil
}
