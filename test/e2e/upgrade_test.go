package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/prusik-k8s/prusik/internal/asset/image"
	"github.com/prusik-k8s/prusik/internal/harness"
)

// With a corpus, the cluster comes from its manifest of the same shape.
func TestLifeCycle(t *testing.T) {
	shape := harness.Small("small.k8s.local", oldVersion)
	text := shape.Manifest()
	if corpus := os.Getenv("PRUSIK_CORPUS"); corpus != "" {
		text = string(must(os.ReadFile(filepath.Join(corpus, "manifests/local/small.yaml"))))
	}
	c := register(t, shape.Name, text, "")
	host := hostState(c.T)
	c.wantText(c.prusik("update cluster"), "Will create resources:", "Must specify --yes")
	if c.state().UID != "" {
		c.Fatal("the preview created the cluster")
	}
	c.boot()
	if !slices.Equal(hostState(c.T), host) {
		c.Error("the running cluster has changed the host's network, mounts or sysctls")
	}
	c.startWrites()
	c.wantWorkingPods()
	before := c.instances("")

	c.stageUpgrade(newVersion)
	c.wantInstances(before)
	if reason := c.instances(seat)[0].Reason; reason != "kubernetesVersion 1.33.4 -> 1.34.3" {
		c.Errorf("the control plane is out of date because %q", reason)
	}
	c.wantText(c.prusik("rolling-update cluster"), "NeedsUpdate", "point of no return is the commit", "Must specify --yes to rolling-update.")
	c.wantText(c.prusik("rolling-update cluster --yes"), "finished after", "requests failed, longest gap")
	c.wantNoFailure(c.wantWhole(newVersion, newVersion))

	for _, i := range c.instances("") {
		if slices.ContainsFunc(before, func(old instance) bool { return old.ID == i.ID || old.InternalIP == i.InternalIP }) {
			c.Errorf("instance %s at %s is not new", i.ID, i.InternalIP)
		}
	}
	c.wantWorkingPods()
	c.wantText(c.prusik("update cluster --yes"), "No changes need to be applied")
	c.wantText(c.prusik("rolling-update cluster --yes"), "No rolling-update required.")
	c.wantText(c.prusik("get rollouts"), oldVersion, newVersion, "finished")
	c.wantText(c.exits(exitFailed, "upgrade cluster --yes --kubernetes-version", oldVersion), "downgrade", "rollback", "restore")
	c.prusik("edit cluster --set spec.kubernetesVersion=" + oldVersion)
	c.wantText(c.exits(exitFailed, "update cluster --yes"), "downgrade")
}

// wantWorkingPods goes through kubectl: logs, exec, and from a pod to the DNS and to pods on other nodes.
func (c *cluster) wantWorkingPods() {
	c.Helper()
	c.wantText(c.kubectl("logs", "deployment/web"), "listens on :8080")
	c.kubectl("run", "visitor", "--image", image.Probe, "--restart=Never", "--overrides",
		`{"spec": {"nodeSelector": {"node-role.kubernetes.io/control-plane": ""}, "tolerations": [{"operator": "Exists"}]}}`, "--", "pause")
	c.kubectl("wait", "--for=condition=Ready", "pod/visitor", "--timeout=2m")
	c.wantText(c.kubectl("exec", "visitor", "--", "/prusik-probe", "get", "http://web"), "web-")
	for address := range strings.FieldsSeq(c.kubectl("get", "pods", "-l", "app=web", "--field-selector", "status.phase=Running", "-o", "jsonpath={..podIP}")) {
		c.wantText(c.kubectl("exec", "visitor", "--", "/prusik-probe", "get", "http://"+address+":8080"), "web-")
	}
	c.kubectl("delete", "pod", "visitor")
}

func TestNoRequestFailsWithOneControlPlane(t *testing.T)    { noRequestFails(t, tiny(oldVersion)) }
func TestNoRequestFailsWithThreeControlPlanes(t *testing.T) { noRequestFails(t, withControlPlanes(3)) }

const inside = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: inside, namespace: default}
spec:
  replicas: %d
  selector: {matchLabels: {app: inside}}
  template:
    metadata: {labels: {app: inside}}
    spec:
      serviceAccountName: user
      containers:
      - name: inside
        image: ` + image.Probe + `
        command: [/host/inside]
        readinessProbe: {tcpSocket: {port: 8080}, periodSeconds: 1, timeoutSeconds: 3}
        volumeMounts: [{name: host, mountPath: /host}]
      volumes: [{name: host, hostPath: {path: /opt}}]
`

func noRequestFails(t *testing.T, shape harness.Shape) {
	c := register(t, shape.Name, shape.Manifest(), "")
	build := exec.CommandContext(t.Context(), "go", "build", "-o", filepath.Join(c.useImage("nodes", "true"), "opt/inside"), "./inside")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	c.boot()
	c.startWrites()
	c.wantWorkingPods() // by then every node knows the Service
	c.deploy("inside", fmt.Sprintf(inside, 2), 2)

	c.stageUpgrade(newVersion)
	c.prusik("rolling-update cluster --yes")
	c.wantNoFailure(c.wantWhole(newVersion, newVersion))

	c.deploy("inside", fmt.Sprintf(inside, 2), 2) // the roll does not wait for the last pod that it moved to start
	c.deploy("inside", fmt.Sprintf(inside, 0), 0)
	c.kubectl("wait", "--for=delete", "pods", "-l", "app=inside", "--timeout=1m")
	tallies := must(c.api.Core.ConfigMaps("default").List(t.Context(), metav1.ListOptions{LabelSelector: "tally"})).Items
	if len(tallies) < 4 {
		t.Errorf("%d pods left a tally, want two from before the roll and two from after", len(tallies))
	}
	for _, item := range tallies {
		var tally harness.Tally
		check(json.Unmarshal([]byte(item.Data["tally"]), &tally))
		c.wantNoFailure(tally)
		c.wantKept(tally.Acknowledged)
	}
}

func TestUpgradeWithFiveControlPlanes(t *testing.T) {
	c := create(t, withControlPlanes(5))
	c.startWrites()
	c.prusik("upgrade cluster --yes --kubernetes-version", newVersion)
	c.wantText(c.prusik("reconcile cluster"), "point of no return", "Must specify --yes")
	c.prusik("reconcile cluster --yes")
	c.wantWhole(newVersion, newVersion)
}

func TestJumpOfTwoMinorsRollsWorkersOnce(t *testing.T) {
	c := create(t, tiny("1.32.3"))
	c.startWrites()
	c.stageUpgrade(newVersion)
	c.wantText(c.prusik("rolling-update cluster"), "Roll 1 of 2: 1.32.3 to 1.33.4", "Roll 2 of 2: 1.33.4 to 1.34.3")
	c.wantText(c.exits(exitFailed, "rolling-update cluster --yes --instance-group nodes"), "whole control plane must move")
	c.prusik("rolling-update cluster --yes")
	c.wantWhole(newVersion, newVersion)
	rolls := must(c.files.Rollouts(t.Context()))
	if len(rolls) != 2 || len(rolls[0].Goal.Groups) != 1 || len(rolls[1].Goal.Groups) != 2 {
		t.Errorf("want one roll of the control plane alone and then one of everything, got %+v", rolls)
	}
}

func TestOldVersionsUpgradeWithoutEmulation(t *testing.T) {
	c := create(t, tiny("1.17.5"))
	c.startWrites()
	c.stageUpgrade("1.18.8")
	c.wantText(c.prusik("rolling-update cluster"), "point of no return is the first new API server on live data")
	c.prusik("rolling-update cluster --yes")
	c.wantWhole("1.18.8", "1.18.8")
}
