package aws

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/prusik-k8s/prusik/internal/manifest"
	"github.com/prusik-k8s/prusik/internal/provider"
	"github.com/prusik-k8s/prusik/internal/revision"
)

// The prefixes of the names of load balancers and target groups. The bastions' target group is named like their balancer.
const (
	apiBalancer     = "api"
	bastionBalancer = "bastion"
	plainTargets    = "tcp"
	tlsTargets      = "tls"
	joinTargets     = "kops-controller"
)

// tlsBypassPort passes connections through when port 443 ends TLS.
const tlsBypassPort = 8443

const crossZoneAttribute = "load_balancing.cross_zone.enabled"

// front is a load balancer that the manifest needs.
type front struct {
	*resource
	// is holds the DNS name and zone as soon as the id is known.
	is balancer
}

// passThroughPort returns the port of the API's load balancer on which client certificates reach the API server.
func passThroughPort(spec *manifest.ClusterSpec) int32 {
	if spec.API.LoadBalancer.SSLCertificate != "" {
		return tlsBypassPort
	}
	return revision.APIPort
}

// Endpoint implements provider.Infrastructure.
func (p *Provider) Endpoint(ctx context.Context) (string, error) {
	spec := &p.applied().Cluster.Spec
	if spec.API.LoadBalancer == nil {
		return "https://" + spec.MasterPublicName, nil
	}
	name := p.balancerName(apiBalancer)
	balancers, _, err := p.listBalancers(ctx, func(have, _ string) bool { return have == name })
	if err != nil {
		return "", err
	}
	f := balancers.first(func(f *found[balancer]) bool { return p.owns(f.tags) })
	if f == nil {
		return "", fmt.Errorf("the API has no load balancer yet: %w", provider.ErrAbsent)
	}
	// The listeners decide, because the manifest may have gained or lost its certificate since it was applied.
	if err := p.readListeners(ctx, f); err != nil {
		return "", err
	}
	for _, port := range []int32{passThroughPort(spec), revision.APIPort, tlsBypassPort} {
		if l := f.is.listeners.first(named[elbtypes.Listener](listenerName(name, port))); l != nil && l.is.Protocol == elbtypes.ProtocolEnumTcp {
			return strings.TrimSuffix(fmt.Sprintf("https://%s:%d", *f.is.DNSName, port), ":443"), nil
		}
	}
	return "", errors.New("the API's load balancer has no listener that lets client certificates through: run update cluster --yes")
}

func (n *network) planAPIBalancer() {
	lb := n.spec.API.LoadBalancer
	if lb == nil {
		if n.byBalancer() {
			n.refusef("with dns None, workers find the API through its load balancer: set api.loadBalancer")
		}
		return
	}
	if lb.SSLCertificate != "" && n.byBalancer() {
		n.refusef("with dns None, workers need port 443 of the load balancer to let their certificates through, " +
			"but sslCertificate ends TLS there: remove it, or use Public or Private DNS")
	}
	if lb.Class != "Network" {
		n.plan.Notef("The API gets a Network load balancer, although the manifest says or implies Classic; set api.loadBalancer.class to Network.")
	}
	n.api = n.planBalancer(apiBalancer, lb.Type, manifest.RoleControlPlane, n.securityGroups[sgAPIBalancer], lb.AdditionalSecurityGroups)
	targets := func(prefix string, protocol elbtypes.ProtocolEnum, port int32) *resource {
		return n.planTargetGroup(prefix, manifest.RoleControlPlane, protocol, port)
	}
	passing := n.planListener(n.api, listener{port: passThroughPort(n.spec), targets: targets(plainTargets, elbtypes.ProtocolEnumTcp, revision.APIPort)})
	if lb.SSLCertificate != "" {
		n.planListener(n.api, listener{
			port: revision.APIPort, targets: targets(tlsTargets, elbtypes.ProtocolEnumTls, revision.APIPort),
			certificate: lb.SSLCertificate, policy: lb.SSLPolicy,
		}, passing)
	}
	if n.byBalancer() {
		n.planListener(n.api, listener{port: revision.JoinPort, targets: targets(joinTargets, elbtypes.ProtocolEnumTcp, revision.JoinPort)})
	}
}

func (n *network) planBastionBalancer() {
	if !n.hasBastion() {
		return
	}
	reach := manifest.BalancerPublic
	if bastion := n.spec.Topology.Bastion; bastion != nil {
		reach = bastion.LoadBalancer.Type
	}
	n.bastion = n.planBalancer(bastionBalancer, reach, manifest.RoleBastion, n.securityGroups[sgBastionBalancer], nil)
	n.planListener(n.bastion, listener{port: sshPort, targets: n.planTargetGroup(bastionBalancer, manifest.RoleBastion, elbtypes.ProtocolEnumTcp, sshPort)})
}

// keepNamed is keep for what has a name that is unique in the region, so that any namesake is in the way.
func keepNamed[T any](n *network, l listing[T], name string) *found[T] {
	f := l.first(named[T](name))
	if f != nil && !n.owns(f.tags) {
		n.refusals = append(n.refusals, n.foreign(f.kind, name))
		return nil
	}
	return keep(n, l, name, named[T](name))
}

func (n *network) planBalancer(prefix, reach string, role manifest.Role, group *resource, moreGroups []string) *front {
	b := &front{resource: n.resource(kindBalancer, n.balancerName(prefix))}
	b.tags["Name"] = prefix + "." + n.name
	scheme := elbtypes.LoadBalancerSchemeEnumInternetFacing
	if reach == manifest.BalancerInternal {
		scheme = elbtypes.LoadBalancerSchemeEnumInternal
	}
	groups := func() []string {
		return slices.Compact(slices.Sorted(slices.Values(append([]string{group.id}, moreGroups...))))
	}
	f := keepNamed(n, n.have.balancers, b.Name)
	if f != nil {
		b.is = f.is
	}
	subnets := n.balancerSubnets(b, reach, role)
	if f == nil {
		n.createBalancer(b, scheme, subnets, group, groups)
	} else {
		if f.is.Scheme != scheme {
			n.refusef("load balancer %s is %s and cannot become %s, nor can a second of that name stand beside it: "+
				"if it may be unreachable for some minutes and change its address, delete it yourself and update again", b.Name, f.is.Scheme, scheme)
		}
		n.adopt(b.resource, f.id, f.tags)
		n.moveBalancer(b, subnets)
		n.guardBalancer(b, group, groups)
	}
	// A roll leaves a zone without a target for a while, and clients may hold on to that zone's address.
	if !b.is.crossZone {
		b.correct("cross-zone off -> on", func(ctx context.Context) error {
			return errOf(n.newELB.ModifyLoadBalancerAttributes(ctx, &elb.ModifyLoadBalancerAttributesInput{
				LoadBalancerArn: &b.id, Attributes: []elbtypes.LoadBalancerAttribute{{Key: new(crossZoneAttribute), Value: new("true")}},
			}))
		})
	}
	n.commit(b.resource)
	return b
}

func (n *network) createBalancer(b *front, scheme elbtypes.LoadBalancerSchemeEnum, byZone map[string]*resource, group *resource, groups func() []string) {
	subnets := slices.Collect(maps.Values(byZone))
	detail := fmt.Sprintf("Network, %s, in %s", scheme, strings.Join(slices.Sorted(maps.Keys(byZone)), ", "))
	b.create(detail, func(ctx context.Context) (*string, error) {
		// A repeat with the same name and settings returns the first.
		out, err := n.newELB.CreateLoadBalancer(ctx, &elb.CreateLoadBalancerInput{
			Name: &b.Name, Type: elbtypes.LoadBalancerTypeEnumNetwork, Scheme: scheme,
			Subnets: idsOf(subnets), SecurityGroups: groups(), Tags: elbTags(b.tags),
		})
		if err != nil || len(out.LoadBalancers) == 0 {
			return nil, err
		}
		b.is.LoadBalancer = out.LoadBalancers[0]
		return b.is.LoadBalancerArn, nil
	}, append(subnets, group, n.gateway)...)
}

// balancerSubnets picks one subnet a zone, and stays with the one in use while the manifest has it.
func (n *network) balancerSubnets(b *front, reach string, role manifest.Role) map[string]*resource {
	types := []string{manifest.SubnetUtility, manifest.SubnetPublic}
	if reach == manifest.BalancerInternal {
		types = []string{manifest.SubnetPrivate, manifest.SubnetPublic, manifest.SubnetUtility}
	}
	byZone, inUse := map[string]*resource{}, subnetsOf(b.is)
	for _, subnet := range n.spec.Subnets {
		if choice := n.subnetsIn(subnet.Zone, types...); len(choice) > 0 {
			byZone[subnet.Zone] = choice[max(0, slices.IndexFunc(choice, func(r *resource) bool { return r.id != "" && r.id == inUse[subnet.Zone] }))]
		}
	}
	for _, g := range n.set.Groups {
		for _, subnet := range g.Spec.Subnets {
			if zone := n.set.Zone(subnet); g.Spec.Role == role && byZone[zone] == nil {
				n.refusef("load balancer %s is public and would not reach group %s in %s: add a Utility subnet there, or make it Internal", b.Name, g.Name(), zone)
			}
		}
	}
	return byZone
}

// subnetsOf returns a load balancer's subnets by zone.
func subnetsOf(b balancer) map[string]string {
	byZone := map[string]string{}
	for _, z := range b.AvailabilityZones {
		byZone[*z.ZoneName] = *z.SubnetId
	}
	return byZone
}

// moveBalancer adds zones at once, and leaves subnets only when the plan prunes.
// Within a zone, AWS wants the old subnet gone before the new one comes.
func (n *network) moveBalancer(b *front, want map[string]*resource) {
	have := subnetsOf(b.is)
	var staying, leaving, coming, following []*resource
	for _, zone := range slices.Sorted(maps.Keys(have)) {
		if w := want[zone]; w != nil && w.id == have[zone] {
			staying = append(staying, w)
		} else {
			leaving = append(leaving, &resource{id: have[zone]})
		}
	}
	for _, zone := range slices.Sorted(maps.Keys(want)) {
		if have[zone] == "" {
			coming = append(coming, want[zone])
		} else if have[zone] != want[zone].id {
			following = append(following, want[zone])
		}
	}
	if len(staying)+len(coming) == 0 && len(following) > 0 {
		n.refusef("load balancer %s cannot leave all its subnets at once: keep one, or add a subnet in another zone first", b.Name)
	}
	set := func(sign string, changed []*resource, subnets ...[]*resource) {
		if len(changed) == 0 {
			return
		}
		for _, subnet := range changed {
			b.Details = append(b.Details, sign+" subnet "+subnet.label())
		}
		b.change("", func(ctx context.Context) error {
			return repeat(ctx, releaseLimit, func() error { // It takes minutes to leave a subnet.
				return errOf(n.newELB.SetSubnets(ctx, &elb.SetSubnetsInput{LoadBalancerArn: &b.id, Subnets: idsOf(slices.Concat(subnets...))}))
			}, func(err error) bool { return hasCode(err, "ResourceInUse") })
		}, changed...)
	}
	set("+", coming, staying, leaving, coming)
	if n.prune {
		set("-", leaving, staying, coming)
		set("+", following, staying, coming, following)
	}
}

// guardBalancer sets a load balancer's security groups. One that was dropped from the manifest stays until the plan prunes.
func (n *network) guardBalancer(b *front, own *resource, wanted func() []string) {
	have := slices.Sorted(slices.Values(b.is.SecurityGroups))
	want := func() []string {
		if n.prune {
			return wanted()
		}
		return slices.Compact(slices.Sorted(slices.Values(append(wanted(), have...))))
	}
	if !slices.Equal(have, want()) {
		b.change(fmt.Sprintf("security groups %v -> %v", have, want()), func(ctx context.Context) error {
			return errOf(n.newELB.SetSecurityGroups(ctx, &elb.SetSecurityGroupsInput{LoadBalancerArn: &b.id, SecurityGroups: want()}))
		}, own)
	}
}
