package upstream

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/prusik-k8s/prusik/internal/addon"
	"github.com/prusik-k8s/prusik/internal/control"
	"github.com/prusik-k8s/prusik/internal/manifest"
)

// editor changes a release's objects and collects what goes wrong, so that a recipe reads as a list.
// Users' text goes in here rather than through a chart, which may not quote it.
type editor struct {
	objects addon.Objects
	err     error
}

func edit(objects addon.Objects, err error) *editor { return &editor{objects, err} }

func (e *editor) done() (addon.Objects, error) { return e.objects, e.err }

func (e *editor) change(kind, name string, change func(*unstructured.Unstructured) error) {
	if e.err != nil {
		return
	}
	for _, object := range e.objects.OfKind(kind) {
		if object.GetName() == name {
			e.err = change(object)
			return
		}
	}
	e.err = fmt.Errorf("the release has no %s %s", kind, name)
}

func (e *editor) set(kind, name string, value any, path ...string) {
	e.change(kind, name, func(u *unstructured.Unstructured) error { return unstructured.SetNestedField(u.Object, value, path...) })
}

func (e *editor) configure(configMap string, data map[string]string) {
	for key, value := range data {
		e.set("ConfigMap", configMap, value, "data", key)
	}
}

func (e *editor) remove(name string) {
	e.objects = slices.DeleteFunc(e.objects, func(u *unstructured.Unstructured) bool { return u.GetName() == name })
}

// pods changes a workload's template. Its first container is its main one.
func (e *editor) pods(kind, name string, change func(pod *v1.PodTemplateSpec, main *v1.Container) error) {
	e.change(kind, name, func(u *unstructured.Unstructured) error {
		var pod v1.PodTemplateSpec
		fields, _, err := unstructured.NestedMap(u.Object, "spec", "template")
		if err := errors.Join(err, runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &pod)); err != nil {
			return err
		}
		if err := change(&pod, &pod.Spec.Containers[0]); err != nil {
			return err
		}
		if fields, err = runtime.DefaultUnstructuredConverter.ToUnstructured(&pod); err != nil {
			return err
		}
		return unstructured.SetNestedField(u.Object, fields, "spec", "template")
	})
}

// serve has the cluster make the certificate of a Service in kube-system, in a Secret that the API server's callers then trust.
func (e *editor) serve(service, secret string) {
	e.remove(secret)
	e.objects = append(e.objects, &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "v1", "kind": "Secret", "type": string(v1.SecretTypeTLS),
		"metadata": map[string]any{"name": secret, "namespace": "kube-system", "annotations": map[string]any{addon.ServesAnnotation: service + ".kube-system.svc"}},
	}})
	for _, caller := range e.objects.OfKind("APIService", "MutatingWebhookConfiguration", "ValidatingWebhookConfiguration") {
		caller.SetAnnotations(merged(caller.GetAnnotations(), map[string]string{addon.TrustsAnnotation: secret}))
	}
}

func merged(first, second map[string]string) map[string]string {
	both := map[string]string{}
	maps.Copy(both, first)
	maps.Copy(both, second)
	return both
}

func setEnv(c *v1.Container, variables map[string]string) {
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		c.Env = slices.DeleteFunc(c.Env, func(v v1.EnvVar) bool { return v.Name == name })
		c.Env = append(c.Env, v1.EnvVar{Name: name, Value: variables[name]})
	}
}

func asFlags(s settings) []string {
	var flags []string
	for name, value := range s.text() {
		flags = append(flags, "--"+name+"="+value)
	}
	slices.Sort(flags)
	return flags
}

func setResources(c *v1.Container, r manifest.Resources) error {
	set := func(list *v1.ResourceList, name v1.ResourceName, text string) (err error) {
		if text == "" {
			return nil
		}
		if *list == nil {
			*list = v1.ResourceList{}
		}
		if (*list)[name], err = resource.ParseQuantity(text); err != nil {
			return fmt.Errorf("%q is no amount of %s: %w", text, name, err)
		}
		return nil
	}
	requests, limits := &c.Resources.Requests, &c.Resources.Limits
	return errors.Join(set(requests, v1.ResourceCPU, r.CPURequest), set(requests, v1.ResourceMemory, r.MemoryRequest),
		set(limits, v1.ResourceCPU, r.CPULimit), set(limits, v1.ResourceMemory, r.MemoryLimit))
}

const controlPlaneRole = "node-role.kubernetes.io/control-plane"

// onControlPlane gives a pod the control plane's IAM role, which the metadata service hands only to the host's network.
func (j job) onControlPlane(pod *v1.PodSpec) {
	pod.HostNetwork, pod.DNSPolicy = true, v1.DNSDefault
	pod.NodeSelector = map[string]string{controlPlaneRole: ""}
	j.tolerate(pod)
}

// beforeNetwork lets a pod that the network itself waits for run on a node that has none yet.
func (j job) beforeNetwork(pod *v1.PodSpec) {
	j.tolerate(pod, v1.TaintNodeNotReady, v1.TaintNodeNetworkUnavailable, control.UninitializedTaint, "node.cilium.io/agent-not-ready")
}

// tolerate admits a pod to the control plane and to nodes with some other taints.
// To tolerate everything would bring an evicted pod back to the node that is being drained.
func (j job) tolerate(pod *v1.PodSpec, others ...string) {
	keys := append([]string{controlPlaneRole, "node-role.kubernetes.io/master"}, others...)
	for _, g := range j.controlPlaneGroups() {
		for _, taint := range g.Spec.Taints {
			keys = append(keys, taint.Key)
		}
	}
	slices.Sort(keys)
	pod.Tolerations = nil
	effects := map[string]v1.TaintEffect{v1.TaintNodeNotReady: v1.TaintEffectNoSchedule} // it still leaves a node that stays unready
	for _, key := range slices.Compact(keys) {
		pod.Tolerations = append(pod.Tolerations, v1.Toleration{Key: key, Operator: v1.TolerationOpExists, Effect: effects[key]})
	}
}

func (j job) controlPlaneGroups() []*manifest.InstanceGroup {
	return slices.DeleteFunc(slices.Clone(j.Groups), func(g *manifest.InstanceGroup) bool { return g.Spec.Role != manifest.RoleControlPlane })
}

// oneAtATime is the strategy of a Deployment whose new pod cannot start beside an old one, which holds the host's ports.
var oneAtATime = settings{"type": "RollingUpdate", "rollingUpdate": settings{"maxSurge": 0, "maxUnavailable": 1}}
