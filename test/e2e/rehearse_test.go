package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// onAWS names a cloud that the tests cannot reach, so a rehearsal that touched it would fail.
const onAWS = `
apiVersion: kops.k8s.io/v1alpha2
kind: Cluster
metadata: {name: shop.example.com}
spec:
  cloudProvider: aws
  kubernetesVersion: ` + oldVersion + `
  networking: {calico: {}}
  subnets: [{name: a, zone: eu-west-1a, type: Public}]
  etcdClusters: [{name: main, etcdMembers: [{name: a, instanceGroup: master}]}, {name: events, etcdMembers: [{name: a, instanceGroup: master}]}]
  hooks: [{name: call-home, manifest: "ExecStart=/bin/false"}]
  fileAssets: [{name: audit, path: /srv/audit.yaml, roles: [Master], content: "apiVersion: audit.k8s.io/v1\nkind: Policy\nrules: [{level: None}]"}]
  kubeAPIServer: {auditPolicyFile: /srv/audit.yaml, auditLogPath: /var/log/audit.log, cloudProvider: external, cpuRequest: 500m}
  kubelet: {maxPods: 58, cgroupDriver: systemd}
---
apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata: {name: master}
spec: {role: Master, machineType: m5.large, image: ubuntu/noble, subnets: [a]}
---
apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata: {name: nodes}
spec: {role: Node, machineType: m5.large, minSize: 40, maxSize: 80, subnets: [a]}
`

func TestRehearse(t *testing.T) {
	c := register(t, "shop.example.com", onAWS, "")
	t.Setenv("TMPDIR", filepath.Dir(c.file("tmp/.keep", "")))
	host, stored := hostState(t), c.prusik("get all -o yaml")

	output := c.prusik("rehearse --kubernetes-version", newVersion, "-f", c.file("cluster.yaml", onAWS))
	c.wantText(output, "from "+oldVersion+" to "+newVersion, "hooks", "kubeAPIServer.cloudProvider", "networking", "image", "the new control plane is proven", "has passed")
	t.Log(output)
	if now := c.prusik("get all -o yaml"); now != stored {
		t.Errorf("the store has changed:\n%s", now)
	}

	c.prusik("edit cluster --set spec.kubeScheduler.featureGates." + droppedGate + "=true")
	c.wantText(c.exits(exitFailed, "rehearse cluster --kubernetes-version", newVersion), "The twin is ready", "flag-rejected", "spec.kubeScheduler.featureGates."+droppedGate, "has failed")
	// Past the check, the roll itself meets it.
	output = c.exits(exitFailed, "rehearse cluster --waive flag-rejected")
	c.wantText(output, "ERROR self-test-failed", "rolled back at stage stage", droppedGate)
	t.Log(output)

	left := slices.Concat(must(filepath.Glob(filepath.Join(c.LocalDir(), "*"))), must(filepath.Glob(filepath.Join(c.Dir, "tmp", "prusik*"))))
	if _, err := os.Stat(c.Kubeconfig()); len(left) > 0 || err == nil || c.state().UID != "" || !slices.Equal(hostState(t), host) || c.daemon("rehearsal-") != 0 {
		t.Errorf("the rehearsals have left a trace: %s", strings.Join(left, ", "))
	}
}
