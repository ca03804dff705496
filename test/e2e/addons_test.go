package e2e

import (
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/retry"

	"github.com/prusik-k8s/prusik/internal/addon"
	"github.com/prusik-k8s/prusik/internal/addon/upstream"
	"github.com/prusik-k8s/prusik/internal/asset"
	"github.com/prusik-k8s/prusik/internal/harness"
	"github.com/prusik-k8s/prusik/internal/manifest"
	"github.com/prusik-k8s/prusik/internal/release"
)

// ownNetwork installs a CNI configuration as a maker's DaemonSet does. No image here has a shell, so it borrows the node's.
const ownNetwork = `
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: net, namespace: kube-system}
spec:
  selector: {matchLabels: {app: net}}
  template:
    metadata: {labels: {app: net, release: first}}
    spec:
      hostNetwork: true
      tolerations: [{operator: Exists}]
      terminationGracePeriodSeconds: 0
      containers:
      - name: install
        image: localhost/prusik/probe:1
        securityContext: {runAsUser: 0}
        command:
        - /bin/sh
        - -ec
        - |
          PATH=/usr/bin:/bin
          pods=$(sed -n 's/.*with pods in //p' /var/log/prusik/agent.log | tail -n 1)
          echo '{"cniVersion": "0.4.0", "name": "own", "plugins": [{"type": "ptp",
            "ipam": {"type": "host-local", "subnet": "'$pods'", "routes": [{"dst": "0.0.0.0/0"}]}}]}' > /etc/cni/net.d/new
          mv /etc/cni/net.d/new /etc/cni/net.d/own.conflist
          exec sleep infinity
        volumeMounts:
        - {name: usr, mountPath: /usr}
        - {name: bin, mountPath: /bin}
        - {name: lib, mountPath: /lib}
        - {name: lib64, mountPath: /lib64}
        - {name: log, mountPath: /var/log/prusik}
        - {name: cni, mountPath: /etc/cni/net.d}
      volumes:
      - {name: usr, hostPath: {path: /usr}}
      - {name: bin, hostPath: {path: /bin}}
      - {name: lib, hostPath: {path: /lib}}
      - {name: lib64, hostPath: {path: /lib64}}
      - {name: log, hostPath: {path: /var/log/prusik}}
      - {name: cni, hostPath: {path: /etc/cni/net.d}}
`

// shop lists what it needs last, as a careless author might.
const shop = `
{apiVersion: example.com/v1, kind: Cactus, metadata: {name: one, namespace: shop}, size: 1}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: till, namespace: shop}
spec:
  selector: {matchLabels: {app: till}}
  template:
    metadata: {labels: {app: till}}
    spec: {terminationGracePeriodSeconds: 0, containers: [{name: till, image: "localhost/prusik/probe:1"}]}
---
{apiVersion: v1, kind: Namespace, metadata: {name: shop}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: cacti.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Cactus, plural: cacti}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {size: {type: integer}}}}}]
`

const deadWebhook = `---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: shop}
webhooks:
- name: shop.example.com
  admissionReviewVersions: [v1]
  sideEffects: None
  clientConfig: {service: {name: missing, namespace: shop}}
  rules: [{apiGroups: [example.com], apiVersions: [v1], resources: [cacti], operations: ["*"]}]
`

const (
	networkEntry = "{name: net, manifest: net.yaml, needsRollingUpdate: all}"
	shopEntry    = "{name: shop, manifest: shop.yaml}"
)

func (c *cluster) channel(entries ...string) string {
	return c.file("addons/channel.yaml", "{kind: Addons, spec: {addons: ["+strings.Join(entries, ", ")+"]}}")
}

func oneWorker(version string) harness.Shape {
	return harness.Shape{Name: "test.k8s.local", Version: version, ControlPlanes: 1, Workers: map[string]int{"nodes": 1}}
}

func TestOwnAddonsAndNetwork(t *testing.T) {
	shape := oneWorker(oldVersion)
	c := register(t, shape.Name, strings.Replace(shape.Manifest(), "spec:\n", "spec:\n  networking: {cni: {}}\n", 1), "")
	c.file("addons/net.yaml", ownNetwork)
	c.file("addons/shop.yaml", shop)
	c.prusik("edit cluster --set", "spec.addons[0].manifest="+c.channel(networkEntry, shopEntry))
	c.boot()
	c.kubectl("-n", "shop", "rollout", "status", "deployment/till", "--timeout=2m")

	c.file("addons/shop.yaml", strings.NewReplacer("size: 1", "size: large", "name: till, image", "name: other, image").Replace(shop))
	c.wantText(c.prusik("update cluster"), "~ Cactus shop/one", "~ Deployment shop/till")
	c.wantText(c.exits(exitRolledBack, "reconcile cluster --yes"), "add-ons were refused", "Cactus shop/one")
	if generation := c.kubectl("-n", "shop", "get", "deployment/till", "-o", "jsonpath={.metadata.generation}"); generation != "1" {
		t.Errorf("a refused change reached the Deployment, which is at generation %s", generation)
	}

	// The server accepts this change, but its pod never starts, and its webhook refuses the way back.
	c.file("addons/shop.yaml", strings.Replace(shop, "name: till, image", "name: till, command: [/missing], image", 1)+deadWebhook)
	c.wantText(c.exits(exitRolledBack, "reconcile cluster --yes --validation-timeout 30s"), "the add-ons to be ready", "shop/ReplicaSet/till")
	c.kubectl("-n", "shop", "rollout", "status", "deployment/till", "--timeout=2m")
	if left := c.kubectl("get", "validatingwebhookconfigurations", "-o", "name"); left != "" {
		t.Errorf("the change that was undone has left %s", left)
	}

	c.file("addons/net.yaml", strings.Replace(ownNetwork, "release: first", "release: second", 1))
	c.channel(networkEntry)
	c.prusik("reconcile cluster --yes")
	if left := c.kubectl("-n", "shop", "get", "deployments,cacti", "-o", "name"); left != "" {
		t.Errorf("the add-on that was dropped has left %s", left)
	}
	c.kubectl("get", "namespace/shop", "crd/cacti.example.com")
	c.wantNetworkRelease(seat, "second")
	c.wantNetworkRelease("nodes", "second")
}

// wantNetworkRelease waits until the network's pod on a group's only node is of a release.
func (c *cluster) wantNetworkRelease(group, release string) {
	c.Helper()
	node := c.instances(group)[0].ID
	c.eventually(fmt.Sprintf("the %s release of the network in %s", release, group), func() bool {
		return c.kubectl("-n", "kube-system", "get", "pods", "-l", "app=net", "--field-selector", "spec.nodeName="+node,
			"-o", "jsonpath={..labels.release}") == release
	})
}

// TestMakersAddonsAreAccepted needs the makers' own files, in the mirror that PRUSIK_ADDON_MIRROR names.
// Their images are out of reach, so it shows only that an API server takes the objects and gives them up again.
func TestMakersAddonsAreAccepted(t *testing.T) {
	dir := os.Getenv("PRUSIK_ADDON_MIRROR")
	if dir == "" {
		t.Skip("PRUSIK_ADDON_MIRROR is not set")
	}
	mirror := httptest.NewServer(http.FileServer(http.Dir(dir)))
	defer mirror.Close()
	cache := &asset.Cache{Dir: t.TempDir(), Mirror: mirror.URL, Offline: true}
	shape := oneWorker(newVersion)
	c := create(t, shape)
	const label = "test.prusik.io/addon"
	applied := 0
	apply := func(minor int, lines ...string) {
		text := strings.NewReplacer("cloudProvider: local", "cloudProvider: aws\n  "+strings.Join(lines, "\n  "), "zone-a", "eu-west-1a").Replace(shape.Manifest())
		set := must(manifest.Merge(nil, must(manifest.Decode("cluster.yaml", []byte(text))), manifest.Create, time.Time{}))[shape.Name]
		objects := must(upstream.Render(t.Context(), cache, upstream.Cluster{Set: set, Version: release.Version{Minor: minor}, ScalingGroup: strings.ToLower}))
		applied++
		// A controller may write to an object while it is removed. The agent tries again then, too.
		once := func() error { return c.api.Apply(t.Context(), must(objects.Encode()), label, fmt.Sprint(applied)) }
		if err := retry.RetryOnConflict(retry.DefaultBackoff, once); err != nil {
			t.Fatalf("%v for 1.%d: %v", lines, minor, err)
		}
		if stray := c.kubectl("get", "all,serviceaccounts,configmaps,secrets,roles,rolebindings,pdb", "-l", addon.NameLabel, "-o", "name", "-n", "default"); stray != "" {
			t.Errorf("%v puts objects in the default namespace:\n%s", lines, stray)
		}
		t.Logf("accepted the %d objects of %v for 1.%d", len(objects), lines, minor)
	}
	for _, minor := range []int{29, 32, 35} {
		apply(minor, "networking: {calico: {typhaReplicas: 1}}")
		apply(minor, "networking: {canal: {}}")
	}
	apply(34, "networking: {calico: {encapsulationMode: vxlan}}")
	for _, minor := range []int{29, 32, 34, 36} {
		apply(minor, "networking: {cilium: {enablePrometheusMetrics: true}}")
	}
	apply(34, "networking: {flannel: {}}")
	apply(34, "networking: {amazonvpc: {}}", "metricsServer: {enabled: true, insecure: true}")

	controllers := []string{
		"metricsServer: {enabled: true}", "clusterAutoscaler: {enabled: true, expander: priority}",
		"nodeTerminationHandler: {}", "awsLoadBalancerController: {enabled: true}",
	}
	apply(30, controllers...)
	apply(34, controllers...)
	c.wantTrusted("metrics-server-tls", "metrics-server", "apiservice/v1beta1.metrics.k8s.io")
	c.wantTrusted("aws-load-balancer-tls", "aws-load-balancer-webhook-service", "validatingwebhookconfiguration/aws-load-balancer-webhook")

	apply(34)
	if left := c.kubectl("get", "deployments,daemonsets,secrets,clusterroles,apiservices,mutatingwebhookconfigurations", "-A", "-l", label, "-o", "name"); left != "" {
		t.Errorf("these are left:\n%s", left)
	}
}

// wantTrusted checks that an object's caBundle verifies a Secret's certificate for a Service.
func (c *cluster) wantTrusted(secret, service, caller string) {
	c.Helper()
	read := func(object, path string) []byte {
		return must(base64.StdEncoding.DecodeString(strings.Fields(c.kubectl("-n", "kube-system", "get", object, "-o", "jsonpath="+path))[0]))
	}
	served := must(cert.ParseCertsPEM(read("secret/"+secret, `{.data.tls\.crt}`)))[0]
	roots := must(cert.NewPoolFromBytes(read(caller, "{..caBundle}")))
	if _, err := served.Verify(x509.VerifyOptions{DNSName: service + ".kube-system.svc", Roots: roots}); err != nil {
		c.Errorf("%s: %v", caller, err)
	}
}
