package e2e

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/prusik-k8s/prusik/internal/finding"
	"github.com/prusik-k8s/prusik/internal/rollout"
	"github.com/prusik-k8s/prusik/internal/wire"
)

func TestImageThatDoesNotBoot(t *testing.T) {
	shape := tiny(oldVersion)
	shape.Workers = map[string]int{"nodes": 1, "other": 1}
	c := create(t, shape)
	c.startWrites()
	before := c.instances("")
	c.prusik("upgrade cluster --yes --kubernetes-version", newVersion)
	for _, group := range []string{seat, "other"} {
		panicLine := "Kernel panic - not syncing: no root on " + group
		c.useImage(group, "echo '"+panicLine+"'; exit 1")
		c.prusik("update cluster --yes")
		c.wantText(c.exits(exitRolledBack, "rolling-update cluster --yes"), panicLine, "of group "+group, "DIAGNOSIS\nERROR boot-failed")
		if first := c.findings("doctor cluster")[0]; first.Code != finding.BootFailed || !says(first, []string{panicLine, "images/" + group}) {
			t.Errorf("after the roll, the doctor's first finding is %+v", first)
		}
		c.wantInstances(before)
		c.wantText(c.prusik("get cluster -o yaml"), newVersion)
		c.useImage(group, "true")
	}
	c.prusik("rolling-update cluster --yes")
	c.wantWhole(newVersion, newVersion)
}

func TestFlagThatTheNewVersionDropped(t *testing.T) {
	c := create(t, tiny(oldVersion))
	before := c.instances("")
	for block, program := range map[string]string{"kubeScheduler": "kube-scheduler", "kubelet": "kubelet"} {
		c.prusik("edit cluster --set", "spec."+block+".featureGates.NoSuchGate=true")
		c.wantText(c.exits(exitFailed, "reconcile cluster --yes"), "flag-rejected", "spec."+block+".featureGates.NoSuchGate")
		c.wantText(c.exits(exitRolledBack, "reconcile cluster --yes --waive flag-rejected"), "self-test", program, "NoSuchGate")
		c.wantText(c.prusik("logs", c.state().Roll.Blamed[0], program), "NoSuchGate")
		c.prusik("rollback cluster --yes")
	}
	c.wantText(c.prusik("get rollouts"), "rolled back\tflag-rejected")
	if manifest := c.prusik("get cluster -o yaml"); strings.Contains(manifest, "NoSuchGate") {
		t.Errorf("rollback has not restored the manifest:\n%s", manifest)
	}
	c.wantText(c.prusik("update cluster"), "No changes need to be applied")
	c.wantText(c.prusik("rollback cluster"), "No rollback required.")
	c.wantInstances(before)
	c.wantWhole(oldVersion, oldVersion)
}

func TestFreshWorkersCannotResolveTheAPI(t *testing.T) {
	c := create(t, tiny(oldVersion))
	c.startWrites()
	before := c.instances("")
	c.useImage(seat, `for p in tcp udp; do for chain in INPUT OUTPUT; do iptables -A $chain -p $p --dport 4000 -j REJECT; done; done`)
	c.stageUpgrade(newVersion)
	output := c.exits(exitRolledBack, "rolling-update cluster --yes")
	c.wantText(output, "rolled back at stage prove", "cannot resolve api.internal."+c.Cluster, "ERROR gossip-blocked")
	if swaps := strings.Count(output, "has left etcd"); swaps != 2 {
		t.Errorf("the new control plane must have had the live data alone, and given it back:\n%s", output)
	}
	c.wantInstances(before)
	c.wantWhole(oldVersion, oldVersion)
}

func TestAddonsAreUndoneWithTheRoll(t *testing.T) {
	c := create(t, tiny(oldVersion))
	requested := func() string {
		return c.kubectl("-n", "kube-system", "get", "deployment", "coredns", "-o", "jsonpath={..requests.memory}")
	}
	c.prusik("edit cluster --set spec.kubeDNS.memoryRequest=1Gi") // above the limit
	c.wantText(c.exits(exitRolledBack, "reconcile cluster --yes"), "add-ons were refused", "must be less than or equal to")

	c.prusik("edit cluster --set spec.kubeDNS.memoryRequest=80Mi")
	c.prusik("update cluster --yes")
	if got := requested(); got != "70Mi" {
		t.Errorf("before the roll, CoreDNS requests %s", got)
	}
	c.prusik("rolling-update cluster --yes")
	if got := requested(); got != "80Mi" {
		t.Errorf("after the roll, CoreDNS requests %s", got)
	}
	c.prusik("rollback cluster --yes")
	if got := requested(); got != "70Mi" {
		t.Errorf("after the rollback, CoreDNS requests %s", got)
	}
	c.wantWhole(oldVersion, oldVersion)
}

func TestOperatorLosesTheAPI(t *testing.T) {
	c := create(t, tiny(oldVersion))
	c.startWrites()
	before := c.instances("")
	c.stageUpgrade(newVersion)
	undone := func(roll *background, cut func(), why string) {
		roll.untilStage(rollout.Prove)
		cut()
		began := time.Now()
		c.wantText(roll.ends(exitRolledBack), why)
		t.Logf("%s: undone after %.1f s", why, time.Since(began).Seconds())
		c.wantInstances(before)
	}

	c.kubectl("config", "set-credentials", "operator", "--token", c.tokenFor("operator", "cluster-admin"))
	c.prusik("export kubeconfig --user operator")
	undone(c.startRoll("--use-kubeconfig", "--soak=10m"), func() {
		check(c.api.Core.ServiceAccounts("default").Delete(t.Context(), "operator", metav1.DeleteOptions{}))
	}, "no longer accepts the operator's credential")

	gateway := must(net.Listen("tcp", "127.0.0.1:0"))
	open, cut := context.WithCancel(t.Context())
	defer cut()
	go wire.Relay(open, gateway, func(ctx context.Context) (net.Conn, error) {
		conn, err := wire.DialFirst(ctx, []string{strings.TrimPrefix(c.admin.Host, "https://")})
		if err == nil {
			context.AfterFunc(open, func() { _ = conn.Close() })
		}
		return conn, err
	})
	undone(c.startRoll("--api-server", fmt.Sprint("https://", gateway.Addr()), "--soak=10m"), cut, "the API cannot be reached")
	c.wantWholeSoon(oldVersion, oldVersion)
}

// Within a minor there is no point of no return, so even a failure among the workers takes the control plane back.
func TestUsersProbeUndoesARollInFull(t *testing.T) {
	c := create(t, tiny(oldVersion))
	c.startWrites()
	var broken atomic.Bool
	shop := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if broken.Load() || r.URL.Path == "/always-broken" {
			w.WriteHeader(http.StatusBadGateway)
		}
	}))
	defer shop.Close()
	c.prusik("edit cluster --set spec.kubelet.maxPods=50")
	c.prusik("update cluster --yes")
	roll := c.startRoll("--probe", shop.URL, "--probe", shop.URL+"/always-broken")
	roll.untilStage(rollout.Canary)
	broken.Store(true)
	c.wantText(roll.ends(exitRolledBack), "the probe of "+shop.URL+" fails: 502", "always-broken fails already")
	c.wantWhole(oldVersion, oldVersion)
	if capacity := c.kubectl("get", "nodes", "-o", "jsonpath={..capacity.pods}"); capacity != "110 110 110" {
		t.Errorf("the nodes take %s pods, want the old setting on all three", capacity)
	}
}

func TestFinishedRollIsRolledBack(t *testing.T) {
	c := create(t, tiny(oldVersion))
	c.startWrites()
	c.prusik("edit cluster --set spec.fileAssets[0].name=note --set spec.fileAssets[0].path=/srv/note --set spec.fileAssets[0].content=hello")
	c.prusik("reconcile cluster --yes --soak 0s")
	notes := func() (found int) {
		for _, i := range c.instances("") {
			if text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/root/srv/note", i.PID)); string(text) == "hello" {
				found++
			}
		}
		return found
	}
	if found := notes(); found != 3 {
		t.Errorf("after the roll, %d instances have the file", found)
	}
	c.prusik("rollback cluster --yes")
	c.wantWhole(oldVersion, oldVersion)
	if found := notes(); found != 0 {
		t.Errorf("after the rollback, %d instances have the file", found)
	}
	c.wantText(c.prusik("update cluster"), "No changes need to be applied")
	c.wantText(c.prusik("rollback cluster"), "No rollback required.")
}
