package cli

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/prusik-k8s/prusik/internal/asset"
	"github.com/prusik-k8s/prusik/internal/manifest"
)

const kopsCluster = `apiVersion: kops.k8s.io/v1alpha2
kind: Cluster
metadata: {name: shop.example.com}
spec:
  cloudProvider: aws
  kubernetesVersion: 1.17.5
  subnets: [{name: a, zone: eu-west-1a, type: Public}]
  etcdClusters: [{name: main, etcdMembers: [{name: a, instanceGroup: master}]}, {name: events, etcdMembers: [{name: a, instanceGroup: master}]}]
`

func group(name, spec string) string {
	return "---\n{apiVersion: kops.k8s.io/v1alpha2, kind: InstanceGroup, metadata: {name: " + name + "}, spec: {subnets: [a], " + spec + "}}\n"
}

// withBinaries is a terminal whose cache has Kubernetes, and whose store could not be opened.
func withBinaries(t *testing.T) *terminal {
	cache, err := asset.DefaultDir()
	if err != nil {
		t.Fatal(err)
	}
	term := newTerminal(t)
	t.Setenv("PRUSIK_CACHE", cache)
	t.Setenv("PRUSIK_STATE_STORE", "none://at-all")
	return term
}

func TestCheckAsksTheTargetBinaries(t *testing.T) {
	term := withBinaries(t)
	term.stdin = kopsCluster + `  kubeAPIServer:
    basicAuthFile: /srv/passwords
    auditLogMaxAge: 3
    enableAdmissionPlugins: [NodeRestriction, PodSecurityPolicy]
    featureGates: {TTLAfterFinished: "true", APIPriorityAndFairness: "false", AllAlpha: "false"}
  kubeControllerManager: {podEvictionTimeout: 1m}
  kubeScheduler: {logLevel: 2, featureGates: {EvenPodsSpread: "true"}}
  kubeProxy: {featureGates: {EndpointSlice: "true"}}
  kubelet: {maxPods: 50, featureGates: {AllAlpha: "false"}}
` + group("nodes", "role: Node, kubelet: {networkPluginName: cni, featureGates: {CSIMigration: 'true'}}")
	term.run(0, "check -f -", "no error")
	term.run(0, "check -f - --kubernetes-version 1.18.8", "no error")

	var report struct {
		Findings []struct{ Code, Severity, Subject, Message, Evidence, Fix string }
	}
	if err := json.Unmarshal([]byte(term.run(1, "check -f - --kubernetes-version 1.34.3 -o json")), &report); err != nil {
		t.Fatal(err)
	}
	var rejected []string
	for _, f := range report.Findings {
		if f.Code == "flag-rejected" && f.Severity == "error" && f.Evidence != "" && f.Fix != "" {
			rejected = append(rejected, f.Subject)
		}
	}
	if got, want := strings.Join(rejected, "\n"), `stdin:10: spec.kubeAPIServer.basicAuthFile
stdin:12: spec.kubeAPIServer.enableAdmissionPlugins[1]
stdin:13: spec.kubeAPIServer.featureGates.APIPriorityAndFairness
stdin:13: spec.kubeAPIServer.featureGates.TTLAfterFinished
stdin:14: spec.kubeControllerManager.podEvictionTimeout
stdin:15: spec.kubeScheduler.featureGates.EvenPodsSpread
stdin:16: spec.kubeProxy.featureGates.EndpointSlice
stdin:19: spec.kubelet.featureGates.CSIMigration
stdin:19: spec.kubelet.networkPluginName`; got != want {
		t.Errorf("the rejected settings are\n%s\nwant\n%s", got, want)
	}
	term.run(0, "check -f - --kubernetes-version 1.34.3 --waive flag-rejected", "WAIVED flag-rejected", "17 minors")
	term.run(0, "check -f - --kubernetes-version 1.25.1", "WARNING flags-unchecked", "PRUSIK_OFFLINE")
}

func TestCheckNeedsOnlyTheFile(t *testing.T) {
	term := withBinaries(t)
	for _, test := range []struct {
		more, flags string
		status      int
		want        []string
	}{
		{"", "-o json", 0, []string{`"findings": []`}},
		{"  api: {loadBalancer: {type: Public, sslCertificate: 'arn:aws:acm:eu-west-1:111122223333:certificate/x'}}\n", "--kubernetes-version 1.18.8", 0,
			[]string{"WARNING tls-ends-at-balancer: stdin:9", "client certificates do not pass", "basic-auth", "8443"}},
		{"  networking: {weave: {}}\n", "", 0, []string{"WARNING pod-network-retired", "WARNING field-unsupported"}},
		{"  networking: {weave: {}}\n", "--kubernetes-version 1.23.0", 1, []string{"ERROR pod-network-retired"}},
		{group("nodes", "role: Node, machineType: m6g.large, image: ubuntu/noble-amd64-server"), "", 1, []string{"ERROR image-mismatch", "m6g.large is arm64"}},
		{group("nodes", "role: Node, machineType: c7gn.large, image: ubuntu/noble-arm64-server"), "", 0, nil},
		{group("nodes", "role: Node, machineType: g5.xlarge, image: ubuntu/noble-amd64-server"), "", 0, nil},
		{group("master", "role: Master, machineType: m3.medium"), "", 0, []string{"WARNING system-pod-no-room"}},
		{"  kubeDNS: {memoryRequest: 2Gi}\n" + group("nodes", "role: Node, machineType: t3.micro"), "", 1, []string{"has 1Gi of memory"}},
		{"", "--kubernetes-version 1.17.0", 1, []string{"ERROR downgrade"}},
		{"", "--kubernetes-version soon", 1, []string{"is not a Kubernetes release"}},
		{"", "--waive pod-no-rom", 1, []string{"no finding code"}},
		{"  kubelt: {}\n  netwrkCIDR: x\n", "", 1, []string{"ERROR manifest-invalid: stdin:9: spec.kubelt", "stdin:10", "found 2 errors"}},
	} {
		term.stdin = kopsCluster + test.more
		term.run(test.status, "check -f - "+test.flags, test.want...)
	}
	term.run(1, "check -f absent.yaml", "absent.yaml: no such file")
}

func TestCorpusIsChecked(t *testing.T) {
	corpus := os.Getenv("PRUSIK_CORPUS")
	if corpus == "" {
		t.Skip("PRUSIK_CORPUS is not set")
	}
	term, incidents := withBinaries(t), filepath.Join(corpus, "manifests/incidents")
	term.run(0, "check --kubernetes-version 1.18.8 -f "+incidents+"/operator-locked-out.yaml", "client certificates do not pass", "passes TLS through")
	term.run(0, "check -f "+incidents+"/api-name-lost.yaml", "m3.medium has one CPU", "canal is retired")
	term.run(0, "check -f "+incidents+"/image-does-not-boot.yaml", "version-unsupported")

	// Whatever loads has a twin that the local provider would apply.
	files, _ := filepath.Glob(filepath.Join(corpus, "manifests/*/*.yaml"))
	for _, file := range files {
		text, _ := os.ReadFile(file)
		objects, err := manifest.Decode(file, text)
		if err != nil {
			continue
		}
		sets, _ := manifest.Merge(nil, objects, manifest.Create, time.Now())
		for _, set := range sets {
			twin, _, err := set.Twin("twin", time.Now())
			if err != nil {
				t.Errorf("%s has no twin: %v", file, err)
			} else if notices := twin.Unhonoured(); len(notices) > 0 {
				t.Errorf("the twin of %s has %v", file, notices)
			}
		}
	}
}
