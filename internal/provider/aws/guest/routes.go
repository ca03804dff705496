package guest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/prusik-k8s/prusik/internal/provider/aws/tags"
)

// Route implements instance.Cloud.
func (c *Cloud) Route(ctx context.Context, instance string, pods netip.Prefix) error {
	_, err := c.ec2.ModifyInstanceAttribute(ctx, &ec2.ModifyInstanceAttributeInput{
		InstanceId: &instance, SourceDestCheck: &types.AttributeBooleanValue{Value: aws.Bool(false)},
	})
	if err != nil {
		return fmt.Errorf("letting %s forward its pods' traffic: %w", instance, err)
	}
	tables, _, err := c.routeTables(ctx)
	errs := []error{err}
	for _, table := range tables {
		errs = append(errs, c.putRoute(ctx, table, pods.String(), instance))
	}
	return errors.Join(errs...)
}

// TendRoutes implements instance.Cloud. A table holds only 50 routes unless its quota is raised.
func (c *Cloud) TendRoutes(ctx context.Context, pods netip.Prefix) error {
	tables, live, err := c.routeTables(ctx)
	errs := []error{err}
	inUse := map[string]string{}
	for _, table := range tables {
		for _, route := range table.Routes {
			to, err := netip.ParsePrefix(aws.ToString(route.DestinationCidrBlock))
			switch instance := aws.ToString(route.InstanceId); {
			case err != nil || !pods.Contains(to.Addr()) || to.Bits() <= pods.Bits():
			case live[instance]:
				inUse[to.String()] = instance
			case route.State == types.RouteStateBlackhole: // any other may be another cluster's, in a shared network
				_, err := c.ec2.DeleteRoute(ctx, &ec2.DeleteRouteInput{RouteTableId: table.RouteTableId, DestinationCidrBlock: route.DestinationCidrBlock})
				errs = append(errs, err)
			}
		}
	}
	for _, table := range tables { // one may have come with a new zone
		for to, instance := range inUse {
			if _, routed := routeTo(table, to); !routed {
				errs = append(errs, c.putRoute(ctx, table, to, instance))
			}
		}
	}
	return errors.Join(errs...)
}

func routeTo(table types.RouteTable, to string) (types.Route, bool) {
	at := slices.IndexFunc(table.Routes, func(r types.Route) bool { return aws.ToString(r.DestinationCidrBlock) == to })
	if at < 0 {
		return types.Route{}, false
	}
	return table.Routes[at], true
}

func (c *Cloud) putRoute(ctx context.Context, table types.RouteTable, to, instance string) (err error) {
	switch route, exists := routeTo(table, to); {
	case !exists:
		_, err = c.ec2.CreateRoute(ctx, &ec2.CreateRouteInput{RouteTableId: table.RouteTableId, DestinationCidrBlock: &to, InstanceId: &instance})
	case aws.ToString(route.InstanceId) == instance:
	case route.State == types.RouteStateBlackhole:
		_, err = c.ec2.ReplaceRoute(ctx, &ec2.ReplaceRouteInput{RouteTableId: table.RouteTableId, DestinationCidrBlock: &to, InstanceId: &instance})
	default:
		err = fmt.Errorf("it leads to %s, which may be another cluster's: give each cluster its own nonMasqueradeCIDR", cmp.Or(aws.ToString(route.InstanceId), "something else"))
	}
	if err != nil {
		return fmt.Errorf("routing %s in %s: %w", to, aws.ToString(table.RouteTableId), err)
	}
	return nil
}

// routeTables returns the tables of the subnets that have instances, and which instances those are.
func (c *Cloud) routeTables(ctx context.Context) (tables []types.RouteTable, live map[string]bool, err error) {
	instances, err := c.describe(ctx)
	if err != nil {
		return nil, nil, err
	}
	var vpc string
	live, unrouted := map[string]bool{}, map[string]bool{}
	for _, i := range instances {
		if i.SubnetId != nil && tags.Value(i.Tags, tags.Bastion) == "" {
			vpc, live[aws.ToString(i.InstanceId)], unrouted[*i.SubnetId] = aws.ToString(i.VpcId), true, true
		}
	}
	var main []types.RouteTable
	for pages := ec2.NewDescribeRouteTablesPaginator(c.ec2, &ec2.DescribeRouteTablesInput{Filters: []types.Filter{filter("vpc-id", vpc)}}); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, nil, err
		}
		for _, table := range page.RouteTables {
			before, isMain := len(unrouted), false
			for _, association := range table.Associations {
				delete(unrouted, aws.ToString(association.SubnetId))
				isMain = isMain || aws.ToBool(association.Main)
			}
			if len(unrouted) < before {
				tables = append(tables, table)
			} else if isMain {
				main = append(main, table)
			}
		}
	}
	if len(unrouted) > 0 {
		tables = append(tables, main...)
	}
	return tables, live, nil
}
