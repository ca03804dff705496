package e2e

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/version"

	"github.com/prusik-k8s/prusik/internal/fleet"
	"github.com/prusik-k8s/prusik/internal/harness"
)

// wantWhole is how every test ends: a cluster that validates, on these versions,
// with no acknowledged write lost and nothing of a roll left over.
func (c *cluster) wantWhole(controlPlane, workers string) harness.Tally {
	c.Helper()
	c.prusik("validate cluster --wait 3m")
	var tally harness.Tally
	if c.load != nil {
		tally, c.load = c.load.Stop(), nil
		c.wantKept(tally.Acknowledged)
		c.Logf("%s; %s", tally.Writes, tally.Web)
	}
	var served version.Info
	check(json.Unmarshal(must(c.api.Core.RESTClient().Get().AbsPath("/version").DoRaw(c.Context())), &served))
	if served.GitVersion != "v"+controlPlane || served.EmulationMinor != "" && served.EmulationMinor != served.Minor {
		c.Errorf("the API server is %s emulating 1.%s, want %s", served.GitVersion, served.EmulationMinor, controlPlane)
	}
	instances := c.instances("")
	for _, what := range c.leftovers(instances, controlPlane, workers) {
		c.Error(what)
	}
	c.wantNoStaleAddress(instances)
	return tally
}

// wantWholeSoon is for a cluster that no roll has tidied, as after a crash, a pause, a restore or a resize.
// Its agents do that, a moment after it is healthy.
func (c *cluster) wantWholeSoon(controlPlane, workers string) harness.Tally {
	c.Helper()
	c.prusik("validate cluster --wait 3m")
	for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); time.Sleep(200 * time.Millisecond) {
		if c.leftovers(c.instances(""), controlPlane, workers) == nil {
			break
		}
	}
	return c.wantWhole(controlPlane, workers)
}

func (c *cluster) leftovers(instances []instance, controlPlane, workers string) []string {
	return slices.Concat(c.leftOnNodes(instances, controlPlane, workers), c.leftInEtcd(instances))
}

func (c *cluster) wantKept(acknowledged []string) {
	c.Helper()
	if lost := must(harness.Lost(c.Context(), c.api, acknowledged)); len(lost) > 0 || len(acknowledged) == 0 {
		c.Errorf("of %d acknowledged writes, these are lost: %v", len(acknowledged), lost)
	}
}

func (c *cluster) leftOnNodes(instances []instance, controlPlane, workers string) (left []string) {
	for _, i := range instances {
		if i.Status == "Detached" {
			left = append(left, fmt.Sprintf("instance %s of %s is left outside its group", i.ID, i.InstanceGroup))
		}
	}
	nodes := must(c.api.Core.Nodes().List(c.Context(), metav1.ListOptions{})).Items
	if len(nodes) != len(instances) {
		left = append(left, fmt.Sprintf("there are %d nodes for %d instances", len(nodes), len(instances)))
	}
	for _, node := range nodes {
		want := workers
		if _, is := node.Labels["node-role.kubernetes.io/control-plane"]; is {
			want = controlPlane
		}
		if got := node.Status.NodeInfo.KubeletVersion; got != "v"+want {
			left = append(left, fmt.Sprintf("node %s runs kubelet %s, want %s", node.Name, got, want))
		}
		if node.Spec.Unschedulable {
			left = append(left, fmt.Sprintf("node %s is left cordoned", node.Name))
		}
		for _, taint := range node.Spec.Taints {
			if strings.HasPrefix(taint.Key, "prusik.io/") || strings.HasPrefix(taint.Key, "kops.k8s.io/") {
				left = append(left, fmt.Sprintf("node %s is left with taint %s", node.Name, taint.Key))
			}
		}
	}
	if probes := must(c.api.Core.Pods("").List(c.Context(), metav1.ListOptions{LabelSelector: "prusik.io/probe"})).Items; len(probes) > 0 {
		left = append(left, fmt.Sprintf("probe pod %s is left", probes[0].Name))
	}
	return left
}

// wantNoStaleAddress sees that pods are sent to the API servers that there are, and to no other address.
func (c *cluster) wantNoStaleAddress(instances []instance) {
	c.Helper()
	var want []string
	for _, i := range instances {
		if strings.HasPrefix(i.InstanceGroup, "control-plane") {
			want = append(want, i.InternalIP)
		}
	}
	slices.Sort(want)
	c.eventually(fmt.Sprint("the kubernetes Service to lead to ", want), func() bool {
		var got []string
		for _, subset := range must(c.api.Core.Endpoints("default").Get(c.Context(), "kubernetes", metav1.GetOptions{})).Subsets {
			for _, address := range subset.Addresses {
				got = append(got, address.IP)
			}
		}
		return slices.Equal(slices.Sorted(slices.Values(got)), want)
	})
}

// leftInEtcd asks each member's agent what etcd itself lists.
func (c *cluster) leftInEtcd(instances []instance) (left []string) {
	seats := slices.DeleteFunc(slices.Clone(instances), func(i instance) bool { return !strings.HasPrefix(i.InstanceGroup, "control-plane") })
	for _, i := range seats {
		for n, view := range must(c.files.Report(fleet.Instance{ID: i.ID, ControlPlane: true}).Read(c.Context())).Etcd {
			if !view.Healthy || len(view.Voters) != len(seats) || len(view.Learners) > 0 {
				left = append(left, fmt.Sprintf("etcd cluster %d on %s is %+v, want %d voters and no learner", n, i.ID, view, len(seats)))
			}
		}
	}
	if volumes := c.volumes(); len(volumes) != len(seats) {
		left = append(left, fmt.Sprintf("there are volumes %v for %d members", volumes, len(seats)))
	}
	return left
}

func (c *cluster) volumes() []string {
	return must(filepath.Glob(filepath.Join(c.LocalDir(), "*", "volumes", "*")))
}

func (c *cluster) wantInstances(want []instance) {
	c.Helper()
	if got := ids(c.instances("")); !slices.Equal(got, ids(want)) {
		c.Errorf("the instances are %v, want the old ones, %v", got, ids(want))
	}
}

func (c *cluster) wantNoFailure(tally harness.Tally) {
	c.Helper()
	if tally.Writes.Failed+tally.Web.Failed > 0 || tally.Writes.Requests == 0 || tally.Web.Requests == 0 {
		c.Errorf("want requests, and none that failed: %s; %s", tally.Writes, tally.Web)
	}
}

// hostState is what a cluster must leave as it found it.
func hostState(t *testing.T) []string {
	t.Helper()
	var state []string
	for _, link := range must(net.Interfaces()) {
		state = append(state, link.Name)
	}
	for _, file := range []string{
		"sys/vm/overcommit_memory", "sys/vm/panic_on_oom", "sys/kernel/panic", "sys/kernel/panic_on_oops",
		"sys/kernel/keys/root_maxkeys", "sys/net/ipv4/ip_forward", "sys/net/ipv4/conf/all/route_localnet", "thread-self/net/route", "self/mounts",
	} {
		state = append(state, file+": "+string(must(os.ReadFile("/proc/"+file))))
	}
	return state
}

func (c *cluster) wantNoTrace(uid string, host []string) {
	c.Helper()
	if now := hostState(c.T); !slices.Equal(now, host) {
		c.Errorf("the host has changed from\n%q\nto\n%q", host, now)
	}
	if uid == "" {
		return
	}
	// Namespaces and their mounts last only as long as a process does, and every process is in one of these cgroups.
	_ = filepath.WalkDir("/sys/fs/cgroup", func(path string, _ fs.DirEntry, _ error) error {
		if strings.Contains(path, uid) {
			c.Errorf("cgroup %s is left", path)
			return fs.SkipAll
		}
		return nil
	})
	c.eventually("the daemon to have exited", func() bool { return c.daemon(uid) == 0 })
	for _, pattern := range []string{filepath.Join(c.LocalDir(), "*"), "/run/*" + uid + "*"} {
		if left := must(filepath.Glob(pattern)); len(left) > 0 {
			c.Errorf("%v is left", left)
		}
	}
}
