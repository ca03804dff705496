package aws_test

import (
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/route53"

	"github.com/prusik-k8s/prusik/internal/manifest"
	"github.com/prusik-k8s/prusik/internal/provider/aws/awstest"
)

// makeShared makes what the cluster's owner would have made before it: the hosted zone, and the network that it names.
func (a *account) makeShared() {
	must(a.route53.CreateHostedZone(a.Context(), &route53.CreateHostedZoneInput{Name: new("example.com"), CallerReference: new("shared")}))
	if spec := a.set.Cluster.Spec; spec.NetworkID != "" {
		a.makeSharedNetwork(spec)
	}
}

func (a *account) makeSharedNetwork(spec manifest.ClusterSpec) {
	ctx, vpc := a.Context(), &spec.NetworkID
	must(a.ec2.CreateVpc(ctx, &ec2.CreateVpcInput{CidrBlock: new(spec.NetworkCIDR.String())}, awstest.WithID(*vpc)))
	for _, cidr := range spec.AdditionalNetworkCIDRs {
		must(a.ec2.AssociateVpcCidrBlock(ctx, &ec2.AssociateVpcCidrBlockInput{VpcId: vpc, CidrBlock: new(cidr.String())}))
	}
	gateway := must(a.ec2.CreateInternetGateway(ctx, nil)).InternetGateway.InternetGatewayId
	must(a.ec2.AttachInternetGateway(ctx, &ec2.AttachInternetGatewayInput{VpcId: vpc, InternetGatewayId: gateway}))
	for _, s := range spec.Subnets {
		subnet := &ec2.CreateSubnetInput{VpcId: vpc, CidrBlock: new(s.CIDR.String()), AvailabilityZone: &s.Zone}
		must(a.ec2.CreateSubnet(ctx, subnet, awstest.WithID(s.ID)))
	}
	utility := first(spec.Subnets, func(s manifest.Subnet) bool { return s.Type == manifest.SubnetUtility })
	for _, s := range spec.Subnets {
		table := must(a.ec2.CreateRouteTable(ctx, &ec2.CreateRouteTableInput{VpcId: vpc})).RouteTable.RouteTableId
		route := &ec2.CreateRouteInput{RouteTableId: table, DestinationCidrBlock: new("0.0.0.0/0"), GatewayId: gateway}
		if strings.HasPrefix(s.Egress, "nat-") {
			address := must(a.ec2.AllocateAddress(ctx, nil)).AllocationId
			must(a.ec2.CreateNatGateway(ctx, &ec2.CreateNatGatewayInput{SubnetId: &utility.ID, AllocationId: address}, awstest.WithID(s.Egress)))
			route.GatewayId, route.NatGatewayId = nil, &s.Egress
		}
		must(a.ec2.CreateRoute(ctx, route))
		must(a.ec2.AssociateRouteTable(ctx, &ec2.AssociateRouteTableInput{RouteTableId: table, SubnetId: &s.ID}))
	}
}
