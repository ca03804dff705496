package aws_test

import (
	"encoding/json"
	"fmt"
	"net/url"
	"reflect"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	scaling "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	iamtypes "github.com/aws/aws-sdk-go-v2/service/iam/types"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	dns "github.com/aws/aws-sdk-go-v2/service/route53/types"
)

// inventory is everything in the account, whoever made it and however it is tagged.
type inventory struct {
	VPCs           []ec2types.Vpc
	DHCPOptions    []ec2types.DhcpOptions
	Gateways       []ec2types.InternetGateway
	Subnets        []ec2types.Subnet
	RouteTables    []ec2types.RouteTable
	NATs           []ec2types.NatGateway
	Addresses      []ec2types.Address
	SecurityGroups []ec2types.SecurityGroup
	KeyPairs       []ec2types.KeyPairInfo
	Volumes        []ec2types.Volume
	Instances      []ec2types.Instance
	Templates      []ec2types.LaunchTemplate
	Groups         []scaling.AutoScalingGroup
	Balancers      []elbtypes.LoadBalancer
	Listeners      []elbtypes.Listener
	TargetGroups   []elbtypes.TargetGroup
	Roles          []role
	Profiles       []iamtypes.InstanceProfile
	Records        []dns.ResourceRecordSet
}

type role struct {
	Name string
	// Inline holds policy documents by name, and Attached the ARNs of managed policies.
	Inline   map[string]string
	Attached []string
}

func (a *account) inventory() inventory {
	ctx := a.Context()
	all := inventory{
		VPCs:           must(a.ec2.DescribeVpcs(ctx, nil)).Vpcs,
		DHCPOptions:    must(a.ec2.DescribeDhcpOptions(ctx, nil)).DhcpOptions,
		Gateways:       must(a.ec2.DescribeInternetGateways(ctx, nil)).InternetGateways,
		Subnets:        must(a.ec2.DescribeSubnets(ctx, nil)).Subnets,
		RouteTables:    must(a.ec2.DescribeRouteTables(ctx, nil)).RouteTables,
		NATs:           must(a.ec2.DescribeNatGateways(ctx, nil)).NatGateways,
		Addresses:      must(a.ec2.DescribeAddresses(ctx, nil)).Addresses,
		SecurityGroups: must(a.ec2.DescribeSecurityGroups(ctx, nil)).SecurityGroups,
		KeyPairs:       must(a.ec2.DescribeKeyPairs(ctx, nil)).KeyPairs,
		Volumes:        must(a.ec2.DescribeVolumes(ctx, nil)).Volumes,
		Templates:      must(a.ec2.DescribeLaunchTemplates(ctx, &ec2.DescribeLaunchTemplatesInput{MaxResults: new(int32(200))})).LaunchTemplates,
		Groups:         must(a.scaling.DescribeAutoScalingGroups(ctx, &autoscaling.DescribeAutoScalingGroupsInput{MaxRecords: new(int32(100))})).AutoScalingGroups,
		Balancers:      must(a.elb.DescribeLoadBalancers(ctx, nil)).LoadBalancers,
		TargetGroups:   must(a.elb.DescribeTargetGroups(ctx, nil)).TargetGroups,
		Profiles:       must(a.iam.ListInstanceProfiles(ctx, nil)).InstanceProfiles,
		Roles:          a.roles(),
	}
	for _, reservation := range must(a.ec2.DescribeInstances(ctx, nil)).Reservations {
		all.Instances = append(all.Instances, reservation.Instances...)
	}
	for _, balancer := range all.Balancers {
		listeners := must(a.elb.DescribeListeners(ctx, &elb.DescribeListenersInput{LoadBalancerArn: balancer.LoadBalancerArn}))
		all.Listeners = append(all.Listeners, listeners.Listeners...)
	}
	for _, zone := range must(a.route53.ListHostedZones(ctx, nil)).HostedZones {
		records := must(a.route53.ListResourceRecordSets(ctx, &route53.ListResourceRecordSetsInput{HostedZoneId: zone.Id}))
		all.Records = append(all.Records, records.ResourceRecordSets...)
	}
	// AWS lists these for a while after they have gone.
	all.NATs = slices.DeleteFunc(all.NATs, func(n ec2types.NatGateway) bool { return n.State == ec2types.NatGatewayStateDeleted })
	all.Instances = slices.DeleteFunc(all.Instances, func(i ec2types.Instance) bool { return i.State.Name == ec2types.InstanceStateNameTerminated })
	return all
}

func (a *account) roles() (roles []role) {
	ctx := a.Context()
	for _, listed := range must(a.iam.ListRoles(ctx, nil)).Roles {
		r := role{Name: *listed.RoleName, Inline: map[string]string{}}
		for _, name := range must(a.iam.ListRolePolicies(ctx, &iam.ListRolePoliciesInput{RoleName: &r.Name})).PolicyNames {
			policy := must(a.iam.GetRolePolicy(ctx, &iam.GetRolePolicyInput{RoleName: &r.Name, PolicyName: &name}))
			r.Inline[name] = must(url.PathUnescape(*policy.PolicyDocument))
		}
		for _, policy := range must(a.iam.ListAttachedRolePolicies(ctx, &iam.ListAttachedRolePoliciesInput{RoleName: &r.Name})).AttachedPolicies {
			r.Attached = append(r.Attached, *policy.PolicyArn)
		}
		roles = append(roles, r)
	}
	return roles
}

// describe returns each resource as one line, with all of its fields.
func (all inventory) describe() (lines []string) {
	for kind, list := range reflect.ValueOf(all).Fields() {
		for _, resource := range list.Seq2() {
			lines = append(lines, fmt.Sprintf("%s %s", kind.Name, must(json.Marshal(resource.Interface()))))
		}
	}
	return lines
}

// wantInventory reports every resource that has appeared, gone or changed in any way since want was taken.
func (a *account) wantInventory(want inventory) {
	a.Helper()
	was, is := want.describe(), a.inventory().describe()
	for _, line := range is {
		if !slices.Contains(was, line) {
			a.Errorf("new or changed: %s", line)
		}
	}
	for _, line := range was {
		if !slices.Contains(is, line) {
			a.Errorf("gone or changed: %s", line)
		}
	}
}
