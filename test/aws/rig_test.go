package aws_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"errors"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/route53"
	dns "github.com/aws/aws-sdk-go-v2/service/route53/types"
	"k8s.io/client-go/rest"

	"github.com/prusik-k8s/prusik/internal/kube"
	"github.com/prusik-k8s/prusik/internal/probe"
	"github.com/prusik-k8s/prusik/test/aws/rig"
)

func TestRigPrivateClusterLifeCycle(t *testing.T) {
	c := newRigged(t, fixture("rig/private"))
	office := must(c.ec2.DescribeVpcs(t.Context(), nil)).Vpcs[0].VpcId
	must(c.route53.CreateHostedZone(t.Context(), &route53.CreateHostedZoneInput{
		Name: new("corp.test"), CallerReference: new("private"),
		HostedZoneConfig: &dns.HostedZoneConfig{PrivateZone: true}, VPC: &dns.VPC{VPCId: office, VPCRegion: dns.VPCRegionEuWest1},
	}))
	empty := c.inventory()
	c.create()
	c.wantCustomised()
	load, before := c.startLoad(), c.instances("")

	c.stageUpgrade(newVersion)
	c.equal("the instances after the update", c.instances(""), before)
	c.roll(0, "finished after")
	c.wantWhole(load, newVersion)
	after := c.instances("")
	if len(after) != 5 || slices.ContainsFunc(after, func(id string) bool { return slices.Contains(before, id) }) {
		t.Errorf("the instances were %v and are %v, want five new ones", before, after)
	}
	c.wantCustomised()
	c.equal("the changes that are left", len(c.preview().Changes), 0)

	c.delete()
	c.wantInventory(empty)
}

// wantCustomised looks into each machine for what the private cluster's manifest asks of it.
func (c *rigged) wantCustomised() {
	c.Helper()
	const password = "open-sesame"
	keys := must(c.files().Keys().Read(c.Context()))
	secrets := []string{password, "PRIVATE KEY", base64.StdEncoding.EncodeToString(keys.Gossip), base64.StdEncoding.EncodeToString(keys.Orders)}
	for _, id := range c.instances("") {
		c.equal("the file asset on "+id, string(must(c.rig.ReadFile(id, "/etc/shop/password"))), password)
		c.equal("the hook's copy on "+id, string(must(c.rig.ReadFile(id, "/etc/shop/from hook"))), password)
		c.equal("the sysctl on "+id, must(c.rig.Sysctl(id, "net/ipv4/tcp_keepalive_time")), "321")
		userData := string(must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(c.rig.UserData(id)))))))
		if slices.ContainsFunc(secrets, func(secret string) bool { return strings.Contains(userData, secret) }) {
			c.Errorf("the user data of %s holds a secret:\n%s", id, userData)
		}
	}
	for _, id := range c.instances("nodes") {
		c.equal("what additionalUserData wrote on "+id, string(must(c.rig.ReadFile(id, "/etc/greeting"))), "hello")
	}
}

func TestRigRollsBack(t *testing.T) {
	c := newRigged(t, fixture("rig/small"))
	c.create()
	load, before := c.startLoad(), c.instances("")

	c.Log("an image that does not boot")
	const badImage, panicLine = "ami-00000000000012404", "Kernel panic - not syncing: VFS: Unable to mount root fs"
	c.rig.AtBoot(badImage, "echo '"+panicLine+"'; exit 1")
	c.do(0, "edit ig control-plane-a --set spec.image="+badImage)
	c.stageUpgrade(newVersion)
	c.roll(exitRolledBack, panicLine, "of group control-plane-a", "ERROR boot-failed", badImage)
	c.equal("the instances", c.instances(""), before)

	c.Log("a control plane that cannot publish the API's name")
	c.rig.AtBoot(badImage, "true")
	c.rig.Deny(func(id, action string) bool {
		return action == "route53:ChangeResourceRecordSets" && !slices.Contains(before, id)
	})
	c.roll(exitRolledBack, "new workers would not find the API", "publishing api.internal."+c.Cluster, "AccessDenied", "ERROR publisher-down")
	c.says(c.do(0, "logs "+must(c.files().State().Read(t.Context())).Roll.Blamed[0]+" agent"), "as it was saved", "AccessDenied")
	c.equal("the instances", c.instances(""), before)
	c.wantWhole(load, oldVersion)

	c.Log("a worker that dies afterwards may not read the store, and then comes back on the proven revision")
	c.rig.Deny(func(id, action string) bool { return action == "s3:GetObject" && !slices.Contains(before, id) })
	worker := c.instances("nodes")[0]
	c.says(c.do(0, "logs "+worker+" kubelet"), "Started kubelet")
	c.rig.PullPlug(worker)
	c.eventually("the doctor to name the refusal", func() bool {
		output, _ := c.Prusik(t.Context(), "doctor", "cluster")
		return strings.HasPrefix(output, "ERROR permission-denied")
	})
	c.rig.Deny(func(string, string) bool { return false })
	c.do(0, "validate cluster --wait 3m")
	c.wantVersion(oldVersion)
	c.delete()
}

// With a corpus, the cluster comes from the incident's own manifest.
func TestRigOperatorIsNotLockedOut(t *testing.T) {
	text := fixture("rig/tls")
	if corpus := os.Getenv("PRUSIK_CORPUS"); corpus != "" {
		text = string(must(os.ReadFile(filepath.Join(corpus, "manifests/incidents/operator-locked-out.yaml"))))
		text = regexp.MustCompile(`kubernetesVersion: .*`).ReplaceAllString(text, "kubernetesVersion: 1.17.5")
		text = regexp.MustCompile(`calico:\n.*`).ReplaceAllString(text, "kubenet: {}")
	}
	c := newRigged(t, text)
	c.create()
	load := c.startLoad()
	c.wantTLSEnded()
	var rejected atomic.Int64
	list := listNamespaces(c.admin)
	operator := probe.Start(t.Context(), "the operator", 100*time.Millisecond, func(ctx context.Context) error {
		err := list(ctx)
		if status := statusOf(err); status == http.StatusUnauthorized || status == http.StatusForbidden {
			rejected.Add(1)
		}
		return err
	})

	c.Log("a change that would replace the load balancer")
	c.do(0, "edit cluster --set spec.api.loadBalancer.type=Public")
	c.says(c.do(1, "update cluster --yes"), "cannot become internet-facing")
	c.do(0, "rollback cluster --yes")

	c.stageUpgrade("1.18.8")
	c.roll(0, "finished after")
	c.wantWhole(load, "1.18.8")
	c.wantTLSEnded()
	score := operator.Stop()
	t.Log(score)
	if rejected.Load() > 0 || score.Failed == score.Requests {
		t.Errorf("the operator was rejected %d times, or never served", rejected.Load())
	}
	c.delete()
}

// wantTLSEnded shows the danger: on port 443, the admin's certificate does not reach the API server.
func (c *rigged) wantTLSEnded() {
	c.Helper()
	config := rest.CopyConfig(c.admin)
	config.Host = "https://" + must(url.Parse(config.Host)).Hostname() + ":443"
	config.ServerName, config.CAData = rig.CertificateName, c.rig.CertificateAuthority()
	if err := listNamespaces(config)(c.Context()); statusOf(err) != http.StatusUnauthorized {
		c.Errorf("the listener that ends TLS answers a client certificate with %v, want 401", err)
	}
}

func listNamespaces(config *rest.Config) func(context.Context) error {
	return probe.Get(must(kube.FreshConnections(config)), config.Host+"/api/v1/namespaces")
}

func statusOf(err error) int {
	status, _ := errors.AsType[probe.StatusError](err)
	return status.Code
}
