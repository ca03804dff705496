package kube

import (
	"context"
	"fmt"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/cache"

	"github.com/prusik-k8s/prusik/internal/control"
	"github.com/prusik-k8s/prusik/internal/release"
	"github.com/prusik-k8s/prusik/internal/rollout"
)

const (
	byNode  = "node"
	byOwner = "owner"
	dnsPods = "dns"
	// ailingAddon indexes the add-ons' pods that are not ready, by their digests.
	ailingAddon = "ailing"
	// deadAfter outlasts the time that kubelets take to come back after an outage of the API.
	deadAfter = 30 * time.Second
)

// View follows a cluster's nodes and pods, so that a roll lists them only once.
type View struct {
	nodes, pods cache.SharedIndexInformer
	// Stop ends the watches.
	Stop context.CancelFunc
}

// Watch starts a view.
func (c *Client) Watch(ctx context.Context) *View {
	inform := func(resource string, example runtime.Object, indexers cache.Indexers) cache.SharedIndexInformer {
		source := listFirst{cache.NewListWatchFromClient(c.Core.RESTClient(), resource, "", fields.Everything())}
		// Left alone, an informer gets its list in one piece from the server's cache, and decodes all of it before it slims any.
		source.ListWithContextFunc = func(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
			list, _, err := c.pages(resource, slim).ListWithAlloc(ctx, metav1.ListOptions{})
			return list, err
		}
		informer := cache.NewSharedIndexInformer(source, example, 0, indexers)
		_ = informer.SetTransform(func(object any) (any, error) { // it fails only on an informer that has started
			if changed, ok := object.(runtime.Object); ok {
				slim(changed)
			}
			return object, nil
		})
		go informer.RunWithContext(ctx)
		return informer
	}
	v := &View{}
	ctx, v.Stop = context.WithCancel(ctx)
	v.nodes = inform("nodes", &v1.Node{}, nil)
	v.pods = inform("pods", &v1.Pod{}, podIndexes())
	return v
}

// listFirst keeps client-go from asking for the first list as a stream. Old API servers take that for a
// plain watch, which never says that the list is complete.
type listFirst struct{ *cache.ListWatch }

func (listFirst) IsWatchListSemanticsUnSupported() bool { return true }

func podIndexes() cache.Indexers {
	return cache.Indexers{
		byNode:      indexPods(func(pod *v1.Pod) string { return pod.Spec.NodeName }),
		byOwner:     indexPods(workloadOf),
		dnsPods:     indexPods(dnsKey),
		ailingAddon: indexPods(ailingDigest),
	}
}

func dnsKey(pod *v1.Pod) string {
	if IsDNS(pod) {
		return dnsPods
	}
	return ""
}

// indexPods leaves out the pods whose key is empty.
func indexPods(key func(*v1.Pod) string) cache.IndexFunc {
	return func(object any) ([]string, error) {
		if key := key(object.(*v1.Pod)); key != "" {
			return []string{key}, nil
		}
		return nil, nil
	}
}

// slim drops what a roll never reads, which is most of each object.
func slim(object runtime.Object) {
	switch o := object.(type) {
	case *v1.Node:
		o.ManagedFields, o.Status.Images = nil, nil
	case *v1.Pod:
		o.ManagedFields, o.Annotations = nil, mirrorAnnotation(o)
		status := v1.PodStatus{Phase: o.Status.Phase, Reason: o.Status.Reason}
		status.Conditions = only(o.Status.Conditions, func(c v1.PodCondition) bool { return c.Type == v1.PodReady })
		if o.Labels[probeLabel] != "" {
			status.ContainerStatuses = o.Status.ContainerStatuses
		}
		claims := only(o.Spec.Volumes, func(v v1.Volume) bool { return v.PersistentVolumeClaim != nil })
		o.Spec, o.Status = v1.PodSpec{NodeName: o.Spec.NodeName, Volumes: claims}, status
	}
}

// only returns the items to keep in a new slice, so that the rest can be freed.
func only[T any](items []T, keep func(T) bool) (kept []T) {
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

// mirrorAnnotation returns the one annotation of a pod that matters to a drain.
func mirrorAnnotation(pod *v1.Pod) map[string]string {
	if mirror, is := pod.Annotations[v1.MirrorPodAnnotationKey]; is {
		return map[string]string{v1.MirrorPodAnnotationKey: mirror}
	}
	return nil
}

// Synced reports whether the first lists have arrived.
func (v *View) Synced() bool { return v.nodes.HasSynced() && v.pods.HasSynced() }

func (v *View) node(name string) *v1.Node {
	object, _, _ := v.nodes.GetStore().GetByKey(name)
	node, _ := object.(*v1.Node)
	return node
}

func (v *View) pod(namespace, name string) *v1.Pod {
	object, _, _ := v.pods.GetStore().GetByKey(namespace + "/" + name)
	pod, _ := object.(*v1.Pod)
	return pod
}

func (v *View) podsBy(index, key string) []*v1.Pod {
	objects, _ := v.pods.GetIndexer().ByIndex(index, key)
	pods := make([]*v1.Pod, len(objects))
	for n, object := range objects {
		pods[n] = object.(*v1.Pod)
	}
	return pods
}

// Nodes describes the Nodes of the cluster's instances.
func (v *View) Nodes() map[string]rollout.Node {
	objects := v.nodes.GetStore().List()
	nodes := make(map[string]rollout.Node, len(objects))
	for _, object := range objects {
		if node := object.(*v1.Node); node.Labels[control.InstanceLabel] != "" {
			nodes[node.Name] = v.describe(node)
		}
	}
	return nodes
}

func (v *View) describe(node *v1.Node) rollout.Node {
	ready := ReadyCondition(node)
	described := rollout.Node{Ready: NodeUsable(node), Unproven: hasTaint(node, control.UnprovenTaint), Marks: marksOf(node)}
	described.Dead = ready.Status != v1.ConditionTrue && time.Since(ready.LastTransitionTime.Time) > deadAfter
	described.Version, _ = release.Parse(node.Status.NodeInfo.KubeletVersion) // empty until the kubelet reports
	if pod := v.pod(metav1.NamespaceSystem, probeName(node.Name)); pod != nil {
		described.Marks.Probed, described.Traffic, described.TrafficError = !turnedAway(pod), PodReady(pod), probeFailure(pod)
	}
	return described
}

// DNS reports whether any DNS pod is ready, and names one that is not.
func (v *View) DNS() (works bool, problem string) {
	for _, pod := range v.podsBy(dnsPods, dnsPods) {
		if PodReady(pod) {
			works = true
		} else if pod.DeletionTimestamp == nil && !finished(pod) {
			problem = fmt.Sprintf("pod %s/%s is not ready", pod.Namespace, pod.Name)
		}
	}
	return works, problem
}

// Degraded lists the workloads that have several pods, of which fewer than two are ready.
func (v *View) Degraded() []string {
	var degraded []string
	for _, workload := range v.pods.GetIndexer().ListIndexFuncValues(byOwner) {
		pods := slices.DeleteFunc(v.podsBy(byOwner, workload), func(p *v1.Pod) bool { return finished(p) || p.DeletionTimestamp != nil })
		broken := func(p *v1.Pod) bool { return !PodReady(p) }
		if total := len(pods); total > 1 && len(slices.DeleteFunc(pods, broken)) < 2 {
			degraded = append(degraded, workload)
		}
	}
	slices.Sort(degraded)
	return degraded
}

// workloadOf names a pod's controller, or returns "".
func workloadOf(pod *v1.Pod) string {
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil {
		return pod.Namespace + "/" + owner.Kind + "/" + owner.Name
	}
	return ""
}

func finished(pod *v1.Pod) bool {
	return pod.Status.Phase == v1.PodSucceeded || pod.Status.Phase == v1.PodFailed
}
