package aws

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/prusik-k8s/prusik/internal/manifest"
	"github.com/prusik-k8s/prusik/internal/plan"
	"github.com/prusik-k8s/prusik/internal/revision"
)

// The first labels of the security groups' names.
const (
	sgControlPlane    = "masters"
	sgNodes           = "nodes"
	sgBastion         = "bastion"
	sgAPIBalancer     = "api-elb"
	sgBastionBalancer = "bastion-elb"
)

var sgLabels = []string{sgControlPlane, sgNodes, sgBastion, sgAPIBalancer, sgBastionBalancer}

func (p *Provider) securityGroupNames() []string {
	var names []string
	for _, label := range sgLabels {
		names = append(names, label+"."+p.name)
	}
	return names
}

const sshPort = 22

var (
	everything = ports{"-1", 0, 0}
	// tooBig is the ICMP message on which path MTU discovery depends.
	tooBig = ports{"icmp", 3, 4}
)

func tcp(port int32) ports { return ports{"tcp", port, port} }

// workerPorts returns what workers may reach on the control plane: all but etcd, and the API server that may not be proven yet.
func workerPorts() []ports {
	open, next := []ports{{"udp", 1, 65535}, {"icmp", -1, -1}}, int32(1)
	for _, closed := range [][2]int32{
		{revision.EtcdPeerPort, revision.EtcdPeerPort + 1},
		{revision.OwnAPIPort, revision.OwnAPIPort},
		{revision.EtcdHTTPPort, revision.EtcdHTTPPort + 1},
		{revision.EtcdClientPort, revision.EtcdClientPort + 1},
	} {
		open, next = append(open, ports{"tcp", next, closed[0] - 1}), closed[1]+1
	}
	return append(open, ports{"tcp", next, 65535})
}

// ingress returns the rules of each security group that the cluster needs. A source that is a group is given by its label.
func (n *network) ingress() map[string][]rule {
	rules := map[string][]rule{}
	allow := func(to string, from []string, open ...ports) {
		rules[to] = slices.Grow(rules[to], 1) // A group is needed even if it lets nothing in.
		for _, source := range from {
			for _, ports := range open {
				if r := (rule{ports, canonicalSource(source), true}); !slices.Contains(rules[to], r) {
					rules[to] = append(rules[to], r)
				}
			}
		}
	}
	workers := []string{sgNodes}
	// The other networks wrap packets in UDP, or give pods their node's security group.
	if network := n.spec.Networking; network == "calico" || network == "cni" {
		allow(sgControlPlane, workers, ports{"4", 0, 0}) // IP in IP
	}
	if slices.Contains([]string{"kubenet", "calico", "cni"}, n.spec.Networking) { // Pods' packets may cross the VPC with their own addresses.
		workers = append(workers, n.spec.PodCIDR.String())
	}
	allow(sgControlPlane, []string{sgControlPlane}, everything)
	allow(sgControlPlane, workers, workerPorts()...)
	allow(sgNodes, append(workers, sgControlPlane), everything)
	allow(sgNodes, n.spec.NodePortAccess, ports{"tcp", 30000, 32767}, ports{"udp", 30000, 32767})

	ssh := n.spec.SSHAccess
	if n.hasBastion() {
		allow(sgBastionBalancer, ssh, tcp(sshPort), tooBig)
		allow(sgBastion, []string{sgBastionBalancer}, tcp(sshPort), tooBig)
		ssh = []string{sgBastion}
	}
	allow(sgControlPlane, ssh, tcp(sshPort))
	allow(sgNodes, ssh, tcp(sshPort))

	if n.spec.API.LoadBalancer == nil {
		allow(sgControlPlane, n.spec.KubernetesAPIAccess, tcp(revision.APIPort))
		return rules
	}
	allow(sgAPIBalancer, n.spec.KubernetesAPIAccess, tcp(revision.APIPort), tcp(passThroughPort(n.spec)), tooBig)
	allow(sgControlPlane, []string{sgAPIBalancer}, tcp(revision.APIPort), tooBig)
	if n.byBalancer() {
		allow(sgAPIBalancer, []string{sgNodes, sgControlPlane}, tcp(revision.APIPort), tcp(revision.JoinPort))
		allow(sgControlPlane, []string{sgAPIBalancer}, tcp(revision.JoinPort))
	}
	return rules
}

func (n *network) hasBastion() bool {
	return slices.ContainsFunc(n.set.Groups, func(g *manifest.InstanceGroup) bool { return g.Spec.Role == manifest.RoleBastion })
}

// byBalancer reports whether workers find the API at the load balancer's private addresses.
func (n *network) byBalancer() bool { return n.spec.Topology.DNS.Type == manifest.DNSNone }

// planSecurityGroups makes the groups before any rule, since their rules name one another.
func (n *network) planSecurityGroups() {
	rules, have := n.ingress(), map[string]*found[ec2types.SecurityGroup]{}
	labels := slices.DeleteFunc(slices.Clone(sgLabels), func(label string) bool { return rules[label] == nil })
	for _, label := range labels {
		r := n.resource(kindSecurityGroup, label+"."+n.name)
		n.securityGroups[label] = r
		if have[label] = n.findSecurityGroup(r.Name); have[label] != nil {
			r.id = have[label].id
		} else {
			n.createSecurityGroup(r, len(rules[label]))
		}
	}
	for _, label := range labels {
		group := n.securityGroups[label]
		r := n.resource(kindSecurityGroup, group.Name)
		if f := have[label]; f != nil {
			n.adopt(r, f.id, f.tags)
			n.planRules(r, group, rules[label], rulesOf(f.is.IpPermissions))
			n.planEgressRule(r, f.is)
		} else {
			r.Action = "" // The line of its creation covers this.
			n.planRules(r, group, rules[label], nil)
		}
		n.commit(r)
	}
}

// findSecurityGroup also refuses an untagged namesake in the VPC, beside which ours could not be made.
func (n *network) findSecurityGroup(name string) *found[ec2types.SecurityGroup] {
	for _, f := range n.have.securityGroups {
		if f.name == name && *f.is.VpcId == n.vpc.id && !n.owns(f.tags) && !n.claims(f.tags) {
			n.refusals = append(n.refusals, n.foreign(f.kind, name+" ("+f.id+")"))
		}
	}
	return keep(n, n.have.securityGroups, name, named[ec2types.SecurityGroup](name))
}

func (n *network) createSecurityGroup(r *resource, rules int) {
	createOnce(n, r, fmt.Sprint(rules, " inbound rules"), n.have.securityGroups, n.listSecurityGroups, func(ctx context.Context) (*string, error) {
		out, err := n.ec2.CreateSecurityGroup(ctx, &ec2.CreateSecurityGroupInput{
			VpcId: &n.vpc.id, GroupName: &r.Name, Description: new("Made by prusik for " + n.name),
			TagSpecifications: tagged(ec2types.ResourceTypeSecurityGroup, r.tags),
		}, noRetry)
		if err != nil {
			return nil, err
		}
		return out.GroupId, nil
	}, n.vpc)
	n.commit(r)
}

// planEgressRule restores the rule with which every group starts.
func (n *network) planEgressRule(r *resource, have ec2types.SecurityGroup) {
	out := rule{everything, anywhere, true}
	if !slices.ContainsFunc(rulesOf(have.IpPermissionsEgress), out.same) {
		r.change("+ all to "+anywhere, func(ctx context.Context) error {
			_, err := n.ec2.AuthorizeSecurityGroupEgress(ctx, &ec2.AuthorizeSecurityGroupEgressInput{GroupId: &r.id, IpPermissions: permissions([]rule{out})})
			return ignore(err, "InvalidPermission.Duplicate")
		})
	}
}

// removeSecurityGroups first drops the rules by which groups name one another: a group that is named cannot be deleted.
func (n *network) removeSecurityGroups(doomed listing[ec2types.SecurityGroup], after []*plan.Step) []*plan.Step {
	unlinked := slices.Clone(after)
	for _, f := range doomed {
		links := slices.DeleteFunc(rulesOf(f.is.IpPermissions), func(r rule) bool { return r.source == f.id || doomed.byID(r.source) == nil })
		if len(links) > 0 {
			unlinked = append(unlinked, n.add(plan.Change{Kind: f.kind, Name: f.name}, func(ctx context.Context) error {
				return ignoreGone(n.revoke(ctx, f.id, links))
			}, after...))
		}
	}
	return removeEach(n, doomed, unlinked, func(ctx context.Context, f *found[ec2types.SecurityGroup]) error {
		_, err := n.ec2.DeleteSecurityGroup(ctx, &ec2.DeleteSecurityGroupInput{GroupId: &f.id})
		if hasCode(err, "DependencyViolation") {
			return cmp.Or(n.deletePodInterfaces(ctx, f.id), err)
		}
		return err
	})
}
