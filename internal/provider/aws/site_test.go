package aws

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	dnstypes "github.com/aws/aws-sdk-go-v2/service/route53/types"

	"github.com/prusik-k8s/prusik/internal/manifest"
	"github.com/prusik-k8s/prusik/internal/plan"
	"github.com/prusik-k8s/prusik/internal/provider/aws/awstest"
	"github.com/prusik-k8s/prusik/internal/store"
)

const siteRegion = "us-east-1"

// Parts of a cluster's spec.
const (
	publicSubnet  = "\n  - {name: a, zone: us-east-1a, type: Public, cidr: 10.0.32.0/19}"
	privateSubnet = "\n  - {name: a, zone: us-east-1a, type: Private, cidr: 10.0.32.0/19}"
	utilitySubnet = "\n  - {name: utility-a, zone: us-east-1a, type: Utility, cidr: 10.0.0.0/22}"
	secondZone    = "\n  - {name: b, zone: us-east-1b, type: Private, cidr: 10.0.64.0/19}" +
		"\n  - {name: utility-b, zone: us-east-1b, type: Utility, cidr: 10.0.4.0/22}"

	publicCluster  = "\n  subnets:" + publicSubnet
	privateCluster = "\n  subnets:" + privateSubnet + utilitySubnet
	withBastion    = "\n  topology: {bastion: {bastionPublicName: bastion.NAME}}"
	certificateARN = "arn:aws:acm:us-east-1:123456789012:certificate/1"
	withTLS        = "\n  api: {loadBalancer: {class: Network, sslCertificate: '" + certificateARN + "'}}"
	withAccess     = "\n  kubernetesApiAccess: [192.0.2.0/24]\n  sshAccess: [198.51.100.0/24]"
	fullCluster    = privateCluster + secondZone + withBastion + withTLS + withAccess + "\n  additionalNetworkCIDRs: [10.1.0.0/16]"
)

// site is a cluster's surroundings on moto. Every plan comes from a new Provider, as every command's does.
type site struct {
	*testing.T
	account   *awstest.Account
	name, uid string
	zoneID    *string
	set       *manifest.Set

	ec2 *ec2.Client
	elb *elb.Client
	dns *route53.Client

	mu   sync.Mutex
	said []string
}

// newSite makes a public hosted zone, and names the cluster in it after the test.
func newSite(t *testing.T, account *awstest.Account) *site {
	cfg := account.Config(siteRegion)
	id := strings.TrimPrefix(hashed(t.Name(), 7), "-")
	s := &site{
		T: t, account: account, name: "k8s." + id + ".test", uid: "UID" + id,
		ec2: ec2.NewFromConfig(cfg), elb: elb.NewFromConfig(cfg), dns: route53.NewFromConfig(cfg),
	}
	s.zoneID = sure(s.dns.CreateHostedZone(t.Context(), &route53.CreateHostedZoneInput{Name: new(id + ".test"), CallerReference: &id})).HostedZone.Id
	t.Cleanup(func() { // moto slows with everything that it holds.
		account.Inject(nil)
		account.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, "/moto-api/reset", nil))
	})
	return s
}

// sure is for a test's own calls, which nothing should make fail.
func sure[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// edit sets the manifest. A bastion group comes with the bastion's name.
func (s *site) edit(spec string) {
	text := `
apiVersion: kops.k8s.io/v1alpha2
kind: Cluster
metadata: {name: NAME}
spec:
  cloudProvider: aws
  kubernetesVersion: 1.34.3
  networking: {kubenet: {}}
  etcdClusters: [{name: main, etcdMembers: [{name: a, instanceGroup: Master}]}, {name: events, etcdMembers: [{name: a, instanceGroup: Master}]}]` + spec
	if !strings.Contains(spec, "networkCIDR") {
		text += "\n  networkCIDR: 10.0.0.0/16"
	}
	roles := []string{"Master", "Node"}
	if strings.Contains(spec, "bastion") {
		roles = append(roles, "Bastion")
	}
	for _, role := range roles {
		text += fmt.Sprintf(`
---
apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata: {name: %s, labels: {kops.k8s.io/cluster: NAME}}
spec: {role: %s, subnets: [a]}`, strings.ToLower(role), role)
	}
	s.set = sure(manifest.UnmarshalSet([]byte(strings.NewReplacer("NAME", s.name, "Group: Master", "Group: master").Replace(text))))
}

func (s *site) provider() *Provider {
	files := sure(store.Open(s.Context(), "file://"+s.TempDir())).Cluster(s.set.Cluster.Name())
	return sure(New(s.Context(), Options{Set: s.set, UID: s.uid, Store: "s3://" + s.account.Bucket, Files: files, Say: func(line string) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.said = append(s.said, line)
	}}))
}

func (s *site) plan(prune bool) *plan.Plan {
	s.Helper()
	pl, err := s.provider().Plan(s.Context(), s.set, prune)
	if err != nil {
		s.Fatal(err)
	}
	return pl
}

func always(context.Context) error { return nil }

// apply returns the preview of what it applied, and its notes.
func (s *site) apply(pl *plan.Plan) string {
	s.Helper()
	if err := pl.Apply(s.Context(), always); err != nil {
		s.Fatalf("applying\n%s: %v", previewOf(pl), err)
	}
	return previewOf(pl) + strings.Join(pl.Notes(), "\n")
}

func previewOf(pl *plan.Plan) (text string) {
	for _, c := range pl.Changes() {
		text += fmt.Sprintf("%s %s %s: %s\n", c.Action, c.Kind, c.Name, strings.Join(c.Details, "; "))
	}
	return text
}

// update applies a manifest, and checks that nothing is then left to do.
func (s *site) update(spec string, prune bool) string {
	s.Helper()
	s.edit(spec)
	done := s.apply(s.plan(prune))
	if left := previewOf(s.plan(prune)); left != "" {
		s.Fatalf("after\n%s\nthere is still\n%s", done, left)
	}
	return done
}

func (s *site) destroy() string {
	s.Helper()
	done := s.apply(sure(s.provider().PlanDestroy(s.Context())))
	if left := previewOf(sure(s.provider().PlanDestroy(s.Context()))); left != "" {
		s.Fatalf("after\n%s\nthere is still\n%s", done, left)
	}
	return done
}

func (s *site) refuses(spec, reason string) {
	s.Helper()
	s.edit(spec)
	if _, err := s.provider().Plan(s.Context(), s.set, true); err == nil || !strings.Contains(err.Error(), reason) {
		s.Errorf("got %v, want a refusal with %q", err, reason)
	}
}

// has checks that a text has each part, or lacks it if the part starts with "!".
func (s *site) has(text string, parts ...string) {
	s.Helper()
	for _, part := range parts {
		if bare, lacks := strings.CutPrefix(strings.ReplaceAll(part, "NAME", s.name), "!"); strings.Contains(text, bare) == lacks {
			s.Errorf("want %q of\n%s", part, text)
		}
	}
}

func (s *site) same(got, want any) {
	s.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		s.Errorf("got\n%v\nwant\n%v", got, want)
	}
}

func (s *site) survey() *survey {
	p := s.provider()
	have := sure(p.surveyNetwork(s.Context(), s.set))
	return sure(have, p.surveyBalancerSettings(s.Context(), have))
}

func (s *site) placement() placement { return sure(s.provider().placement(s.Context())) }

func (s *site) subnets() placedSubnets { return sure(s.provider().ownSubnets(s.Context())) }

func (s *site) group(label string) *found[ec2types.SecurityGroup] {
	return s.survey().securityGroups.first(named[ec2types.SecurityGroup](label + "." + s.name))
}

// reaches reports whether a security group lets a source in on a TCP port.
func reaches(source string, to *found[ec2types.SecurityGroup], port int32) bool {
	return slices.ContainsFunc(rulesOf(to.is.IpPermissions), func(r rule) bool {
		return r.source == source && (r.ports == everything || r.protocol == "tcp" && r.from <= port && port <= r.to)
	})
}

// exit returns where a subnet's default route leads.
func (s *site) exit(subnet string) string {
	table, _ := s.survey().routeTableOf(s.subnets()[subnet].id)
	return exitOf(table.is)
}

// listeners returns the API's, each as "port/protocol".
func (s *site) listeners() (all []string) {
	for _, l := range s.survey().balancers.first(named[balancer](s.provider().balancerName(apiBalancer))).is.listeners {
		all = append(all, fmt.Sprintf("%d/%s", *l.is.Port, l.is.Protocol))
	}
	return slices.Sorted(slices.Values(all))
}

// records returns a zone's A and TXT records, a line each.
func (s *site) records(zone *string) (text string) {
	for _, r := range sure(s.dns.ListResourceRecordSets(s.Context(), &route53.ListResourceRecordSetsInput{HostedZoneId: zone})).ResourceRecordSets {
		if r.Type == dnstypes.RRTypeA || r.Type == dnstypes.RRTypeTxt {
			text += domain(*r.Name) + " " + targetOf(r) + "\n"
		}
	}
	return text
}

// publish writes a record as an agent does.
func (s *site) publish(name string) {
	sure(s.dns.ChangeResourceRecordSets(s.Context(), &route53.ChangeResourceRecordSetsInput{HostedZoneId: s.zoneID, ChangeBatch: &dnstypes.ChangeBatch{
		Changes: []dnstypes.Change{{Action: dnstypes.ChangeActionUpsert, ResourceRecordSet: &dnstypes.ResourceRecordSet{
			Name: new(name + "." + s.name), Type: dnstypes.RRTypeA, TTL: new(int64(10)), ResourceRecords: []dnstypes.ResourceRecord{{Value: new("10.0.32.9")}},
		}}},
	}}))
}

// census counts what the region holds, without the product's help.
func (s *site) census() map[string]int {
	ctx := s.Context()
	return map[string]int{
		kindVPC:           len(sure(s.ec2.DescribeVpcs(ctx, nil)).Vpcs),
		kindDHCP:          len(sure(s.ec2.DescribeDhcpOptions(ctx, nil)).DhcpOptions),
		kindGateway:       len(sure(s.ec2.DescribeInternetGateways(ctx, nil)).InternetGateways),
		kindSubnet:        len(sure(s.ec2.DescribeSubnets(ctx, nil)).Subnets),
		kindAddress:       len(sure(s.ec2.DescribeAddresses(ctx, nil)).Addresses),
		kindNAT:           len(sure(s.ec2.DescribeNatGateways(ctx, &ec2.DescribeNatGatewaysInput{Filter: []ec2types.Filter{where("state", "available")}})).NatGateways),
		kindRouteTable:    len(sure(s.ec2.DescribeRouteTables(ctx, nil)).RouteTables),
		kindSecurityGroup: len(sure(s.ec2.DescribeSecurityGroups(ctx, nil)).SecurityGroups),
		kindBalancer:      len(sure(s.elb.DescribeLoadBalancers(ctx, nil)).LoadBalancers),
		kindTargetGroup:   len(sure(s.elb.DescribeTargetGroups(ctx, nil)).TargetGroups),
		kindRecord:        strings.Count(s.records(s.zoneID), "\n"),
	}
}

// grown returns by how much each count of a census has changed.
func (s *site) grown(before map[string]int) map[string]int {
	growth := map[string]int{}
	for kind, count := range s.census() {
		if count != before[kind] {
			growth[kind] = count - before[kind]
		}
	}
	return growth
}

// fullGrowth is what fullCluster consists of. One of the route tables is the VPC's main one, and one group its default.
var fullGrowth = map[string]int{
	kindVPC: 1, kindDHCP: 1, kindGateway: 1, kindSubnet: 4, kindAddress: 2, kindNAT: 2, kindRouteTable: 4,
	kindSecurityGroup: 6, kindBalancer: 2, kindTargetGroup: 3, kindRecord: 3,
}

// sharedVPC makes somebody else's VPC, with an internet gateway.
func (s *site) sharedVPC() *string {
	vpc := sure(s.ec2.CreateVpc(s.Context(), &ec2.CreateVpcInput{CidrBlock: new("10.0.0.0/16")})).Vpc.VpcId
	gateway := sure(s.ec2.CreateInternetGateway(s.Context(), nil)).InternetGateway.InternetGatewayId
	sure(s.ec2.AttachInternetGateway(s.Context(), &ec2.AttachInternetGatewayInput{VpcId: vpc, InternetGatewayId: gateway}))
	return vpc
}

func (s *site) sharedSubnet(vpc *string, cidr string) *string {
	return sure(s.ec2.CreateSubnet(s.Context(), &ec2.CreateSubnetInput{VpcId: vpc, CidrBlock: &cidr, AvailabilityZone: new("us-east-1a")})).Subnet.SubnetId
}

func (s *site) instance(subnet string, with map[string]string) *string {
	return sure(s.ec2.RunInstances(s.Context(), &ec2.RunInstancesInput{
		ImageId: new("ami-00000000000002404"), MinCount: new(int32(1)), MaxCount: new(int32(1)), SubnetId: &subnet,
		TagSpecifications: tagged(ec2types.ResourceTypeInstance, with),
	})).Instances[0].InstanceId
}

func (s *site) tag(id string, with map[string]string) {
	sure(s.ec2.CreateTags(s.Context(), &ec2.CreateTagsInput{Resources: []string{id}, Tags: ec2Tags(with)}))
}
