package revision

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prusik-k8s/prusik/internal/asset"
	"github.com/prusik-k8s/prusik/internal/manifest"
	"github.com/prusik-k8s/prusik/internal/release"
)

const controlPlane, workers = "control-plane-local-a", "nodes-local-a"

// build resolves a generated cluster after edits of the cluster, or of the workers if they start with "ig:".
func build(t *testing.T, minor int, edits ...string) (Bundle, error) {
	t.Helper()
	objects, err := manifest.Generate(manifest.Options{Name: "a.k8s.local", KubernetesVersion: "1.34.3"})
	for _, edit := range edits {
		if field, ofGroup := strings.CutPrefix(edit, "ig:"); err == nil && ofGroup {
			objects.Groups[1], err = objects.Groups[1].Edit([]string{field}, nil)
		} else if err == nil {
			objects.Clusters[0], err = objects.Clusters[0].Edit([]string{edit}, nil)
		}
	}
	if err != nil {
		t.Fatal(err)
	}
	sets, err := manifest.Merge(nil, objects, manifest.Create, time.Unix(0, 0))
	if err != nil {
		t.Fatal(err)
	}
	programs := map[string]asset.Asset{}
	in := Inputs{Version: release.Version{Minor: minor}, Machines: map[string]Machine{}, Software: map[string]Software{"": {Kubernetes: programs}}}
	for _, g := range objects.Groups {
		in.Machines[g.Name()] = Machine{Image: g.Spec.Image, Type: g.Spec.MachineType}
	}
	for _, name := range []string{asset.KubeAPIServer, asset.KubeControllerManager, asset.KubeScheduler, asset.Kubelet, asset.KubeProxy} {
		programs[name] = asset.Asset{Name: name}
	}
	return Build(sets["a.k8s.local"], in)
}

func nodeOf(t *testing.T, group string, minor int, edits ...string) Node {
	t.Helper()
	b, err := build(t, minor, edits...)
	if err != nil {
		t.Fatal(err)
	}
	g, _ := b.Revision.Group(group)
	return b.Nodes[g.Node]
}

func TestEachEditReplacesExactlyTheInstancesThatItAffects(t *testing.T) {
	for edit, want := range map[string][2]string{
		"spec.kubeAPIServer.maxRequestsInflight=9": {"kube-apiserver --max-requests-inflight (none) -> 9", ""},
		"spec.masterKubelet.maxPods=9":             {"kubelet --max-pods (none) -> 9", ""},
		"spec.kubelet.maxPods=9":                   {"kubelet --max-pods (none) -> 9", "kubelet --max-pods (none) -> 9"},
		"ig:spec.kubelet.maxPods=9":                {"", "kubelet --max-pods (none) -> 9"},
		"ig:spec.machineType=m5.large":             {"", "machineType t3.medium -> m5.large"},
		"ig:spec.image=file:///x":                  {"", "image (none) -> file:///x"},
		"ig:spec.nodeLabels.tier=web":              {"", `label tier (none) -> "web"`},
		"ig:spec.taints=a=b:NoSchedule":            {"", `taint a:NoSchedule (none) -> "b"`},
		"ig:spec.maxSize=9":                        {},
		"spec.rollingUpdate.maxSurge=5":            {},
		"spec.kubeDNS.memoryLimit=1Gi":             {},
		"spec.cloudLabels.team=x":                  {},
	} {
		for n, group := range []string{controlPlane, workers} {
			old, next := nodeOf(t, group, 34), nodeOf(t, group, 34, edit)
			if got := strings.Join(Diff(old, next), "; "); got != want[n] || (old.ID() == next.ID()) != (got == "") {
				t.Errorf("%s changes %s by %q, want %q", edit, group, got, want[n])
			}
		}
	}
}

func TestFlagsFollowTheVersion(t *testing.T) {
	for flag, minors := range map[string][2]int{
		"--insecure-port=0":                            {17, 19},
		"--container-runtime=remote":                   {17, 23},
		"--shutdown-watch-termination-grace-period=1s": {27, 37},
		"--anonymous-auth=false":                       {17, 37},
		"--authorization-mode=Node,RBAC":               {17, 37},
		"--enable-admission-plugins=NodeRestriction":   {17, 37},
	} {
		for minor := release.Oldest; minor <= release.Newest; minor++ {
			node := nodeOf(t, controlPlane, minor)
			args := append(node.ControlPlane.APIServer.Args(), node.Kubernetes.Kubelet.Args()...)
			if want := minors[0] <= minor && minor <= minors[1]; slices.Contains(args, flag) != want {
				t.Errorf("1.%d has %s: want %v", minor, flag, want)
			}
		}
	}
}

func TestManifestCannotUnwireTheAgent(t *testing.T) {
	if _, err := build(t, 34, "spec.kubeAPIServer.securePort=8443"); !strings.Contains(fmt.Sprint(err), "spec.kubeAPIServer sets --secure-port") {
		t.Errorf("got error %v", err)
	}
	args := nodeOf(t, controlPlane, 34, "spec.kubeAPIServer.enableAdmissionPlugins=AlwaysPullImages").ControlPlane.APIServer.Args()
	if !slices.Contains(args, "--enable-admission-plugins=AlwaysPullImages,NodeRestriction") {
		t.Errorf("got %v", args)
	}
}

func TestCheckTransition(t *testing.T) {
	withEtcd := func(minor int, version string) Node {
		node := nodeOf(t, controlPlane, minor)
		node.ControlPlane.EtcdVersion = version
		return node
	}
	for want, next := range map[string]Node{
		"[]":                    withEtcd(34, "3.7.9"),
		"serviceClusterIPRange": nodeOf(t, controlPlane, 33, "spec.serviceClusterIPRange=100.64.0.0/14"),
		"tokens":                nodeOf(t, controlPlane, 33, "spec.kubeAPIServer.serviceAccountIssuer=https://example.com"),
		"one minor at a time":   withEtcd(33, "3.9.0"),
		"a roll of its own":     withEtcd(34, "3.8.0"),
	} {
		if found := CheckTransition(withEtcd(33, "3.7.0"), next); !strings.Contains(fmt.Sprint(found), want) || (found == nil) != (want == "[]") {
			t.Errorf("got %v, want %q", found, want)
		}
	}
}

func TestHolding(t *testing.T) {
	proven, _ := build(t, 33)
	staged, _ := build(t, 34, "ig:spec.maxSize=9")
	mixed := staged.Revision.Holding(proven.Revision, func(g Group) bool { return !g.ControlPlane })
	old, _ := proven.Revision.Group(workers)
	if g, _ := mixed.Group(workers); g.Node != old.Node || g.Max != 9 || mixed.Version.Minor != 34 || mixed.Manifest != proven.Revision.Manifest {
		t.Errorf("with the workers held, got %+v on %s", g, mixed.Version)
	}
	if staged.Revision.Holding(mixed, func(g Group) bool { return g.ControlPlane }).ID() != staged.Revision.ID() {
		t.Error("rolling the workers afterwards does not reach the staged revision")
	}
}
