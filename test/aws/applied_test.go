package aws_test

import (
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	scaling "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	dns "github.com/aws/aws-sdk-go-v2/service/route53/types"

	"github.com/prusik-k8s/prusik/internal/manifest"
	"github.com/prusik-k8s/prusik/internal/provider/aws/boot"
	"github.com/prusik-k8s/prusik/internal/provider/aws/tags"
	"github.com/prusik-k8s/prusik/internal/revision"
)

// applied is what an update left in the account and the store. It finds resources by kops's names,
// and returns the zero value for one that is missing.
type applied struct {
	*account
	inventory
	// node and launches, the template version that is pinned, go by group.
	node     map[string]revision.Node
	launches map[string]*ec2types.ResponseLaunchTemplateData
	// subject is the field that is being checked.
	subject string
}

func (a *account) applied() *applied {
	c := &applied{account: a, inventory: a.inventory(), node: a.nodes(a.state().Proven), launches: map[string]*ec2types.ResponseLaunchTemplateData{}}
	for _, g := range a.set.Groups {
		pin := templateOf(c.group(g.Name()))
		if pin == nil {
			a.Fatalf("%s has no Auto Scaling group with a launch template", g.Name())
		}
		pinned := &ec2.DescribeLaunchTemplateVersionsInput{LaunchTemplateName: pin.LaunchTemplateName, Versions: []string{*pin.Version}}
		c.launches[g.Name()] = must(a.ec2.DescribeLaunchTemplateVersions(a.Context(), pinned)).LaunchTemplateVersions[0].LaunchTemplateData
	}
	return c
}

// is compares values as they print.
func (c *applied) is(got, want any) {
	c.Helper()
	c.equal(c.subject, fmt.Sprint(got), fmt.Sprint(want))
}

func (c *applied) has(got []string, want string) {
	c.Helper()
	if !slices.Contains(got, want) {
		c.Errorf("%s: %q is not among %q", c.subject, want, got)
	}
}

func (c *applied) contains(got, want string) {
	c.Helper()
	if !strings.Contains(got, want) {
		c.Errorf("%s: %q is not in %q", c.subject, want, got)
	}
}

func templateOf(group scaling.AutoScalingGroup) *scaling.LaunchTemplateSpecification {
	if mixed := group.MixedInstancesPolicy; mixed != nil {
		return mixed.LaunchTemplate.LaunchTemplateSpecification
	}
	return group.LaunchTemplate
}

func (c *applied) group(name string) scaling.AutoScalingGroup {
	if c.set.Group(name).Spec.Role == manifest.RoleControlPlane {
		name += ".masters"
	}
	return first(c.Groups, func(g scaling.AutoScalingGroup) bool { return *g.AutoScalingGroupName == name+"."+c.Cluster })
}

// groupsIn returns the names of the groups that have one of the roles.
func (c *applied) groupsIn(roles ...manifest.Role) (names []string) {
	for _, g := range c.set.Groups {
		if slices.Contains(roles, g.Spec.Role) {
			names = append(names, g.Name())
		}
	}
	return names
}

// nodesIn is groupsIn for node revisions.
func (c *applied) nodesIn(roles ...manifest.Role) (nodes []revision.Node) {
	for _, name := range c.groupsIn(roles...) {
		nodes = append(nodes, c.node[name])
	}
	return nodes
}

func (c *applied) subnet(name string) ec2types.Subnet {
	id := first(c.set.Cluster.Spec.Subnets, func(s manifest.Subnet) bool { return s.Name == name }).ID
	return first(c.Subnets, func(s ec2types.Subnet) bool {
		return *s.SubnetId == id || tags.Value(s.Tags, "Name") == name+"."+c.Cluster
	})
}

// vpc returns the VPC that the cluster's instances are in.
func (c *applied) vpc() ec2types.Vpc {
	id := str(c.securityGroup("nodes").VpcId)
	return first(c.VPCs, func(v ec2types.Vpc) bool { return *v.VpcId == id })
}

// defaultRoute returns the ID of the gateway through which a subnet reaches the internet.
func (c *applied) defaultRoute(subnet string) string {
	id := str(c.subnet(subnet).SubnetId)
	table := first(c.RouteTables, func(t ec2types.RouteTable) bool {
		return slices.ContainsFunc(t.Associations, func(a ec2types.RouteTableAssociation) bool { return str(a.SubnetId) == id })
	})
	route := first(table.Routes, func(r ec2types.Route) bool { return str(r.DestinationCidrBlock) == "0.0.0.0/0" })
	return str(route.GatewayId) + str(route.NatGatewayId)
}

func (c *applied) securityGroup(name string) ec2types.SecurityGroup {
	return first(c.SecurityGroups, func(g ec2types.SecurityGroup) bool { return *g.GroupName == name+"."+c.Cluster })
}

// sources returns the ranges from which a security group lets in TCP to a port.
func (c *applied) sources(group string, port int32) (ranges []string) {
	for _, rule := range c.securityGroup(group).IpPermissions {
		if str(rule.IpProtocol) != "tcp" || port < *rule.FromPort || port > *rule.ToPort {
			continue
		}
		for _, r := range rule.IpRanges {
			ranges = append(ranges, *r.CidrIp)
		}
		for _, r := range rule.Ipv6Ranges {
			ranges = append(ranges, *r.CidrIpv6)
		}
	}
	return ranges
}

// balancer returns the load balancer named api or bastion.
func (c *applied) balancer(name string) elbtypes.LoadBalancer {
	return first(c.Balancers, func(b elbtypes.LoadBalancer) bool { return strings.HasPrefix(*b.LoadBalancerName, name+"-") })
}

func (c *applied) listener(balancer string, port int32) elbtypes.Listener {
	arn := str(c.balancer(balancer).LoadBalancerArn)
	return first(c.Listeners, func(l elbtypes.Listener) bool { return *l.LoadBalancerArn == arn && *l.Port == port })
}

// forwards checks that a listener leads to each group of a role.
func (c *applied) forwards(l elbtypes.Listener, protocol string, to manifest.Role) {
	c.Helper()
	c.is(l.Protocol, protocol)
	action := first(l.DefaultActions, func(a elbtypes.Action) bool { return a.Type == elbtypes.ActionTypeEnumForward })
	for _, name := range c.groupsIn(to) {
		c.has(c.group(name).TargetGroupARNs, str(action.TargetGroupArn))
	}
}

// pointsAt checks that a name is an alias of a load balancer.
func (c *applied) pointsAt(name, balancer string) {
	c.Helper()
	record := first(c.Records, func(r dns.ResourceRecordSet) bool { return *r.Name == name+"." && r.Type == dns.RRTypeA })
	if record.AliasTarget == nil {
		c.Errorf("%s: %s is no alias", c.subject, name)
		return
	}
	c.is(strings.TrimSuffix(*record.AliasTarget.DNSName, "."), str(c.balancer(balancer).DNSName))
}

// role takes a key of additionalPolicies.
func (c *applied) role(key string) role {
	return first(c.Roles, func(r role) bool { return r.Name == key+"s."+c.Cluster })
}

func (c *applied) etcdVolume(group string) ec2types.Volume {
	for _, founder := range c.state().Orders.Origin.Founders {
		if founder.Group == group {
			return first(c.Volumes, func(v ec2types.Volume) bool { return tags.Value(v.Tags, tags.Volume) == founder.Volume })
		}
	}
	return ec2types.Volume{}
}

func (c *applied) instancesOf(group string) []ec2types.Instance {
	return slices.DeleteFunc(slices.Clone(c.Instances), func(i ec2types.Instance) bool { return tags.Value(i.Tags, tags.Group) != group })
}

func (c *applied) userData(group string) string {
	packed := base64.NewDecoder(base64.StdEncoding, strings.NewReader(str(c.launches[group].UserData)))
	return string(must(io.ReadAll(must(gzip.NewReader(packed)))))
}

// boot returns what the user data tells a group's agents.
func (c *applied) boot(group string) (config boot.Config) {
	_, rest, _ := strings.Cut(c.userData(group), "config='")
	c.is(json.NewDecoder(strings.NewReader(rest)).Decode(&config), nil)
	return config
}

// server returns the URL in the kubeconfig that update exported.
func (c *applied) server() string { return strings.TrimSuffix(must(c.Admin()).Host, ":443") }
