package aws

import (
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/prusik-k8s/prusik/internal/fleet"
	"github.com/prusik-k8s/prusik/internal/manifest"
	"github.com/prusik-k8s/prusik/internal/provider/aws/awstest"
	"github.com/prusik-k8s/prusik/internal/revision"
	"github.com/prusik-k8s/prusik/internal/store"
)

const rackManifest = `
apiVersion: kops.k8s.io/v1alpha2
kind: Cluster
metadata: {name: NAME}
spec:
  cloudProvider: aws
  kubernetesVersion: 1.33.4
  api: {loadBalancer: {type: Public, class: Network}}
  etcdClusters:
  - {name: main, etcdMembers: [{name: a, instanceGroup: brain, volumeSize: 30}]}
  - {name: events, etcdMembers: [{name: a, instanceGroup: brain, volumeIops: 4000}]}
  subnets:
  - {name: west, zone: us-east-1b, type: Public}
  - {name: east, zone: us-east-1a, type: Public}
  %s
---
apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata: {name: brain, labels: {kops.k8s.io/cluster: NAME}}
spec: {role: Master, subnets: [east]}
---
apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata: {name: web, labels: {kops.k8s.io/cluster: NAME}}
spec: {role: Node, subnets: [west, east], %s}
---
apiVersion: kops.k8s.io/v1alpha2
kind: SSHCredential
metadata: {name: admin, labels: {kops.k8s.io/cluster: NAME}}
spec: {publicKey: "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEB"}
`

// rack is a cluster with the groups brain and web. It has a name of its own, so that many can share an account.
type rack struct {
	*testing.T
	*Provider
	cloud *awstest.Account
	// The test's own clients.
	outsideEC2     *ec2.Client
	outsideScaling *autoscaling.Client
}

func newRack(t *testing.T, account *awstest.Account) *rack {
	uid := strings.ToLower(rand.Text()[:8])
	config := account.Config("us-east-1")
	r := &rack{T: t, cloud: account, outsideEC2: ec2.NewFromConfig(config), outsideScaling: autoscaling.NewFromConfig(config)}
	name, url := "rack-"+uid+".k8s.local", "s3://"+account.Bucket
	r.Provider = &Provider{name: name, Options: Options{UID: uid, Store: url, Files: sure(store.Open(t.Context(), url)).Cluster(name)}}
	r.write("", "")
	t.Cleanup(func() { account.Inject(nil) })
	return r
}

// inRacks runs each test on a rack of its own.
func inRacks(t *testing.T, tests map[string]func(*rack)) {
	account := awstest.Start(t)
	for name, test := range tests {
		t.Run(name, func(t *testing.T) { test(newRack(t, account)) })
	}
}

// write sets the manifest, with more fields for the cluster and for web.
func (r *rack) write(cluster, web string) {
	text := strings.ReplaceAll(fmt.Sprintf(rackManifest, strings.ReplaceAll(cluster, "\n", "\n  "), web), "NAME", r.name)
	r.Set = sure(manifest.Merge(nil, sure(manifest.Decode("", []byte(text))), manifest.Create, time.Time{}))[r.name]
	r.restart()
}

// restart stands for a new process.
func (r *rack) restart() { r.Provider = sure(New(r.Context(), r.Options)) }

func (r *rack) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rack) fails(err error, reason string) {
	r.Helper()
	r.says(fmt.Sprint(err), reason)
}

func (r *rack) says(text, part string) {
	r.Helper()
	if !strings.Contains(text, part) {
		r.Errorf("got %q, want it to say %q", text, part)
	}
}

func (r *rack) equal(what string, got, want any) {
	r.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		r.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// update applies a plan and returns its preview.
func (r *rack) update(prune bool) string {
	r.Helper()
	pl := sure(r.Plan(r.Context(), r.Set, prune))
	r.must(pl.Apply(r.Context(), always))
	return fmt.Sprint(pl.Changes())
}

func (r *rack) nodeOf(group, label string) revision.Node {
	g := r.Set.Group(group)
	node := revision.Node{Group: group, Machine: sure(r.Machine(r.Context(), r.Set, g)), Labels: map[string]string{label: "yes"}, Taints: g.Spec.Taints}
	if g.Spec.Role == manifest.RoleControlPlane {
		node.ControlPlane = &revision.ControlPlane{}
	}
	return node
}

// revise stores a node revision of a group, which has a label to tell it from others.
func (r *rack) revise(group, label string) string {
	node := r.nodeOf(group, label)
	r.must(r.Files.Node(node.ID()).Create(r.Context(), node))
	return node.ID()
}

// fill brings a group up with one instance.
func (r *rack) fill(group, id string) {
	r.Helper()
	r.must(r.PutGroup(r.Context(), fleet.Group{Name: group, Revision: id, Min: 1, Max: 1, Subnets: r.Set.Group(group).Spec.Subnets}))
}

// stage launches an instance outside its group.
func (r *rack) stage(group, id string) string {
	r.Helper()
	token := rand.Text()
	r.must(r.Launch(r.Context(), fleet.Launch{Token: token, Group: group, Revision: id, Subnet: "east"}))
	return r.fleet().Live(func(i fleet.Instance) bool { return i.Token == token })[0].ID
}

func (r *rack) fleet() fleet.Fleet { return sure(r.List(r.Context())) }

func (r *rack) listed(id string) fleet.Instance {
	all := r.fleet().Instances
	return all[slices.IndexFunc(all, func(i fleet.Instance) bool { return i.ID == id })]
}

func (r *rack) described(id string) ec2types.Instance { return sure(r.instance(r.Context(), id)) }

func (r *rack) scalingGroup(name string) scalingGroup { return sure(r.group(r.Context(), name)) }
