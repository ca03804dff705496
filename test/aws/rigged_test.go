package aws_test

import (
	"context"
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/rest"

	"github.com/prusik-k8s/prusik/internal/harness"
	"github.com/prusik-k8s/prusik/internal/kube"
	"github.com/prusik-k8s/prusik/test/aws/rig"
)

const exitRolledBack = 4

func TestMain(m *testing.M) {
	rig.Init()
	os.Exit(m.Run())
}

// rigged is an account whose instances really boot.
type rigged struct {
	*account
	rig   *rig.Rig
	admin *rest.Config
	api   *kube.Client
}

func newRigged(t *testing.T, text string) *rigged {
	t.Helper()
	c := &rigged{account: newAccount(t, text)}
	c.rig = rig.Start(t, c.Account, c.set.Cluster.Region())
	return c
}

// do runs a command, which is split at spaces, and checks how it exits.
func (c *rigged) do(status int, command string) string {
	c.Helper()
	ctx, cancel := context.WithTimeout(c.Context(), 25*time.Minute)
	defer cancel()
	began := time.Now()
	output, err := c.Prusik(ctx, strings.Fields(command)...)
	c.Logf("%5.1f s: prusik %s", time.Since(began).Seconds(), command)
	if got := harness.ExitStatus(err); got != status {
		c.Fatalf("prusik %s exited with %d, want %d:\n%s", command, got, status, output)
	}
	return output
}

func (c *rigged) create() {
	c.Helper()
	c.register()
	c.do(0, "update cluster --yes --admin")
	c.await("3m")
}

func (c *rigged) register() {
	c.Helper()
	c.run("create", "-f", c.file)
	// The table is the host's, and no machine may resize it.
	c.run("edit", "cluster", "--set", "spec.kubeProxy.conntrackMaxPerCore=0")
}

func (c *rigged) await(patience string) {
	c.Helper()
	c.do(0, "validate cluster --wait "+patience)
	c.admin = must(c.Admin())
	c.api = must(kube.New(c.admin))
}

func (c *rigged) stageUpgrade(version string) {
	c.Helper()
	c.do(0, "upgrade cluster --yes --kubernetes-version "+version)
	c.do(0, "update cluster --yes")
}

func (c *rigged) roll(status int, wanted ...string) {
	c.Helper()
	output := c.do(status, "rolling-update cluster --yes --soak 2s")
	c.Log(output)
	c.says(output, wanted...)
}

func (c *rigged) says(output string, wanted ...string) {
	c.Helper()
	for _, text := range wanted {
		if !strings.Contains(output, text) {
			c.Errorf("the output lacks %q:\n%s", text, output)
		}
	}
}

func (c *rigged) delete() {
	c.Helper()
	c.do(0, "delete cluster "+c.Cluster+" --yes")
	c.eventually("the machines to end", func() bool { return c.rig.Running() == 0 })
}

// startLoad keeps an ordinary user writing, and calling pods through their Service.
func (c *rigged) startLoad() *harness.Load {
	c.Helper()
	if err := harness.Deploy(c.Context(), c.api, "web", harness.Web, 3); err != nil {
		c.Fatal(err)
	}
	user := must(harness.User(c.Context(), c.admin, "user"))
	return must(harness.StartLoad(c.Context(), user, "write", harness.WebURL(user)))
}

// wantWhole stops the load, and checks that the cluster is on a version, with every write that it acknowledged.
func (c *rigged) wantWhole(load *harness.Load, want string) {
	c.Helper()
	c.do(0, "validate cluster --wait 3m")
	tally := load.Stop()
	c.Logf("%s; %s", tally.Writes, tally.Web)
	if lost := must(harness.Lost(c.Context(), c.api, tally.Acknowledged)); len(lost) > 0 || len(tally.Acknowledged) == 0 {
		c.Errorf("of %d acknowledged writes, these are lost: %v", len(tally.Acknowledged), lost)
	}
	c.wantVersion(want)
}

// wantVersion checks the API server and every kubelet, and that no machine is left over.
func (c *rigged) wantVersion(want string) {
	c.Helper()
	var served version.Info
	if err := json.Unmarshal(must(c.api.Core.RESTClient().Get().AbsPath("/version").DoRaw(c.Context())), &served); err != nil {
		c.Fatal(err)
	}
	if served.GitVersion != "v"+want || served.EmulationMinor != "" && served.EmulationMinor != served.Minor {
		c.Errorf("the API server is %s emulating 1.%s, want %s", served.GitVersion, served.EmulationMinor, want)
	}
	// The control plane takes a moment to delete the node of an instance that died.
	var nodes []corev1.Node
	c.eventually("every machine to be a node", func() bool {
		nodes = must(c.api.Core.Nodes().List(c.Context(), metav1.ListOptions{})).Items
		return c.rig.Running() == len(nodes)
	})
	for _, node := range nodes {
		c.equal("the kubelet of "+node.Name, node.Status.NodeInfo.KubeletVersion, "v"+want)
		c.equal("whether "+node.Name+" is cordoned", node.Spec.Unschedulable, false)
	}
}

// instances returns the ids of the instances whose groups' names start so, in order.
func (c *rigged) instances(group string) (ids []string) {
	c.Helper()
	var all []struct{ ID, InstanceGroup string }
	if err := json.Unmarshal(must(c.Command(c.Context(), "get", "instances", "-o", "json").Output()), &all); err != nil {
		c.Fatal(err)
	}
	for _, i := range all {
		if strings.HasPrefix(i.InstanceGroup, group) {
			ids = append(ids, i.ID)
		}
	}
	slices.Sort(ids)
	return ids
}

func (c *rigged) eventually(what string, holds func() bool) {
	c.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(250 * time.Millisecond) {
		if time.Now().After(deadline) {
			c.Fatal("timed out waiting for " + what)
		}
	}
}
