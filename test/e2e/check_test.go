package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/prusik-k8s/prusik/internal/asset/image"
	"github.com/prusik-k8s/prusik/internal/blob"
	"github.com/prusik-k8s/prusik/internal/finding"
	"github.com/prusik-k8s/prusik/internal/harness"
	"github.com/prusik-k8s/prusik/internal/pki"
)

const (
	checkNow     = "check cluster"
	checkUpgrade = "check cluster --kubernetes-version " + newVersion
	// droppedGate is accepted by the old version and unknown to the new one.
	droppedGate = "PodDisruptionConditions"
)

func workload(kind, name, spec, podSpec, cpu string) string {
	return fmt.Sprintf(`
apiVersion: apps/v1
kind: %s
metadata: {name: %s, namespace: default}
spec:
  %s
  selector: {matchLabels: {app: %[2]s}}
  template:
    metadata: {labels: {app: %[2]s}}
    spec:
      %[4]s
      containers: [{name: main, image: %q, resources: {requests: {cpu: %s}}}]
`, kind, name, spec, podSpec, image.Probe, cpu)
}

// with runs a workload for the length of a subtest.
func (c *cluster) with(app, objects string, replicas int) {
	c.Helper()
	c.deploy(app, objects, replicas)
	c.Cleanup(func() {
		if !c.Failed() {
			c.kubectl("delete", "-f", c.file(app+".yaml", objects), "--cascade=foreground")
		}
	})
}

// refused wants an update to fail with a finding and to change nothing. It then takes the edit back.
func (c *cluster) refused(code finding.Code, texts ...string) {
	c.Helper()
	before := c.state().Staged
	c.finds(checkNow, finding.Error, code, texts...)
	c.exits(exitFailed, "update cluster")
	c.wantText(c.exits(exitFailed, "update cluster --yes"), texts...)
	if c.state().Staged != before {
		c.Error("the update that was refused has staged a revision")
	}
	c.prusik("rollback cluster --yes")
}

const guard = `
---
apiVersion: v1
kind: Service
metadata: {name: guard, namespace: default}
spec: {selector: {app: guard}, ports: [{protocol: TCP, port: 443, targetPort: 8080}]}
`

const guardHook = `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: guard}
webhooks:
- name: guard.example.com
  failurePolicy: Fail
  sideEffects: None
  admissionReviewVersions: [v1]
  clientConfig: {service: {namespace: default, name: guard}}
  rules: [{operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods]}]
`

func TestCheck(t *testing.T) {
	shape := tiny(oldVersion)
	c := register(t, shape.Name, shape.Manifest(), "")
	c.prusik("edit cluster --set spec.kubeAPIServer.runtimeConfig.admissionregistration.k8s.io/v1beta1=true")
	c.boot()
	before := c.instances("")

	c.run("healthy", func(c *cluster) {
		for _, command := range []string{checkNow, checkUpgrade, "doctor cluster"} {
			if errs := c.findings(command).Errors(); len(errs) > 0 {
				c.Errorf("prusik %s: %+v", command, errs)
			}
		}
	})
	c.run("removed-by-target", func(c *cluster) {
		c.prusik("edit cluster --set spec.kubeAPIServer.featureGates." + droppedGate + "=true --set spec.kubelet.featureGates." + droppedGate + "=true")
		c.finds(checkNow, finding.Warning, finding.FlagDeprecated, "spec.kubeAPIServer.featureGates."+droppedGate)
		c.prusik("upgrade cluster --yes --kubernetes-version", newVersion)
		c.refused(finding.FlagRejected, "spec.kubelet.featureGates."+droppedGate, "kubelet "+newVersion, "unrecognized feature gate")
	})
	c.run("artifact-unavailable", func(c *cluster) {
		for _, status := range []int{http.StatusNotFound, http.StatusTooManyRequests} {
			mirror := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) }))
			c.prusik("edit cluster --set spec.kubernetesVersion=1.34.99 --set spec.assets.fileRepository=" + mirror.URL)
			c.refused(finding.AssetUnavailable, "1.34.99", http.StatusText(status))
			mirror.Close()
		}
	})
	c.run("default-shifts", func(c *cluster) {
		c.prusik("edit cluster --set spec.serviceClusterIPRange=100.72.0.0/13")
		c.wantText(c.exits(exitFailed, "update cluster --yes --waive immutable-changed"), "cannot be waived")
		c.refused(finding.ImmutableChanged, "spec.serviceClusterIPRange", "100.64.0.0/13")
	})
	c.run("token-issuer-change", func(c *cluster) {
		const edit = "edit cluster --set spec.kubeAPIServer.serviceAccountIssuer=https://other.example.com"
		c.prusik(edit)
		c.refused(finding.IssuerChanged, "https://api.internal."+c.Cluster, "https://other.example.com")
		c.prusik(edit)
		c.wantText(c.prusik("update cluster --yes --waive token-issuer-changed"), "WAIVED token-issuer-changed")
		if waivers := c.state().Waivers; len(waivers) != 1 || waivers[0].Code != finding.IssuerChanged || waivers[0].By == "" {
			c.Errorf("the waivers are %+v", waivers)
		}
		c.finds(checkNow, finding.Info, finding.IssuerChanged)
		if c.prusik("rollback cluster --yes"); c.state().Waivers != nil {
			c.Error("the waiver has outlived its revision")
		}
	})
	c.run("etcd-migration", func(c *cluster) {
		proven := must(c.files.Revision(c.state().Proven).Read(c.Context()))
		g, _ := proven.Group(seat)
		node := must(c.files.Node(g.Node).Read(c.Context()))
		old := *node.ControlPlane
		defer func() { node.ControlPlane = &old; must(c.files.Node(g.Node).Put(c.Context(), node, blob.Any)) }()
		node.ControlPlane.EtcdVersion = "3.4.13"
		must(c.files.Node(g.Node).Put(c.Context(), node, blob.Any))
		c.prusik("upgrade cluster --yes --kubernetes-version", newVersion)
		c.refused(finding.EtcdVersionSkew, "etcd 3.4", "one minor at a time")
	})
	c.run("change-detection", func(c *cluster) {
		for edit, want := range map[string][]string{
			"cluster --set spec.kubeScheduler.logLevel=3":  {seat},
			"cluster --set spec.kubeProxy.logLevel=3":      {seat, "nodes", "nodes"},
			"ig nodes --set spec.nodeLabels.team=shop":     {"nodes", "nodes"},
			"ig nodes --set spec.rollingUpdate.maxSurge=1": nil,
		} {
			c.prusik("edit " + edit)
			c.prusik("update cluster --yes")
			var stale []string
			for _, i := range c.instances("") {
				if i.Reason != "" {
					stale = append(stale, i.InstanceGroup)
				}
			}
			if slices.Sort(stale); !slices.Equal(stale, want) {
				c.Errorf("after edit %s, instances of %v are out of date, want %v", edit, stale, want)
			}
			c.wantText(c.prusik("update cluster"), "No changes need to be applied")
			c.prusik("rollback cluster --yes")
			c.prusik("update cluster --yes")
		}
	})
	c.run("capacity-removed-undrained", func(c *cluster) {
		c.with("heavy", workload("Deployment", "heavy", "replicas: 2", "", "1200m"), 2)
		if errs := c.findings(checkUpgrade).Errors(); len(errs) > 0 {
			c.Errorf("nodes that are full are replaced by their like: %+v", errs)
		}
		c.prusik("edit ig nodes --set spec.minSize=1 --set spec.maxSize=1")
		c.refused(finding.PodNoRoom, "default/ReplicaSet/heavy", "less than the 1200m of cpu")
	})
	c.run("labelled-by-hand", func(c *cluster) {
		c.kubectl("label", "node", c.instances("nodes")[0].ID, "disk=ssd")
		c.with("picky", workload("Deployment", "picky", "", "nodeSelector: {disk: ssd}", "10m"), 1)
		c.finds(checkUpgrade, finding.Error, finding.PodNoRoom, "picky", "without the labels")
		c.wantText(c.exits(exitFailed, "rolling-update cluster --yes --force"), "--waive pod-no-room")
	})
	c.run("system-pod-no-room", func(c *cluster) {
		c.prusik("edit cluster --set spec.kubeDNS.cpuRequest=3")
		c.refused(finding.SystemPodNoRoom, "spec.kubeDNS", "DNS requests 3")
		c.with("network", workload("DaemonSet", "network", "", "priorityClassName: system-node-critical", "1050m"), 2)
		c.prusik("edit ig nodes --set spec.machineType=t2.small")
		c.refused(finding.SystemPodNoRoom, "instance group nodes", "requests 1050m of cpu")
	})
	c.run("budget", func(c *cluster) {
		c.with("db", database+harness.Budget("db", 1), 1)
		c.kubectl("wait", "pdb/db-budget", "--for=jsonpath={.status.expectedPods}=1")
		c.finds(checkUpgrade, finding.Warning, finding.BudgetStuck, "default/db-budget")
	})
	c.run("webhook-deadlock", func(c *cluster) {
		c.with("guard", workload("Deployment", "guard", "", "", "10m")+guard, 1)
		c.with("hook", guardHook, 0)
		c.finds(checkUpgrade, finding.Error, finding.WebhookDeadlock, "guard.example.com", "Its only pod")
		c.wantText(c.exits(exitFailed, "rolling-update cluster --yes --force"), "webhook-deadlock")
		c.kubectl("patch", "validatingwebhookconfiguration", "guard", "--type=json", "-p",
			`[{"op": "add", "path": "/webhooks/0/namespaceSelector", "value": {"matchLabels": {"guarded": "yes"}}}]`)
		if errs := c.findings(checkUpgrade).Errors(); len(errs) > 0 {
			c.Errorf("the webhook now spares its own namespace: %+v", errs)
		}
	})
	c.run("foreign-kubelet", func(c *cluster) {
		node := &v1.Node{ObjectMeta: metav1.ObjectMeta{Name: "edge"}, Status: v1.NodeStatus{NodeInfo: v1.NodeSystemInfo{KubeletVersion: "v1.30.2+k3s1"}}}
		must(c.api.Core.Nodes().Create(c.Context(), node, metav1.CreateOptions{}))
		c.finds(checkUpgrade, finding.Error, finding.VersionSkew, "edge", "v1.30.2")
		c.kubectl("delete", "node", "edge")
	})
	c.run("certificates", func(c *cluster) {
		keys := must(c.files.Keys().Read(c.Context()))
		defer func() { must(c.files.Keys().Put(c.Context(), keys, blob.Any)) }()
		ending := must(c.files.Keys().Read(c.Context()))
		pair := &ending.Sets[pki.FrontProxyCA].Pairs[0].Pair
		*pair = must(pki.Authority{Pair: *pair}.Issue(pki.Subject{Name: "ending", Lifetime: time.Hour}))
		must(c.files.Keys().Put(c.Context(), ending, blob.Any))
		c.finds(checkNow, finding.Error, finding.CertificateExpiring, pki.FrontProxyCA)
		c.wantText(c.exits(exitFailed, "validate cluster"), "certificate-expiring")
	})
	// It comes last, since the API server never forgets the call.
	c.run("api-in-use", func(c *cluster) {
		const path = "admissionregistration.k8s.io/v1beta1/validatingadmissionpolicies"
		if err := c.api.Core.RESTClient().Get().AbsPath("/apis", path, "absent").Do(c.Context()).Error(); !strings.Contains(err.Error(), `"absent" not found`) {
			c.Fatal(err)
		}
		c.finds(checkUpgrade, finding.Error, finding.APIRemoved, path, "1.34", "GET")
		c.finds(checkUpgrade+" --waive api-removed", finding.Info, finding.APIRemoved)
	})
	c.wantInstances(before)
	c.wantWhole(oldVersion, oldVersion)
}
