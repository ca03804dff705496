// Package aws_test tests prusik on an emulated AWS account, through its binary. Run it with `make test-aws`.
package aws_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/prusik-k8s/prusik/internal/asset"
	"github.com/prusik-k8s/prusik/internal/harness"
	"github.com/prusik-k8s/prusik/internal/manifest"
	"github.com/prusik-k8s/prusik/internal/provider/aws/awstest"
	"github.com/prusik-k8s/prusik/internal/revision"
	"github.com/prusik-k8s/prusik/internal/store"
)

const (
	oldVersion = "1.33.4"
	newVersion = "1.34.3"
)

// account is an emulated AWS account, with a state store in it for one cluster.
type account struct {
	*testing.T
	*awstest.Account
	harness.Sandbox
	// set is the cluster's manifest as it was given, and file where it was written.
	set  *manifest.Set
	file string

	ec2     *ec2.Client
	scaling *autoscaling.Client
	elb     *elb.Client
	iam     *iam.Client
	route53 *route53.Client
	s3      *s3.Client
}

// newAccount returns an account that holds only what a manifest takes for granted. The cluster is not yet registered.
func newAccount(t *testing.T, text string) *account {
	t.Helper()
	objects := must(manifest.Decode("cluster.yaml", []byte(text)))
	a := &account{T: t, Account: awstest.Start(t), set: &manifest.Set{Cluster: objects.Clusters[0], Groups: objects.Groups}}
	a.Sandbox = harness.Sandbox{
		Binary: must(filepath.Abs("../../bin/prusik")), Dir: t.TempDir(), Cluster: a.set.Cluster.Name(), Store: "s3://" + a.Bucket,
	}
	a.file = filepath.Join(a.Dir, "cluster.yaml")
	if err := os.WriteFile(a.file, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	config := a.Config(a.set.Cluster.Region())
	a.ec2, a.scaling, a.elb = ec2.NewFromConfig(config), autoscaling.NewFromConfig(config), elb.NewFromConfig(config)
	a.iam, a.route53 = iam.NewFromConfig(config), route53.NewFromConfig(config)
	a.s3 = s3.NewFromConfig(config, func(o *s3.Options) { o.UsePathStyle = true })
	a.makeShared()
	return a
}

// useStandIns replaces the asset cache with one of tiny files, for tests in which nothing boots.
func (a *account) useStandIns(versions ...string) {
	cache := asset.Cache{Dir: a.TempDir()}
	a.Setenv("PRUSIK_CACHE", cache.Dir)
	for _, version := range versions {
		for _, name := range []string{
			asset.KubeAPIServer, asset.KubeControllerManager, asset.KubeScheduler, asset.Kubelet, asset.KubeProxy,
			asset.Containerd, asset.Runc, asset.CNIPlugins, asset.CoreDNS, asset.ECRCredentialProvider,
		} {
			must(cache.Add(name, version, "amd64", func(dir string) error {
				return os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\n# "+name+version), 0o755)
			}))
		}
	}
}

// run runs a command that must succeed, and returns all that it printed.
func (a *account) run(args ...string) string {
	a.Helper()
	output, err := a.Prusik(a.Context(), args...)
	if err != nil {
		a.Fatal(err)
	}
	return output
}

// preview is the output of update cluster -o json.
type preview struct {
	Changes []struct {
		Action  string   `json:"action"`
		Kind    string   `json:"kind"`
		Name    string   `json:"name"`
		Details []string `json:"details"`
	} `json:"changes"`
	Notes     []string `json:"notes"`
	NeedsRoll bool     `json:"needsRoll"`
	Findings  []any    `json:"findings"`
}

func (a *account) preview() (p preview) {
	a.Helper()
	var stderr bytes.Buffer
	cmd := a.Command(a.Context(), "update", "cluster", "-o", "json")
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	if err == nil {
		decoder := json.NewDecoder(bytes.NewReader(output))
		decoder.DisallowUnknownFields()
		err = decoder.Decode(&p)
	}
	if err != nil || p.Changes == nil || p.Notes == nil {
		a.Fatalf("the preview, which must have both lists: %v\n%s%s", err, output, &stderr)
	}
	return p
}

func (a *account) files() store.Cluster {
	return must(store.Open(a.Context(), a.Store)).Cluster(a.Cluster)
}

// nodes returns, by group, the node revisions of a revision.
func (a *account) nodes(id string) map[string]revision.Node {
	files, nodes := a.files(), map[string]revision.Node{}
	for _, g := range must(files.Revision(id).Read(a.Context())).Groups {
		nodes[g.Name] = must(files.Node(g.Node).Read(a.Context()))
	}
	return nodes
}

func (a *account) state() store.State { return must(a.files().State().Read(a.Context())) }

// objects returns the tag of each object in the bucket, by key.
func (a *account) objects() map[string]string {
	all := map[string]string{}
	for _, o := range must(a.s3.ListObjectsV2(a.Context(), &s3.ListObjectsV2Input{Bucket: &a.Bucket})).Contents {
		all[*o.Key] = *o.ETag
	}
	return all
}

// writes returns the calls that could change the account, of those made since it was last asked. S3's are not among them.
func (a *account) writes() (actions []string) {
	for _, call := range a.Calls() {
		if call.Writes() {
			actions = append(actions, call.Action)
		}
	}
	return actions
}

func (a *account) equal(what string, got, want any) {
	a.Helper()
	if !reflect.DeepEqual(got, want) {
		a.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// first returns the first item that matches, or the zero value.
func first[T any](items []T, match func(T) bool) (found T) {
	if i := slices.IndexFunc(items, match); i >= 0 {
		return items[i]
	}
	return found
}

// str reads a field that AWS may leave out.
var str = aws.ToString
