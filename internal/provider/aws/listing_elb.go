package aws

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	"golang.org/x/sync/errgroup"
)

// balancer is a load balancer with what further calls tell of it.
type balancer struct {
	elbtypes.LoadBalancer
	crossZone bool
	listeners listing[elbtypes.Listener]
}

// targetGroup is a target group with its attributes.
type targetGroup struct {
	elbtypes.TargetGroup
	attributes map[string]string
}

// tagBatch is how many resources' tags one call may ask for.
const tagBatch = 20

// surveyBalancers reads the load balancers and target groups that have the cluster's names.
func (p *Provider) surveyBalancers(ctx context.Context, s *survey) (err error) {
	names := []string{apiBalancer, bastionBalancer, plainTargets, tlsTargets, joinTargets}
	for i, prefix := range names {
		names[i] = p.balancerName(prefix)
	}
	s.balancers, s.targetGroups, err = p.listBalancers(ctx, func(name, _ string) bool { return slices.Contains(names, name) })
	return err
}

// surveyBalancerSettings reads the listeners and attributes of what surveyBalancers has found.
func (p *Provider) surveyBalancerSettings(ctx context.Context, s *survey) error {
	reads, ctx := errgroup.WithContext(ctx)
	for _, f := range s.balancers {
		reads.Go(func() error { return p.readListeners(ctx, f) })
		reads.Go(func() error {
			out, err := p.elb.DescribeLoadBalancerAttributes(ctx, &elb.DescribeLoadBalancerAttributesInput{LoadBalancerArn: &f.id})
			if err != nil {
				return fmt.Errorf("reading the attributes of %s: %w", f.name, err)
			}
			f.is.crossZone = slices.ContainsFunc(out.Attributes, func(a elbtypes.LoadBalancerAttribute) bool {
				return aws.ToString(a.Key) == crossZoneAttribute && aws.ToString(a.Value) == "true"
			})
			return nil
		})
	}
	for _, f := range s.targetGroups {
		reads.Go(func() error {
			out, err := p.elb.DescribeTargetGroupAttributes(ctx, &elb.DescribeTargetGroupAttributesInput{TargetGroupArn: &f.id})
			if err != nil {
				return fmt.Errorf("reading the attributes of %s: %w", f.name, err)
			}
			for _, a := range out.Attributes {
				f.is.attributes[aws.ToString(a.Key)] = aws.ToString(a.Value)
			}
			return nil
		})
	}
	return reads.Wait()
}

// listBalancers returns, with their tags, the load balancers and target groups that are picked by name or VPC.
// It pages through all, since the API has no filters and fails a call if one name in it does not exist.
func (p *Provider) listBalancers(ctx context.Context, pick func(name, vpc string) bool) (balancers listing[balancer], groups listing[targetGroup], err error) {
	var reads errgroup.Group
	reads.Go(func() error {
		items, err := allPages(ctx, elb.NewDescribeLoadBalancersPaginator(p.elb, &elb.DescribeLoadBalancersInput{}),
			func(page *elb.DescribeLoadBalancersOutput) []elbtypes.LoadBalancer { return page.LoadBalancers })
		for _, b := range items {
			// A Gateway Load Balancer is never the cluster's, and has neither a DNS name nor a scheme.
			if b.Type == elbtypes.LoadBalancerTypeEnumGateway || b.LoadBalancerName != nil && !pick(*b.LoadBalancerName, aws.ToString(b.VpcId)) {
				continue
			}
			if !present(b.LoadBalancerArn, b.LoadBalancerName, b.DNSName, b.CanonicalHostedZoneId) || b.Scheme == "" ||
				slices.ContainsFunc(b.AvailabilityZones, func(z elbtypes.AvailabilityZone) bool { return !present(z.ZoneName, z.SubnetId) }) {
				return incomplete(kindBalancer, aws.ToString(b.LoadBalancerName))
			}
			balancers = append(balancers, &found[balancer]{kind: kindBalancer, id: *b.LoadBalancerArn, name: *b.LoadBalancerName, is: balancer{LoadBalancer: b}})
		}
		return err
	})
	reads.Go(func() error {
		items, err := allPages(ctx, elb.NewDescribeTargetGroupsPaginator(p.elb, &elb.DescribeTargetGroupsInput{}),
			func(page *elb.DescribeTargetGroupsOutput) []elbtypes.TargetGroup { return page.TargetGroups })
		for _, g := range items {
			if !present(g.TargetGroupArn, g.TargetGroupName) {
				return incomplete(kindTargetGroup, aws.ToString(g.TargetGroupName))
			}
			if pick(*g.TargetGroupName, aws.ToString(g.VpcId)) {
				groups = append(groups, &found[targetGroup]{kind: kindTargetGroup, id: *g.TargetGroupArn, name: *g.TargetGroupName, is: targetGroup{g, map[string]string{}}})
			}
		}
		return err
	})
	if err = reads.Wait(); err == nil {
		byARN := map[string]map[string]string{}
		indexTags(balancers, byARN)
		indexTags(groups, byARN)
		err = p.readBalancerTags(ctx, byARN)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("looking for the cluster's load balancers: %w", err)
	}
	return balancers, groups, nil
}

// indexTags gives each resource an empty set of tags, which can be filled through byID.
func indexTags[T any](l listing[T], byID map[string]map[string]string) {
	for _, f := range l {
		f.tags = map[string]string{}
		byID[f.id] = f.tags
	}
}

func (p *Provider) readBalancerTags(ctx context.Context, byARN map[string]map[string]string) error {
	for arns := range slices.Chunk(slices.Sorted(maps.Keys(byARN)), tagBatch) {
		out, err := p.elb.DescribeTags(ctx, &elb.DescribeTagsInput{ResourceArns: arns})
		if err != nil {
			return err
		}
		for _, d := range out.TagDescriptions {
			have := byARN[aws.ToString(d.ResourceArn)]
			for _, tag := range d.Tags {
				if have == nil || !hasText(tag.Key, tag.Value) {
					return incomplete("the tags of", aws.ToString(d.ResourceArn))
				}
				have[*tag.Key] = aws.ToString(tag.Value)
			}
		}
	}
	return nil
}

func (p *Provider) readListeners(ctx context.Context, f *found[balancer]) error {
	items, err := allPages(ctx, elb.NewDescribeListenersPaginator(p.elb, &elb.DescribeListenersInput{LoadBalancerArn: &f.id}),
		func(page *elb.DescribeListenersOutput) []elbtypes.Listener { return page.Listeners })
	if err != nil {
		return fmt.Errorf("listing the listeners of %s: %w", f.name, err)
	}
	for _, l := range items {
		if l.ListenerArn == nil || l.Port == nil || l.Protocol == "" {
			return incomplete("a listener of", f.name)
		}
		f.is.listeners = append(f.is.listeners, &found[elbtypes.Listener]{kind: kindListener, id: *l.ListenerArn, name: listenerName(f.name, *l.Port), is: l})
	}
	return nil
}

func elbTags(all map[string]string) []elbtypes.Tag {
	var list []elbtypes.Tag
	for _, tag := range ec2Tags(all) {
		list = append(list, elbtypes.Tag{Key: tag.Key, Value: tag.Value})
	}
	return list
}
