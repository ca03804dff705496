package check

import (
	"fmt"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/prusik-k8s/prusik/internal/manifest"
	"github.com/prusik-k8s/prusik/internal/release"
)

type scene struct {
	Live
	Change
}

var web = Shape{MachineType: "m5.large", Labels: map[string]string{"team": "web"}}

// rolling replaces every node of a group, each of which is filled by its pods.
func rolling(nodes, podsEach int) *scene {
	s := &scene{Change: Change{
		From: release.Version{Minor: 33}, To: release.Version{Minor: 34}, Groups: map[string]Group{"web": {Shape: web, Min: nodes}}, Nodes: map[string]Fate{},
	}}
	for n := range nodes {
		name := fmt.Sprint("n", n)
		s.Live.Nodes = append(s.Live.Nodes, v1.Node{
			ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"team": "web", "gpu": "found", v1.LabelHostname: name, v1.LabelOSStable: "linux"}},
			Status:     v1.NodeStatus{Allocatable: v1.ResourceList{v1.ResourceCPU: resource.MustParse("2"), v1.ResourcePods: resource.MustParse("110")}},
		})
		s.Change.Nodes[name] = Fate{Group: "web", Was: web, Drained: true, Replaced: true}
		for p := range podsEach {
			s.Pods = append(s.Pods, &v1.Pod{
				ObjectMeta: metav1.ObjectMeta{
					Namespace: "shop", Name: fmt.Sprint(name, "-", p), Labels: map[string]string{"app": name},
					OwnerReferences: []metav1.OwnerReference{{Kind: "ReplicaSet", Name: fmt.Sprint("app", p), Controller: new(true)}},
				},
				Spec: v1.PodSpec{NodeName: name, NodeSelector: map[string]string{v1.LabelOSStable: "linux"}, Containers: []v1.Container{{
					Resources: v1.ResourceRequirements{Requests: v1.ResourceList{v1.ResourceCPU: *resource.NewMilliQuantity(int64(2000/podsEach), resource.DecimalSI)}},
				}}},
			})
		}
	}
	return s
}

func (s *scene) reshape(change func(*Shape)) {
	g := s.Groups["web"]
	change(&g.Shape)
	s.Groups["web"] = g
}

func (s *scene) guard(backend string, change func(*admissionv1.ValidatingWebhook)) {
	hook := admissionv1.ValidatingWebhook{Name: "guard", ClientConfig: admissionv1.WebhookClientConfig{Service: &admissionv1.ServiceReference{Namespace: "shop"}}}
	change(&hook)
	s.Webhooks = append(s.Webhooks, Webhook{ValidatingWebhook: hook, Backend: map[string]string{"app": backend}})
}

func TestWorkloads(t *testing.T) {
	plain := func(*admissionv1.ValidatingWebhook) {}
	for name, test := range map[string]struct {
		set  func(s *scene)
		want string
	}{
		"full nodes are replaced by their like": {func(*scene) {}, ""},
		"a smaller type":                        {func(s *scene) { s.reshape(func(g *Shape) { g.MachineType = "m6g.medium" }) }, "error pod-no-room"},
		"a type of unknown size":                {func(s *scene) { s.reshape(func(g *Shape) { g.MachineType = "i3.large" }) }, ""},
		"a reservation": {func(s *scene) {
			s.reshape(func(g *Shape) { g.Kubelet = manifest.Flags{"kube-reserved": {"cpu=100m"}} })
		}, "error pod-no-room"},
		"a new taint": {func(s *scene) {
			s.reshape(func(g *Shape) { g.Taints = []manifest.Taint{{Key: "k", Effect: "NoSchedule"}} })
		}, "error pod-no-room"},
		"a label that the manifest drops": {func(s *scene) {
			s.Pods[0].Spec.NodeSelector["team"] = "web"
			s.reshape(func(g *Shape) { g.Labels = nil })
		}, "error pod-no-room"},
		"a label that a daemon sets again": {func(s *scene) { s.Pods[0].Spec.NodeSelector["gpu"] = "found" }, ""},
		"a pod that is pinned to its node": {func(s *scene) { s.Pods[0].Spec.NodeSelector[v1.LabelHostname] = "n0" }, "error pod-no-room"},
		"a group that gives way to a new one": {func(s *scene) {
			s.Groups = map[string]Group{"next": {Shape: web, Min: 2}}
			s.Change.Nodes = map[string]Fate{"n0": {Group: "web", Drained: true}, "n1": {Group: "web", Drained: true}}
		}, ""},
		"a pod whose Node has gone": {func(s *scene) {
			s.Live.Nodes, s.Pods[1].Spec.NodeSelector = s.Live.Nodes[:1], nil
		}, ""},
		"an autoscaler may help": {func(s *scene) {
			s.Pods[1].Name = "cluster-autoscaler-1"
			s.reshape(func(g *Shape) { g.MachineType = "m6g.medium" })
		}, "warning pod-no-room"},
		"a bare pod": {func(s *scene) { s.Pods[0].OwnerReferences = nil }, "warning pod-unmanaged"},
		"APIs": {func(s *scene) {
			s.APIs = []APIUse{{"a", 34, []string{"LIST", "POST"}}, {"b", 34, []string{"LIST", "WATCH"}}, {"c", 35, []string{"POST"}}}
		}, "error api-removed, warning api-removed"},
		"a webhook with one pod": {func(s *scene) { s.guard("n0", plain) }, "error webhook-deadlock"},
		"a webhook with none":    {func(s *scene) { s.guard("absent", plain) }, "error webhook-deadlock"},
		"a webhook with two": {func(s *scene) {
			s.Pods[1].Labels["app"] = "n0"
			s.guard("n0", plain)
		}, "warning webhook-deadlock"},
		"a webhook that spares its pods": {func(s *scene) {
			s.guard("n0", func(hook *admissionv1.ValidatingWebhook) {
				hook.ObjectSelector = &metav1.LabelSelector{MatchLabels: map[string]string{"inject": "true"}}
			})
		}, ""},
	} {
		s := rolling(2, 1)
		test.set(s)
		found := Workloads(s.Live, s.Change)
		var got []string
		for _, f := range found {
			got = append(got, fmt.Sprint(f.Severity, " ", f.Code))
		}
		if strings.Join(got, ", ") != test.want {
			t.Errorf("%s: got %+v", name, found)
		}
	}
}

// Every node shrinks, so half of the pods search the whole cluster in vain.
func BenchmarkWorkloads150000Pods(b *testing.B) {
	s := rolling(5000, 30)
	s.reshape(func(g *Shape) { g.MachineType = "m6g.medium" })
	for b.Loop() {
		Workloads(s.Live, s.Change)
	}
}
