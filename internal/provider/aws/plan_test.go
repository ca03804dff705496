package aws

import (
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	classic "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	classictypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	dnstypes "github.com/aws/aws-sdk-go-v2/service/route53/types"

	"github.com/prusik-k8s/prusik/internal/manifest"
	"github.com/prusik-k8s/prusik/internal/provider/aws/awstest"
	"github.com/prusik-k8s/prusik/internal/provider/aws/tags"
)

func TestNamesAreKops(t *testing.T) {
	p := &Provider{name: "privatecalico.example.com"}
	if got := p.balancerName(apiBalancer); got != "api-privatecalico-example-0uch4k" {
		t.Errorf("the API's load balancer is %s", got)
	}
	long := strings.Repeat("x", 64)
	if a, b := shorten(long+"a", 64), shorten(long+"b", 64); shorten(long, 64) != long || len(a) != 64 || a == b {
		t.Errorf("shortened to %s and %s", a, b)
	}
}

func TestNetwork(t *testing.T) {
	account := awstest.Start(t)
	for name, story := range map[string]func(*site){
		"private cluster": privateLifeCycle, "public cluster": publicLifeCycle, "shared subnets": sharedSubnets,
		"egress": egressForms, "new NAT gateway": natReplacement, "drift": networkDrift, "removals wait": removalsWait,
		"certificate": certificateComesAndGoes, "zones come and go": zonesComeAndGo, "dns None": dnsNone, "gossip": gossip,
		"private zone": privateZone, "namesakes": namesakes, "impossible changes": impossibleChanges, "services": servicesInOwnVPC,
		"pods' interfaces": podInterfaces,
	} {
		t.Run(name, func(t *testing.T) { story(newSite(t, account)) })
	}
}

func privateLifeCycle(s *site) {
	before, uid := s.census(), s.uid
	s.edit(fullCluster)
	s.account.Calls()
	s.uid = ""
	s.has(previewOf(s.plan(true)), "create VPC NAME: 10.0.0.0/16; + 10.1.0.0/16\n", "create NAT gateway us-east-1b.NAME: in utility-b.NAME")
	s.same(slices.ContainsFunc(s.account.Calls(), awstest.Call.Writes), false)

	s.uid = uid
	s.update(fullCluster+"\n  cloudLabels: {team: blue}", true)
	s.same(s.grown(before), fullGrowth)
	s.account.Calls()
	s.plan(true)
	calls := len(s.account.Calls())
	if s.Logf("an idle plan of the largest network takes %d calls", calls); calls > 45 {
		s.Fail()
	}

	have, placed := s.survey(), s.placement()
	s.same(have.vpc.tags, map[string]string{"Name": s.name, tags.Cluster: s.name, "kubernetes.io/cluster/" + s.name: "owned", tags.UID: uid, "team": "blue"})
	s.same(s.exit("utility-b"), have.gateways.first(attachedTo(have.vpc.id)).id)
	s.same(*have.nats.byID(s.exit("b")).is.SubnetId, s.subnets()["utility-b"].id)
	s.same([]int{len(s.subnets()), len(placed.balancer), len(placed.targetGroups[manifest.RoleControlPlane])}, []int{4, 2, 2})
	s.same([]any{placed.zone, placed.publicName}, []any{path.Base(*s.zoneID), ""})

	api := have.balancers.first(named[balancer](s.provider().balancerName(apiBalancer)))
	s.same(s.listeners(), "[443/TLS 8443/TCP]")
	s.same(sure(s.provider().Endpoint(s.Context())), "https://"+*api.is.DNSName+":8443")
	s.has(s.records(s.zoneID), "api.NAME "+*api.is.DNSName, "bastion.NAME bastion-", "!\napi.internal.NAME ")

	masters, nodes, front := s.group(sgControlPlane), s.group(sgNodes), s.group(sgAPIBalancer)
	for port, open := range map[int32]bool{443: true, 3988: true, 4000: true, 10250: true, 2380: false, 2381: false, 3989: false, 3994: false, 3995: false, 4001: false, 4002: false} {
		s.same([]any{port, reaches(nodes.id, masters, port), reaches("100.96.0.0/11", masters, port), reaches(masters.id, masters, port)}, []any{port, open, open, true})
	}
	s.same([]bool{reaches("192.0.2.0/24", front, 8443), reaches(front.id, masters, 443), reaches("198.51.100.0/24", s.group(sgBastionBalancer), 22), reaches(s.group(sgBastion).id, nodes, 22)}, "[true true true true]")
	s.same([]bool{reaches("192.0.2.0/24", masters, 443), reaches("198.51.100.0/24", nodes, 22), reaches(front.id, masters, 3988)}, "[false false false]")

	s.publish("api.internal")
	s.destroy()
	s.same(s.grown(before), "map[]")
}

func publicLifeCycle(s *site) {
	before := s.census()
	list := *sure(s.ec2.CreateManagedPrefixList(s.Context(), &ec2.CreateManagedPrefixListInput{
		PrefixListName: new("office"), AddressFamily: new("IPv4"), MaxEntries: new(int32(1)),
	})).PrefixList.PrefixListId
	s.update(publicCluster+"\n  kubernetesApiAccess: ['::/0', "+list+"]\n  sshAccess: [198.51.100.0/24]\n  nodePortAccess: [203.0.113.0/24]", true)
	masters, nodes := s.group(sgControlPlane), s.group(sgNodes)
	s.same([]bool{reaches(list, masters, 443), reaches("::/0", masters, 443), reaches("198.51.100.0/24", nodes, 22), reaches("203.0.113.0/24", nodes, 30000)}, "[true true true true]")
	s.same([]any{s.placement().publicName, sure(s.provider().Endpoint(s.Context())), s.grown(before)[kindBalancer]}, []any{"api." + s.name, "https://api." + s.name, 0})

	s.publish("api")
	s.publish("api.internal")
	s.has(s.update(publicCluster, true), "- tcp 443 from "+list, "!DNS record")
	s.has(s.update(publicCluster+"\n  api: {loadBalancer: {}}", true), "modify DNS record api.NAME: 10.0.32.9 -> alias of api-", "implies Classic")
	s.publish("www")
	s.destroy()
	s.same(s.grown(before), map[string]int{kindRecord: 1})
}

func sharedSubnets(s *site) {
	vpc := s.sharedVPC()
	private, utility := s.sharedSubnet(vpc, "10.0.32.0/19"), s.sharedSubnet(vpc, "10.0.0.0/22")
	s.tag(*utility, map[string]string{"kubernetes.io/role/elb": ""})
	table := sure(s.ec2.CreateRouteTable(s.Context(), &ec2.CreateRouteTableInput{VpcId: vpc})).RouteTable.RouteTableId
	sure(s.ec2.AssociateRouteTable(s.Context(), &ec2.AssociateRouteTableInput{RouteTableId: table, SubnetId: private}))
	route := func(to string, instance *string) {
		sure(s.ec2.CreateRoute(s.Context(), &ec2.CreateRouteInput{RouteTableId: table, DestinationCidrBlock: &to, InstanceId: instance}))
	}
	route("100.96.9.0/24", s.instance(*private, map[string]string{"Name": "another cluster's"}))
	before := s.census()

	spec := fmt.Sprintf("\n  networkID: %s\n  subnets:\n  - {name: a, zone: us-east-1a, type: Private, id: %s, egress: nat-00000009}"+
		"\n  - {name: utility-a, zone: us-east-1a, type: Utility, id: %s}", *vpc, *private, *utility)
	s.refuses(strings.Replace(spec, *private, "subnet-00000009", 1), "subnet-00000009, which does not exist")
	s.refuses(strings.Replace(spec, "1a", "1b", 1), "is in us-east-1a, not us-east-1b")
	s.has(s.update(spec+"\n  DisableSubnetTags: true", true), "!subnet "+*private, "!VPC", "!route table", "!NAT")
	s.update(spec, true)
	have := s.survey()
	s.has(fmt.Sprint(have.subnets.byID(*private).tags), "kubernetes.io/cluster/NAME:shared", "internal-elb:1", "!"+tags.UID)

	route("100.96.1.0/24", s.instance(*private, s.provider().tagsFor("node")))
	volume := sure(s.ec2.CreateVolume(s.Context(), &ec2.CreateVolumeInput{
		AvailabilityZone: new("us-east-1a"), Size: new(int32(1)), TagSpecifications: tagged(ec2types.ResourceTypeVolume, map[string]string{tags.Cluster: s.name}),
	})).VolumeId
	s.has(s.destroy(), "shared route table "+*table+": - routes 100.96.1.0/24\n", "yours to delete: "+*volume)
	s.same(s.grown(before), "map[]")
	have = s.survey()
	s.same([]any{have.subnets.byID(*private).tags, have.subnets.byID(*utility).tags, have.vpc.tags}, "[map[] map[kubernetes.io/role/elb:] map[]]")
	s.same(len(have.routeTables.byID(*table).is.Routes), 2)
}

func egressForms(s *site) {
	ctx, vpc := s.Context(), s.sharedVPC()
	theirs := s.sharedSubnet(vpc, "10.0.200.0/24")
	address := func() *ec2.AllocateAddressOutput {
		return sure(s.ec2.AllocateAddress(ctx, &ec2.AllocateAddressInput{Domain: "vpc"}))
	}
	first, second, taken := address(), address(), address()
	nat := sure(s.ec2.CreateNatGateway(ctx, &ec2.CreateNatGatewayInput{SubnetId: theirs, AllocationId: taken.AllocationId})).NatGateway.NatGatewayId
	transit := sure(s.ec2.CreateTransitGateway(ctx, nil)).TransitGateway.TransitGatewayId
	router := s.instance(*theirs, map[string]string{"Name": "router"})
	before := s.census()
	with := func(field string) string {
		return "\n  networkID: " + *vpc + strings.Replace(privateCluster, "type: Private", "type: Private, "+field, 1)
	}

	for _, exit := range []*string{nat, router, transit} {
		s.update(with("egress: "+*exit), true)
		s.same([]any{s.exit("a"), s.grown(before)[kindNAT]}, []any{*exit, 0})
	}
	for field, want := range map[string]*string{"egress: " + *first.AllocationId: first.AllocationId, "publicIP: " + *second.PublicIp: second.AllocationId} {
		s.update(with(field), true)
		s.same([]any{addressOf(s.survey().nats.byID(s.exit("a")).is), s.grown(before)[kindNAT], s.grown(before)[kindAddress]}, []any{*want, 1, 0})
	}
	s.refuses(with("egress: "+*taken.AllocationId), "is in use")
	s.refuses(with("egress: nat-00000009"), "does not exist")
	s.has(s.update(with("egress: External"), true), "delete route table private-us-east-1a.NAME", "delete NAT gateway")
	s.same(s.exit("a"), "")
	s.destroy()
	s.same(s.grown(before), "map[]")
}

func natReplacement(s *site) {
	s.update(privateCluster, true)
	old := s.exit("a")
	given := sure(s.ec2.AllocateAddress(s.Context(), &ec2.AllocateAddressInput{Domain: "vpc"})).AllocationId
	spec := strings.Replace(privateCluster, "type: Private", "type: Private, egress: "+*given, 1)
	s.has(s.update(spec, false), "replace NAT gateway us-east-1a.NAME", "0.0.0.0/0 "+old+" -> ", "!delete")
	s.same([]bool{s.exit("a") != old, s.survey().nats.byID(old) != nil}, "[true true]")
	s.has(s.update(spec, true), "delete NAT gateway us-east-1a.NAME: "+old, "delete elastic IP")
}

func networkDrift(s *site) {
	s.update(fullCluster, true)
	ctx, have, placed := s.Context(), s.survey(), s.placement()
	nodes, front := s.group(sgNodes), s.group(sgAPIBalancer)
	api := have.balancers.first(named[balancer](s.provider().balancerName(apiBalancer)))
	table, association := have.routeTableOf(s.subnets()["a"].id)
	publicTable, _ := have.routeTableOf(s.subnets()["utility-a"].id)
	targets := &placed.targetGroups[manifest.RoleControlPlane][0]
	node := s.instance(s.subnets()["a"].id, map[string]string{"Name": "node"})

	sure(s.ec2.ModifyVpcAttribute(ctx, &ec2.ModifyVpcAttributeInput{VpcId: &have.vpc.id, EnableDnsHostnames: &ec2types.AttributeBooleanValue{Value: new(false)}}))
	sure(s.ec2.DeleteTags(ctx, &ec2.DeleteTagsInput{Resources: []string{have.vpc.id}, Tags: []ec2types.Tag{{Key: new("kubernetes.io/cluster/" + s.name)}}}))
	s.tag(s.subnets()["b"].id, map[string]string{"Name": "renamed"})
	sure(s.ec2.DeleteRoute(ctx, &ec2.DeleteRouteInput{RouteTableId: &table.id, DestinationCidrBlock: new(anywhere)}))
	sure(s.ec2.CreateRoute(ctx, &ec2.CreateRouteInput{RouteTableId: &table.id, DestinationCidrBlock: new("100.96.1.0/24"), InstanceId: node}))
	sure(s.ec2.ReplaceRouteTableAssociation(ctx, &ec2.ReplaceRouteTableAssociationInput{AssociationId: &association, RouteTableId: &publicTable.id}))
	sure(s.ec2.DeleteNatGateway(ctx, &ec2.DeleteNatGatewayInput{NatGatewayId: new(s.exit("b"))}))
	sure(s.ec2.RevokeSecurityGroupIngress(ctx, &ec2.RevokeSecurityGroupIngressInput{GroupId: &front.id, IpPermissions: permissions([]rule{{tcp(8443), "192.0.2.0/24", false}})}))
	sure(s.ec2.RevokeSecurityGroupEgress(ctx, &ec2.RevokeSecurityGroupEgressInput{GroupId: &nodes.id, IpPermissions: nodes.is.IpPermissionsEgress}))
	sure(s.ec2.AuthorizeSecurityGroupIngress(ctx, &ec2.AuthorizeSecurityGroupIngressInput{GroupId: &nodes.id, IpPermissions: permissions([]rule{{tcp(22), "203.0.113.0/24", false}})}))
	sure(s.elb.DeleteListener(ctx, &elb.DeleteListenerInput{ListenerArn: &api.is.listeners.first(named[elbtypes.Listener](api.name + ":8443")).id}))
	sure(s.elb.SetSecurityGroups(ctx, &elb.SetSecurityGroupsInput{LoadBalancerArn: &api.id, SecurityGroups: []string{nodes.id}}))
	sure(s.elb.ModifyTargetGroup(ctx, &elb.ModifyTargetGroupInput{TargetGroupArn: targets, HealthCheckIntervalSeconds: new(int32(300))}))
	sure(s.elb.ModifyTargetGroupAttributes(ctx, &elb.ModifyTargetGroupAttributesInput{
		TargetGroupArn: targets, Attributes: []elbtypes.TargetGroupAttribute{{Key: new("preserve_client_ip.enabled"), Value: new("true")}},
	}))
	s.publish("api")

	s.has(s.update(fullCluster, true),
		"modify VPC NAME: tags kubernetes.io/cluster/NAME; DNS host names off -> on\n", "modify subnet b.NAME: tags Name\n",
		"private-us-east-1a.NAME: 0.0.0.0/0 unrouted -> nat-", "+ subnet a.NAME", "create NAT gateway us-east-1b.NAME", "!elastic IP",
		"api-elb.NAME: + tcp 8443 from 192.0.2.0/24\n", "nodes.NAME: + all to 0.0.0.0/0\n", "create listener "+api.name+":8443", ": security groups [",
		"every 300 s", "preserve_client_ip.enabled true -> false", "modify DNS record api.NAME", "!delete")
	s.same(reaches("203.0.113.0/24", s.group(sgNodes), 22), true)
	s.same(len(s.survey().routeTables.byID(table.id).is.Routes), len(table.is.Routes)+1)
}

func removalsWait(s *site) {
	s.update(fullCluster, true)
	before := s.census()
	less := privateCluster + secondZone + "\n  kubernetesApiAccess: [203.0.113.0/24]\n  masterPublicName: k8s.NAME"
	s.has(s.update(less, false), "+ tcp 443 from 203.0.113.0/24", "create DNS record k8s.NAME", "!delete", "!- tcp")
	s.same(s.grown(before), map[string]int{kindRecord: 1})
	s.has(s.update(less, true), "- tcp 443 from 192.0.2.0/24", "delete listener api-", "delete load balancer bastion-", "delete target group tls-",
		"delete security group bastion.NAME", "delete DNS record api.NAME", "delete DNS record bastion.NAME", "delete VPC range 10.1.0.0/16")
	s.same(s.grown(before), map[string]int{kindBalancer: -1, kindTargetGroup: -2, kindSecurityGroup: -2, kindRecord: -1})
}

func certificateComesAndGoes(s *site) {
	port := func() string {
		return strings.TrimLeft(sure(s.provider().Endpoint(s.Context()))[len("https://"):], "abcdefghijklmnopqrstuvwxyz0123456789.-")
	}
	s.update(privateCluster, true)
	s.edit(privateCluster + withTLS)
	s.same(port(), "") // It is not applied yet.
	s.update(privateCluster+withTLS, false)
	s.same([]any{s.listeners(), port()}, "[[443/TCP 8443/TCP] :8443]")
	s.has(s.update(privateCluster+withTLS, true), "export kubeconfigs again")
	s.same(s.listeners(), "[443/TLS 8443/TCP]")
	s.has(s.update(privateCluster+strings.Replace(withTLS, "certificate/1", "certificate/2", 1), false), "modify listener")
	s.edit(privateCluster)
	s.same(port(), ":8443")
	s.update(privateCluster, false)
	s.same([]any{s.listeners(), port()}, "[[443/TCP 8443/TCP] ]")
}

func zonesComeAndGo(s *site) {
	s.update(privateCluster, true)
	before := s.census()
	s.has(s.update(privateCluster+secondZone, false), ": + subnet utility-b.NAME")
	moved := privateCluster + strings.NewReplacer("utility-b", "edge-b", "10.0.4.0", "10.0.8.0").Replace(secondZone)
	s.has(s.update(moved, false), "replace NAT gateway us-east-1b.NAME", "!load balancer api")
	s.same(s.subnets()["utility-b"].zone, "us-east-1b")
	s.has(s.update(moved, true), ": - subnet subnet-", "; + subnet subnet-", "delete subnet utility-b.NAME")
	s.update(privateCluster, true)
	s.same(s.grown(before), "map[]")
}

func dnsNone(s *site) {
	const none = privateCluster + secondZone + "\n  topology: {dns: {type: None}}"
	s.refuses(none+withTLS, "sslCertificate ends TLS there")
	s.refuses(none+"\n  api: {dns: {}}", "set api.loadBalancer")
	s.update(privateCluster+secondZone, true)
	s.has(s.update(none, true), "delete DNS record api.internal.NAME")
	s.same([]any{s.listeners(), s.records(s.zoneID), s.placement().zone, len(s.placement().balancer)}, "[[3988/TCP 443/TCP]   2]")
	front := s.group(sgAPIBalancer)
	s.same([]bool{reaches(s.group(sgNodes).id, front, 3988), reaches(s.group(sgNodes).id, front, 443), reaches(front.id, s.group(sgControlPlane), 3988)}, "[true true true]")

	s.account.Inject(failing("ListHostedZones", awstest.Denied, -1))
	s.update(none, true)
}

func gossip(s *site) {
	s.name = "gossip.k8s.local"
	s.account.Calls()
	s.has(s.update(privateCluster+withBastion+"\n  api: {loadBalancer: {type: Internal, class: Classic}}", true), "Network, internal", "Classic", "bastion.NAME gets no record")
	s.same(slices.ContainsFunc(s.account.Calls(), func(c awstest.Call) bool { return c.Service == "route53" }), false)
	api := s.survey().balancers.first(named[balancer](s.provider().balancerName(apiBalancer)))
	s.same(subnetsOf(api.is)["us-east-1a"], s.subnets()["a"].id)
	s.same(sure(s.provider().hostedZone(s.Context(), s.set)), "")
}

func privateZone(s *site) {
	const private = privateCluster + "\n  topology: {dns: {type: Private}}"
	s.refuses(private, "found no private hosted zone")
	create := func(name string) *string {
		return sure(s.dns.CreateHostedZone(s.Context(), &route53.CreateHostedZoneInput{
			Name: &name, CallerReference: s.sharedVPC(), HostedZoneConfig: &dnstypes.HostedZoneConfig{PrivateZone: true},
			VPC: &dnstypes.VPC{VPCId: s.sharedVPC(), VPCRegion: siteRegion},
		})).HostedZone.Id
	}
	create(strings.TrimPrefix(s.name, "k8s."))
	nearest := create(s.name)
	seenBy := func() int {
		return len(sure(s.dns.GetHostedZone(s.Context(), &route53.GetHostedZoneInput{Id: nearest})).VPCs)
	}
	s.refuses(private+"\n  networkID: "+*s.sharedVPC(), "does not see the private zone")
	s.update(private, true)
	s.same([]any{sure(s.provider().hostedZone(s.Context(), s.set)), seenBy(), s.records(s.zoneID)}, []any{path.Base(*nearest), 2, ""})
	s.has(s.records(nearest), "api.NAME api-")

	create(s.name)
	s.refuses(private, "set dnsZone to the id of one")
	s.has(s.update(private+"\n  dnsZone: "+path.Base(*nearest), true), "!DNS record")
	s.destroy()
	s.same([]any{seenBy(), s.records(nearest)}, "[1 ]")
}

func namesakes(s *site) {
	s.update(fullCluster, true)
	s.publish("api.internal")
	before := s.census()
	s.uid = "another"
	for _, what := range []string{"VPC ", "subnet a.", "NAT gateway us-east-1a.", "security group nodes.", "DNS record api.internal."} {
		s.refuses(fullCluster, what+s.name)
	}
	s.refuses(fullCluster, "load balancer api-")
	s.same(s.destroy(), "")
	s.same(s.grown(before), "map[]")

	s.name = "two." + s.name
	vpc := s.sharedVPC()
	sure(s.ec2.CreateSecurityGroup(s.Context(), &ec2.CreateSecurityGroupInput{VpcId: vpc, GroupName: new("nodes." + s.name), Description: new("untagged")}))
	s.refuses(publicCluster+"\n  networkID: "+*vpc, "security group nodes."+s.name)
}

func impossibleChanges(s *site) {
	s.refuses("\n  subnets:"+privateSubnet, "needs a Utility subnet in us-east-1a")
	s.refuses(privateCluster+"\n  masterPublicName: api.elsewhere.test", "is not in hosted zone")
	s.update(privateCluster, true)
	s.refuses(privateCluster+"\n  networkCIDR: 10.0.0.0/17", "networkCIDR cannot change")
	s.refuses(privateCluster+"\n  networkID: "+*s.sharedVPC(), "cannot move to another VPC")
	s.refuses(strings.Replace(privateCluster, "32.0/19", "32.0/20", 1), "cannot become 10.0.32.0/20")
	s.refuses(strings.Replace(privateCluster, "type: Private", "type: Public", 1), "would cut off")
	s.refuses(strings.NewReplacer("utility-a", "edge", "0.0/22", "0.0/23").Replace(privateCluster), "overlaps subnet-")
	s.refuses(strings.NewReplacer("utility-a", "edge", "0.0/22", "8.0/22").Replace(privateCluster), "cannot leave all its subnets")
	s.refuses(privateCluster+"\n  api: {loadBalancer: {type: Internal}}", "cannot become internal")
	s.same(len(s.subnets()), 2) // A roll can still go back.
}

func servicesInOwnVPC(s *site) {
	ctx, before := s.Context(), s.census()
	s.update(publicCluster, true)
	vpc, subnets, key := s.survey().vpc.id, []string{s.subnets()["a"].id}, "kubernetes.io/cluster/"+s.name
	marks := map[string]string{key: "owned"}
	group := sure(s.ec2.CreateSecurityGroup(ctx, &ec2.CreateSecurityGroupInput{
		VpcId: &vpc, GroupName: new("k8s-elb-web"), Description: new("web"), TagSpecifications: tagged(ec2types.ResourceTypeSecurityGroup, marks),
	})).GroupId
	sure(s.ec2.AuthorizeSecurityGroupIngress(ctx, &ec2.AuthorizeSecurityGroupIngressInput{GroupId: &s.group(sgNodes).id, IpPermissions: permissions([]rule{{everything, *group, false}})}))
	classics := classic.NewFromConfig(s.account.Config(siteRegion))
	sure(classics.CreateLoadBalancer(ctx, &classic.CreateLoadBalancerInput{
		LoadBalancerName: new("web"), Subnets: subnets, SecurityGroups: []string{*group}, Tags: []classictypes.Tag{{Key: &key, Value: new("owned")}},
		Listeners: []classictypes.Listener{{Protocol: new("TCP"), LoadBalancerPort: 80, InstancePort: new(int32(30000))}},
	}))
	sure(s.elb.CreateLoadBalancer(ctx, &elb.CreateLoadBalancerInput{Name: new("mail"), Type: "network", Scheme: "internal", Subnets: subnets, Tags: elbTags(marks)}))
	sure(s.elb.CreateTargetGroup(ctx, &elb.CreateTargetGroupInput{Name: new("k8s-mail"), VpcId: &vpc, Protocol: "TCP", Port: new(int32(30001)), Tags: elbTags(marks)}))

	s.same(s.update(publicCluster, true), "")
	s.has(s.destroy(), "delete Classic load balancer web", "delete load balancer mail", "delete target group k8s-mail", "delete security group k8s-elb-web")
	s.same([]any{s.grown(before), sure(classics.DescribeLoadBalancers(ctx, nil)).LoadBalancerDescriptions}, "[map[] []]")
}

func podInterfaces(s *site) {
	s.update(publicCluster, true)
	group := s.group(sgNodes).id
	for _, description := range []string{"aws-K8S-i-0123456789abcdef0", "somebody's"} {
		sure(s.ec2.CreateNetworkInterface(s.Context(), &ec2.CreateNetworkInterfaceInput{SubnetId: new(s.subnets()["a"].id), Groups: []string{group}, Description: &description}))
	}
	s.account.Calls()
	refused := false
	s.account.Inject(func(c awstest.Call) awstest.Fault {
		if refused || c.Action != "DeleteSecurityGroup" || c.Params.Get("GroupId") != group {
			return awstest.Fault{}
		}
		refused = true
		return awstest.Fault{Status: http.StatusBadRequest, Code: "DependencyViolation"}
	})
	s.destroy()
	s.same(len(slices.DeleteFunc(s.account.Calls(), func(c awstest.Call) bool { return c.Action != "DeleteNetworkInterface" })), 1)
}
