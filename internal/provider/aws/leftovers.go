package aws

import (
	"context"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	classic "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	classictypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing/types"
	"golang.org/x/sync/errgroup"

	"github.com/prusik-k8s/prusik/internal/plan"
	"github.com/prusik-k8s/prusik/internal/provider/aws/tags"
)

// controllerTag is the AWS Load Balancer Controller's way to name a cluster.
const controllerTag = "elbv2.k8s.aws/cluster"

// leftovers is what the cluster's controllers made for workloads.
type leftovers struct {
	classics       listing[classictypes.LoadBalancerDescription]
	balancers      listing[balancer]
	targetGroups   listing[targetGroup]
	securityGroups listing[ec2types.SecurityGroup]
	volumes        listing[ec2types.Volume]
}

// removeLeftovers removes what the cluster's controllers made and would keep its own VPC from being deleted, and its
// routes in shared tables. It notes the rest. Its steps come before the network's, so a rerun still finds their VPC.
func (n *network) removeLeftovers(ctx context.Context, after []*plan.Step) ([]*plan.Step, error) {
	vpc := n.have.vpc
	if vpc == nil || !n.owns(vpc.tags) && len(unkept(n, n.have.securityGroups)) == 0 {
		return nil, nil // Whatever has the cluster's name then is another cluster's.
	}
	l, err := n.findLeftovers(ctx, vpc.id)
	if err != nil {
		return nil, err
	}
	noteLeft(n, l.volumes)
	if !n.owns(vpc.tags) {
		noteLeft(n, l.classics)
		noteLeft(n, l.balancers)
		noteLeft(n, l.targetGroups)
		noteLeft(n, l.securityGroups)
		return n.removePodRoutes(ctx, after)
	}
	steps := append(n.removeBalancers(l.balancers, l.targetGroups, after),
		removeEach(n, l.classics, after, func(ctx context.Context, f *found[classictypes.LoadBalancerDescription]) error {
			return errOf(n.classic.DeleteLoadBalancer(ctx, &classic.DeleteLoadBalancerInput{LoadBalancerName: &f.id}))
		})...)
	n.serviceGroups = l.securityGroups
	return steps, nil
}

func noteLeft[T any](n *network, l listing[T]) {
	var names []string
	for _, f := range l {
		if names = append(names, f.id); strings.HasPrefix(f.id, "arn:") {
			names[len(names)-1] = f.name
		}
	}
	if len(l) > 0 {
		n.plan.Notef("Each %s that Kubernetes made for a workload stays, and is yours to delete: %s.", l[0].kind, strings.Join(names, ", "))
	}
}

func (n *network) findLeftovers(ctx context.Context, vpc string) (l leftovers, err error) {
	marked := where("tag-key", n.clusterTag(), controllerTag, tags.Cluster)
	reads, ctx := errgroup.WithContext(ctx)
	reads.Go(func() (err error) {
		l.classics, err = n.listClassics(ctx, vpc)
		return err
	})
	reads.Go(func() (err error) {
		l.balancers, l.targetGroups, err = n.listBalancers(ctx, func(_, in string) bool { return in == vpc })
		return err
	})
	reads.Go(func() (err error) {
		l.securityGroups, err = n.listSecurityGroups(ctx, marked, where("vpc-id", vpc))
		return err
	})
	reads.Go(gather(ctx, &l.volumes, n.listWorkloadVolumes, marked))
	err = reads.Wait()
	return leftovers{
		forWorkloads(n, l.classics, nil), forWorkloads(n, l.balancers, n.have.balancers), forWorkloads(n, l.targetGroups, n.have.targetGroups),
		forWorkloads(n, l.securityGroups, n.have.securityGroups), forWorkloads(n, l.volumes, nil),
	}, err
}

// forWorkloads returns what is tagged for the cluster, but was not made by prusik and has none of its names.
func forWorkloads[T any](n *network, l, namesakes listing[T]) listing[T] {
	return slices.DeleteFunc(l, func(f *found[T]) bool {
		return !n.claims(f.tags) && f.tags[controllerTag] != n.name || f.tags[tags.UID] != "" || namesakes.byID(f.id) != nil
	})
}

func (p *Provider) listWorkloadVolumes(ctx context.Context, filters ...ec2types.Filter) (listing[ec2types.Volume], error) {
	items, err := allPages(ctx, ec2.NewDescribeVolumesPaginator(p.ec2, &ec2.DescribeVolumesInput{Filters: filters, MaxResults: new(int32(500))}),
		func(page *ec2.DescribeVolumesOutput) []ec2types.Volume { return page.Volumes })
	return identify("volume", items, err, func(v ec2types.Volume) (*string, []ec2types.Tag, bool) { return v.VolumeId, v.Tags, true })
}

// listClassics returns a VPC's Classic load balancers, which are what a Service gets unless it asks for another kind.
func (p *Provider) listClassics(ctx context.Context, vpc string) (listing[classictypes.LoadBalancerDescription], error) {
	items, err := allPages(ctx, classic.NewDescribeLoadBalancersPaginator(p.classic, &classic.DescribeLoadBalancersInput{}),
		func(page *classic.DescribeLoadBalancersOutput) []classictypes.LoadBalancerDescription {
			return page.LoadBalancerDescriptions
		})
	if err != nil {
		return nil, fmt.Errorf("listing Classic load balancers: %w", err)
	}
	var l listing[classictypes.LoadBalancerDescription]
	for _, b := range items {
		if name := aws.ToString(b.LoadBalancerName); name != "" && aws.ToString(b.VPCId) == vpc {
			l = append(l, &found[classictypes.LoadBalancerDescription]{kind: "Classic " + kindBalancer, id: name, is: b})
		}
	}
	byName := map[string]map[string]string{}
	indexTags(l, byName)
	for names := range slices.Chunk(slices.Sorted(maps.Keys(byName)), tagBatch) {
		out, err := p.classic.DescribeTags(ctx, &classic.DescribeTagsInput{LoadBalancerNames: names})
		if err != nil {
			return nil, fmt.Errorf("reading the tags of Classic load balancers: %w", err)
		}
		for _, d := range out.TagDescriptions {
			for _, tag := range d.Tags {
				if have := byName[aws.ToString(d.LoadBalancerName)]; have != nil {
					have[aws.ToString(tag.Key)] = aws.ToString(tag.Value)
				}
			}
		}
	}
	return l, nil
}

// deletePodInterfaces removes the detached interfaces that the Amazon VPC network made in a security group.
// It leaves one behind when its instance ends at the wrong moment, which then holds the group and a subnet for ever.
func (p *Provider) deletePodInterfaces(ctx context.Context, group string) error {
	interfaces, err := p.networkInterfaces(ctx, where("group-id", group))
	for _, i := range interfaces {
		if i.Status != ec2types.NetworkInterfaceStatusAvailable || !strings.HasPrefix(aws.ToString(i.Description), "aws-K8S-") {
			continue
		}
		if _, err := p.ec2.DeleteNetworkInterface(ctx, &ec2.DeleteNetworkInterfaceInput{NetworkInterfaceId: i.NetworkInterfaceId}); ignoreGone(err) != nil {
			return fmt.Errorf("deleting network interface %s: %w", aws.ToString(i.NetworkInterfaceId), err)
		}
	}
	return err
}

// removePodRoutes clears the routes to the cluster's pods from the shared tables that its subnets use.
func (n *network) removePodRoutes(ctx context.Context, after []*plan.Step) ([]*plan.Step, error) {
	instances, err := n.instances(ctx)
	if err != nil {
		return nil, err
	}
	ours := map[string]bool{}
	for _, i := range instances {
		ours[*i.InstanceId] = true
	}
	var steps []*plan.Step
	for _, table := range n.tablesInUse() {
		if n.owns(table.tags) {
			continue
		}
		change := plan.Change{Kind: "shared " + kindRouteTable, Name: table.id}
		if routes := n.podRoutes(table.is, ours); len(routes) > 0 {
			change.Action, change.Details = plan.Modify, []string{"- routes " + strings.Join(routes, ", ")}
		}
		steps = append(steps, n.add(change, func(ctx context.Context) error { return n.deletePodRoutes(ctx, table.id, ours) }, after...))
	}
	return steps, nil
}

// podRoutes spares a route to somebody else's live instance: another cluster may have the same range.
func (n *network) podRoutes(table ec2types.RouteTable, ours map[string]bool) []string {
	var routes []string
	for _, route := range table.Routes {
		to, err := netip.ParsePrefix(aws.ToString(route.DestinationCidrBlock))
		toPods := err == nil && n.spec.PodCIDR.Contains(to.Addr()) && to.Bits() > n.spec.PodCIDR.Bits()
		if toPods && (ours[aws.ToString(route.InstanceId)] || route.State == ec2types.RouteStateBlackhole) {
			routes = append(routes, to.String())
		}
	}
	return routes
}

// deletePodRoutes reads the table again, because agents add routes for as long as they run.
func (n *network) deletePodRoutes(ctx context.Context, table string, ours map[string]bool) error {
	l, err := n.listRouteTables(ctx, where("route-table-id", table))
	if err != nil || len(l) == 0 {
		return err
	}
	for _, to := range n.podRoutes(l[0].is, ours) {
		if _, err := n.ec2.DeleteRoute(ctx, &ec2.DeleteRouteInput{RouteTableId: &table, DestinationCidrBlock: &to}); ignoreGone(err) != nil {
			return err
		}
	}
	return nil
}
