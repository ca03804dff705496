package rig

import (
	"context"
	"errors"
	"net/netip"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

// followRoutes copies to the router the routes that lead to instances.
func (r *Rig) followRoutes(ctx context.Context, described map[string]types.Instance) error {
	out, err := r.ec2.DescribeRouteTables(ctx, &ec2.DescribeRouteTablesInput{})
	if err != nil {
		return err
	}
	wanted := map[netip.Prefix]netip.Addr{}
	for _, table := range out.RouteTables {
		for _, route := range table.Routes {
			id := aws.ToString(route.InstanceId)
			// EC2 drops other addresses' packets at an instance that checks sources and destinations.
			if i := r.instance(id); i != nil && i.running() && !aws.ToBool(described[id].SourceDestCheck) {
				wanted[netip.MustParsePrefix(*route.DestinationCidrBlock)] = i.Address
			}
		}
	}
	for pods := range r.routes {
		if !wanted[pods].IsValid() {
			r.network.Unroute(pods)
		}
	}
	for pods, via := range wanted {
		err = errors.Join(err, r.network.Route(pods, via))
	}
	r.routes = wanted
	return err
}
