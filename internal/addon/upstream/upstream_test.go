package upstream

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/prusik-k8s/prusik/internal/addon"
	"github.com/prusik-k8s/prusik/internal/asset"
	"github.com/prusik-k8s/prusik/internal/harness"
	"github.com/prusik-k8s/prusik/internal/manifest"
	"github.com/prusik-k8s/prusik/internal/release"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// onAWS returns a cluster that has one more line in its spec.
func onAWS(line string, minor int) Cluster {
	text := harness.Shape{Name: "test.k8s.local", Version: "1.34.3", ControlPlanes: 1, Workers: map[string]int{"nodes": 2}}.Manifest()
	text = strings.NewReplacer("cloudProvider: local", "cloudProvider: aws\n  "+line, "zone-a", "eu-west-1a").Replace(text)
	sets := must(manifest.Merge(nil, must(manifest.Decode("cluster.yaml", []byte(text))), manifest.Create, time.Time{}))
	return Cluster{Set: sets["test.k8s.local"], Version: release.Version{Minor: minor}, ScalingGroup: func(group string) string { return group + ".test" }}
}

func mirror(t *testing.T, dir string) *asset.Cache {
	server := httptest.NewServer(http.FileServer(http.Dir(dir)))
	t.Cleanup(server.Close)
	return &asset.Cache{Dir: t.TempDir(), Mirror: server.URL, Offline: true}
}

func wantText(t *testing.T, objects addon.Objects, wanted ...string) {
	t.Helper()
	text := strings.Join(strings.Fields(must(objects.Encode())), " ")
	for _, want := range wanted {
		if unwanted, negated := strings.CutPrefix(want, "!"); strings.Contains(text, unwanted) == negated {
			t.Errorf("the objects do not meet %q", want)
		}
	}
}

func TestPinsLeaveNoGaps(t *testing.T) {
	for name, all := range pins {
		for n := 1; n < len(all); n++ {
			if all[n].first != all[n-1].last+1 {
				t.Errorf("%s: 1.%d is followed by 1.%d", name, all[n-1].last, all[n].first)
			}
		}
	}
}

func TestUnsupportedKubernetes(t *testing.T) {
	_, err := Render(t.Context(), mirror(t, t.TempDir()), onAWS("networking: {cilium: {}}", 22))
	if err == nil || !strings.Contains(err.Error(), "cilium for Kubernetes 1.29 to") {
		t.Errorf("got %v", err)
	}
}

func TestANetworkIsConfiguredAndMovesWithItsNodes(t *testing.T) {
	const fixture = `{apiVersion: v1, kind: ConfigMap, metadata: {name: kube-flannel-cfg}}
---
{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: kube-flannel-ds}, spec: {template: {spec: {containers: [{name: main}]}}}}`
	dir := t.TempDir()
	must(0, os.WriteFile(filepath.Join(dir, "net.yaml"), []byte(fixture), 0o644))
	c := onAWS("networking: {flannel: {iptablesResyncSeconds: 7}}", 34)
	pinned := pins["flannel"]
	t.Cleanup(func() { pins["flannel"] = pinned })

	pins["flannel"] = []pin{{34, 34, "1", file("net.yaml", pinned[0].source.SHA256)}}
	if _, err := Render(t.Context(), mirror(t, dir), c); err == nil || !strings.Contains(err.Error(), "SHA-256") {
		t.Errorf("with other bytes than those pinned: %v", err)
	}
	pins["flannel"] = []pin{{34, 34, "1", file("net.yaml", fmt.Sprintf("%x", sha256.Sum256([]byte(fixture))))}}
	wantText(t, must(Render(t.Context(), mirror(t, dir), c)), "100.96.0.0/11", "--iptables-resync=7", "type: OnDelete")
}

func TestChart(t *testing.T) {
	j := job{Cluster: Cluster{Version: release.Version{Minor: 33, Patch: 4}}, path: "testdata/chart"}
	objects := must(j.chart("demo", settings{"a.given": false, "a.empty": "", "a.unset": (*bool)(nil)}))
	wantText(t, objects, "name: demo namespace: kube-system", "given: false", "empty: default", "unset: true", "kubernetes: v1.33.4", "name: things.example.com")
}

func TestSourcesAreThoseOfTheWantedAddons(t *testing.T) {
	sources := must(Sources(onAWS("networking: {calico: {}}\n  metricsServer: {enabled: true}", 34)))
	if len(sources) != 2 || !strings.Contains(sources[0].URL, "calico/v3.31.") || sources[1] != metricsServerChart {
		t.Errorf("the sources are %+v", sources)
	}
}

// TestMakersReleases renders every pin from the makers' own files, in the mirror that PRUSIK_ADDON_MIRROR names.
func TestMakersReleases(t *testing.T) {
	dir := os.Getenv("PRUSIK_ADDON_MIRROR")
	if dir == "" {
		t.Skip("PRUSIK_ADDON_MIRROR is not set")
	}
	cache := mirror(t, dir)
	for line, wanted := range map[string][]string{
		"networking: {calico: {}}": {
			"CALICO_IPV4POOL_CIDR value: 100.96.0.0/11", "CALICO_IPV4POOL_IPIP value: Always", "value: DoNothing", "typha_service_name: none", "!calico/typha", "type: OnDelete",
		},
		`networking: {calico: {encapsulationMode: vxlan, crossSubnet: true, mtu: 8951, typhaReplicas: 3, registry: r.example.com, allowIPForwarding: true,
    prometheusGoMetricsEnabled: false, cpuRequest: 123m}}`: {
			"CALICO_IPV4POOL_VXLAN value: CrossSubnet", "CALICO_IPV4POOL_IPIP value: Never", "FELIX_AWSSRCDSTCHECK value: Disable", "calico_backend: vxlan", "!-bird-",
			`veth_mtu: "8951"`, "replicas: 3", "image: r.example.com/calico/typha:", "!image: quay.io", "allow_ip_forwarding", `GOMETRICSENABLED value: "false"`, "cpu: 123m",
		},
		"networking: {canal: {disableFlannelForwardRules: true}}": {"100.96.0.0/11", "!10.244.0.0", `FORWARD_RULES value: "false" image: docker.io/flannel`, "type: OnDelete"},
		"networking: {flannel: {}}":                               {"100.96.0.0/11", "!10.244.0.0", "type: OnDelete"},
		"networking: {cilium: {}}":                                {"ipam: kubernetes", `kube-proxy-replacement: "false"`, "!kind: Secret", "type: OnDelete"},
		`networking: {cilium: {tunnel: geneve, enableEncryption: true, encryptionType: wireguard, nodeEncryption: true, enableL7Proxy: false, debug: true,
    bpfCTGlobalTCPMax: 2000000, enablePrometheusMetrics: true, agentPrometheusPort: 9090, metrics: [+a], cniExclusive: false, enableHostFirewall: true,
    enableEndpointHealthChecking: false, enablePolicy: always, preallocateBPFMaps: true, clusterName: one, clusterID: 7, extraConfig: {k: "a: {{b}}"}}}`: {
			"tunnel-protocol: geneve", `enable-wireguard: "true"`, `encrypt-node: "true"`, `enable-l7-proxy: "false"`, `debug: "true"`, `bpf-ct-global-tcp-max: "2000000"`,
			"prometheus-serve-addr: :9090", "+a", `cni-exclusive: "false"`, `enable-host-firewall: "true"`, `enable-endpoint-health-checking: "false"`,
			"enable-policy: always", `preallocate-bpf-maps: "true"`, "cluster-name: one", `cluster-id: "7"`, "k: 'a: {{b}}'",
		},
		"networking: {amazonvpc: {initImageName: own, env: [{name: WARM_IP_TARGET, value: 10}]}}": {
			`WARM_IP_TARGET value: "10"`, "image: own", "kubernetes.io/cluster/test.k8s.local", "type: OnDelete",
		},
		"metricsServer: {enabled: true}":                 {"!insecure", "serves: metrics-server.kube-system.svc", "trusts: metrics-server-tls", "secretName: metrics-server-tls"},
		"metricsServer: {enabled: true, insecure: true}": {"--kubelet-insecure-tls", "insecureSkipTLSVerify: true", "!kind: Secret"},
		"clusterAutoscaler: {enabled: true, expander: priority, skipNodesWithSystemPods: false, scaleDownUnneededTime: 4m}": {
			"--nodes=2:2:nodes.test", "--expander=priority", `^nodes\.test$`, "--skip-nodes-with-system-pods=false", "--scale-down-unneeded-time=4m", "hostNetwork: true", "value: eu-west-1",
		},
		"nodeTerminationHandler: {enableSpotInterruptionDraining: false, podTerminationGracePeriod: 0, taintNode: true, webhookTemplate: '{{ .Kind }}'}": {
			`ENABLE_SPOT_INTERRUPTION_DRAINING value: "false"`, `POD_TERMINATION_GRACE_PERIOD value: "0"`, `TAINT_NODE value: "true"`, "value: '{{ .Kind }}'",
		},
		"awsLoadBalancerController: {enabled: true, enableWAFv2: true}": {
			"--cluster-name=test.k8s.local", "--enable-wafv2=true", "--enable-shield=false", "--default-tags=kubernetes.io/cluster/test.k8s.local=owned", "!tls.key",
			"secretName: aws-load-balancer-tls", "name: aws-load-balancer-webhook-service", "!mservice", "kind: CustomResourceDefinition",
		},
	} {
		name := onAWS(line, 34).recipes()[0].name
		for _, p := range pins[name] {
			t.Run(name+" "+p.version, func(t *testing.T) {
				render := func() addon.Objects { return must(Render(t.Context(), cache, onAWS(line, p.first))) }
				objects := render()
				wantText(t, objects, append(wanted, ":v"+p.version, "!helm.sh/hook")...)
				if must(objects.Encode()) != must(render().Encode()) {
					t.Error("two renderings differ")
				}
			})
		}
	}
}
