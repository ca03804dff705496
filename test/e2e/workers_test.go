package e2e

import (
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/prusik-k8s/prusik/internal/asset/image"
	"github.com/prusik-k8s/prusik/internal/harness"
)

const database = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: db, namespace: default}
spec:
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}}
    spec: {containers: [{name: db, image: "` + image.Probe + `"}]}
`

// broken never becomes ready, and is as critical as a pod can be.
const broken = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: broken, namespace: kube-system}
spec:
  replicas: 2
  selector: {matchLabels: {app: broken}}
  template:
    metadata: {labels: {app: broken}}
    spec:
      priorityClassName: system-cluster-critical
      containers: [{name: broken, image: "` + image.Probe + `", args: [no-such-command]}]
`

func TestBudgetThatAllowsNothingPauses(t *testing.T) {
	c := create(t, tiny(oldVersion))
	c.startWrites()
	c.deploy("db", database+harness.Budget("db", 1), 1)
	pod := func() string {
		return c.kubectl("get", "pods", "-l", "app=db", "-o", "jsonpath={..metadata.name} {..status.phase} {..deletionTimestamp}")
	}
	before := pod()

	c.wantText(c.exits(exitPaused, "rolling-update cluster --yes --force --instance-group nodes"), "default/db-budget", strings.Fields(before)[0])
	c.wantWholeSoon(oldVersion, oldVersion)
	if after := pod(); after != before {
		t.Errorf("the pod was %q and is %q", before, after)
	}
	c.kubectl("delete", "pdb", "db-budget")
	c.prusik("rolling-update cluster --yes")

	c.deploy("db", database+harness.Budget("db", 1), 1)
	c.wantText(c.exits(exitFailed, "delete ig nodes --yes"), "cannot be drained", "budget")
	c.wantWholeSoon(oldVersion, oldVersion)
}

func TestWorkerThatFailsDuringTheSoakStopsTheRoll(t *testing.T) {
	c := create(t, tiny(oldVersion))
	c.startWrites()
	before := c.instances("")
	// Twenty seconds after it has started, the kubelet freezes. Kubernetes would call the node Ready for most of a minute more.
	c.useImage("nodes", `(
		until test -e /etc/prusik/kubelet.yaml; do sleep 0.2; done; sleep 22
		for p in /proc/[0-9]*; do test "$(cat $p/comm)" = kubelet && kill -STOP ${p#/proc/}; done
	) >/dev/null 2>&1 &`)
	c.wantText(c.exits(exitRolledBack, "reconcile cluster --yes --soak 30s"), "failed after it had joined", "the kubelet does not answer")
	c.wantInstances(before)
	c.wantWhole(oldVersion, oldVersion)
}

func TestWhatWasBrokenBeforeDoesNotStopTheRoll(t *testing.T) {
	c := create(t, tiny(oldVersion))
	c.startWrites()
	c.deploy("broken", broken, 0)
	cordoned := c.instances(seat)[0].ID
	c.kubectl("cordon", cordoned)
	c.eventually("the pod to count as broken", func() bool {
		output, _ := c.Prusik(t.Context(), "validate", "cluster")
		return strings.Contains(output, "is not ready (broken)")
	})
	c.prusik("rolling-update cluster --yes --force --instance-group-roles node")
	c.wantText(c.kubectl("get", "node", cordoned), "SchedulingDisabled")
	c.kubectl("uncordon", cordoned)
	c.kubectl("-n", "kube-system", "delete", "deployment", "broken")
	c.wantWhole(oldVersion, oldVersion)
}

func TestOnlyProvenRevisionsLaunchByThemselves(t *testing.T) {
	c := create(t, tiny(oldVersion))
	c.startWrites()
	c.prusik("create ig extra --edit=false")
	c.stageUpgrade(newVersion)
	victim := c.instances("nodes")[0]
	pullPlug(victim)
	c.eventually("a replacement", func() bool {
		now := ids(c.instances("nodes"))
		return len(now) == 2 && !slices.Contains(now, victim.ID)
	})
	c.wantWholeSoon(oldVersion, oldVersion)
	if extra := c.instances("extra"); len(extra) != 2 {
		t.Errorf("the new group has instances %v, want two at once", extra)
	}
}

func TestRemovingInstancesDrainsFirst(t *testing.T) {
	shape := tiny(oldVersion)
	shape.Workers = map[string]int{"nodes": 3, "extra": 1}
	c := create(t, shape)
	c.startWrites()

	old := c.instances("nodes")[0].ID
	c.wantText(c.prusik("delete instance", old), "Must specify --yes")
	c.wantText(c.prusik("delete instance --yes", old), "draining "+old)
	c.prusik("edit ig nodes --set spec.minSize=1 --set spec.maxSize=1")
	c.wantText(c.prusik("update cluster --yes"), "drain and terminate 2", "Draining")
	c.wantText(c.prusik("delete ig extra --yes"), "Draining")
	c.wantText(c.exits(exitFailed, "delete ig --yes", seat), "holds an etcd member")

	c.wantNoFailure(c.wantWholeSoon(oldVersion, oldVersion))
	if left := c.instances(""); len(left) != 2 || slices.Contains(ids(left), old) {
		t.Errorf("the instances are %v", left)
	}
}

func TestRollWithoutSurge(t *testing.T) {
	shape := tiny(oldVersion)
	shape.Workers["nodes"] = 3
	c := create(t, shape)
	c.startWrites()
	c.prusik("edit ig nodes --set spec.rollingUpdate.maxSurge=0 --set spec.rollingUpdate.maxUnavailable=1 --set spec.machineType=t3.small")
	c.prusik("reconcile cluster --yes")
	c.wantWhole(oldVersion, oldVersion)
	if launches := c.state().Roll.Launches; len(launches) != 1 {
		t.Errorf("the roll launched %d instances outside the group, want only the canary", len(launches))
	}
	for memory := range strings.FieldsSeq(c.kubectl("get", "nodes", "-l", "node-role.kubernetes.io/node", "-o", "jsonpath={..allocatable.memory}")) {
		if got := resource.MustParse(memory); got.Value()>>20 > 2048 || got.Value()>>20 < 1900 {
			t.Errorf("a t3.small has %s to allocate", memory)
		}
	}
}

func TestCanaryWithoutPodTrafficIsUndone(t *testing.T) {
	c := create(t, tiny(oldVersion))
	c.startWrites()
	before := c.instances("")
	c.useImage("nodes", "iptables -t mangle -A FORWARD -j DROP")
	c.wantText(c.exits(exitRolledBack, "reconcile cluster --yes"), "rolled back at stage canary", "ERROR pod-network-broken")
	c.wantInstances(before)
	c.wantWhole(oldVersion, oldVersion)
}

// There is no storage driver here, so the test plays the controller that lists a volume as attached.
func TestInstanceOutlivesItsAttachedVolumes(t *testing.T) {
	c := create(t, tiny(oldVersion))
	old := c.instances("nodes")[0].ID
	// With its pods gone beforehand, only the volume can hold the drain up.
	c.kubectl("drain", old, "--ignore-daemonsets", "--delete-emptydir-data", "--timeout=2m")
	c.kubectl("uncordon", old)
	attach := func(volumes string) {
		c.kubectl("patch", "node", old, "--subresource=status", "--type=merge", "-p", `{"status": {"volumesAttached": `+volumes+`}}`)
	}
	attach(`[{"name": "kubernetes.io/csi/slow^data", "devicePath": ""}]`)
	c.wantText(c.exits(exitPaused, "delete instance --yes --soak 0s --drain-timeout 8s", old), old)
	if pods := c.kubectl("get", "pods", "-A", "--field-selector", "spec.nodeName="+old, "-o", "name"); pods != "" || !slices.Contains(ids(c.instances("nodes")), old) {
		t.Fatalf("want %s kept for its volume alone; its pods are %q", old, pods)
	}
	attach("null")
	c.prusik("rolling-update cluster --yes")
	c.wantWhole(oldVersion, oldVersion)
	if slices.Contains(ids(c.instances("nodes")), old) {
		t.Errorf("%s has outlived its volume too", old)
	}
}
