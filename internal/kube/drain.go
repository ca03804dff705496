package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"time"

	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/prusik-k8s/prusik/internal/finding/check"
	"github.com/prusik-k8s/prusik/internal/release"
	"github.com/prusik-k8s/prusik/internal/rollout"
)

const (
	// askAgainAfter spares the API server the same refused eviction, and the same list of budgets, many times a second.
	askAgainAfter = 300 * time.Millisecond
	// leaseHolds is how long evictions share one look at the controller manager's lease. It is about what one of them takes.
	leaseHolds = 50 * time.Millisecond
)

// Drainer evicts pods through the Eviction API. Unlike kubectl's drain it never blocks or sleeps:
// a roll calls it again and again, for many nodes, and stays free to turn back.
type Drainer struct {
	Client *Client
	// Version is the oldest that any API server may have.
	Version release.Version
	// Degraded lists the workloads that had no second ready replica to begin with.
	Degraded []string

	workloads lockedMap[workload]
	budgets   lockedMap[recent[[]policyv1.PodDisruptionBudget]]
	away      recent[bool]
}

// workload is the evictions of one controller's pods.
type workload struct {
	// They go one at a time, so that two nodes cannot each count on the other's replica.
	sync.Mutex
	// leaving holds the evicted pods, which the view may still show as ready.
	leaving map[types.UID]bool
	refused map[types.UID]refusal
	// spare names the pod that was last found to stay, which saves a search of them all for each.
	spare string
}

type refusal struct {
	why   string
	stuck bool
	at    time.Time
}

// Evict makes one pass over a cordoned node's pods, and says what is left.
func (d *Drainer) Evict(ctx context.Context, view *View, node string) (rollout.DrainStatus, error) {
	if status := d.pass(ctx, view, node, view.podsBy(byNode, node)); status != (rollout.DrainStatus{}) {
		return status, nil
	}
	// An instance is terminated on this answer, so it comes from the server and not from a cache.
	list, err := d.Client.Core.Pods("").List(ctx, metav1.ListOptions{FieldSelector: "spec.nodeName=" + node})
	if err != nil {
		return rollout.DrainStatus{}, err
	}
	pods := make([]*v1.Pod, len(list.Items))
	for n := range list.Items {
		pods[n] = &list.Items[n]
	}
	return d.pass(ctx, view, node, pods), nil
}

func (d *Drainer) pass(ctx context.Context, view *View, node string, pods []*v1.Pod) rollout.DrainStatus {
	var status rollout.DrainStatus
	attached := 0
	if n := view.node(node); n != nil {
		attached = len(n.Status.VolumesAttached)
	}
	for _, pod := range pods {
		switch {
		case !mustMove(pod):
			attached -= claims(pod) // its volumes stay for as long as it does
		case pod.DeletionTimestamp != nil:
			status.Leaving++
		default:
			status.Pods++
			if r := d.evict(ctx, view, pod); r.why != "" && !status.Stuck {
				status.Blocker, status.Stuck = r.why, r.stuck
			}
		}
	}
	status.Leaving += max(attached, 0)
	return status
}

// mustMove leaves out the pods that belong to their node, and those that have finished.
func mustMove(pod *v1.Pod) bool {
	return !check.BelongsToNode(pod) && !finished(pod) && pod.Labels[probeLabel] == ""
}

func claims(pod *v1.Pod) int {
	n := 0
	for _, volume := range pod.Spec.Volumes {
		if volume.PersistentVolumeClaim != nil && !finished(pod) {
			n++
		}
	}
	return n
}

// evict returns why the pod was not evicted, if it was not.
func (d *Drainer) evict(ctx context.Context, view *View, pod *v1.Pod) refusal {
	w := d.workloads.at(workloadOf(pod))
	w.Lock()
	defer w.Unlock()
	if w.leaving == nil {
		w.leaving, w.refused = map[types.UID]bool{}, map[types.UID]refusal{}
	}
	if last := w.refused[pod.UID]; w.leaving[pod.UID] || time.Since(last.at) < askAgainAfter {
		return last
	}
	var r refusal
	if d.away.get(leaseHolds, func() bool { return d.controllersAway(ctx) }) {
		r.why = "the controller manager has no settled leader"
	} else if d.lastReplica(ctx, view, w, pod) {
		r.why = fmt.Sprintf("pod %s/%s is the last ready replica of %s", pod.Namespace, pod.Name, workloadOf(pod))
	} else if err := d.post(ctx, pod); err != nil && !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) {
		r = d.explain(ctx, pod, err)
	} else {
		w.leaving[pod.UID] = true
		delete(w.refused, pod.UID)
		return refusal{}
	}
	r.at = time.Now()
	w.refused[pod.UID] = r
	return r
}

// controllersAway reports whether the controller manager is changing hands. Until its new leader has started,
// Services would go on sending traffic to a pod that was evicted.
func (d *Drainer) controllersAway(ctx context.Context) bool {
	const startUp = 3 * time.Second
	lease, err := d.Client.Coordination.Leases(metav1.NamespaceSystem).Get(ctx, "kube-controller-manager", metav1.GetOptions{})
	if err != nil {
		return ctx.Err() != nil // otherwise the eviction will say what is wrong
	}
	spec := lease.Spec
	return spec.HolderIdentity == nil || *spec.HolderIdentity == "" ||
		spec.RenewTime != nil && spec.AcquireTime != nil && spec.RenewTime.Sub(spec.AcquireTime.Time) < startUp
}

func (d *Drainer) post(ctx context.Context, pod *v1.Pod) error {
	eviction := policyv1.Eviction{
		TypeMeta:   metav1.TypeMeta{APIVersion: policyVersion(d.Version.Has(release.EvictionV1)), Kind: "Eviction"},
		ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name},
		// Pods of a StatefulSet reuse their names.
		DeleteOptions: &metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(string(pod.UID))},
	}
	body, err := json.Marshal(eviction)
	if err != nil {
		return err
	}
	return d.Client.Core.RESTClient().Post().Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource("eviction").
		SetHeader("Content-Type", "application/json").Body(body).MaxRetries(0).Do(ctx).Error()
}

func policyVersion(stable bool) string {
	if stable {
		return "policy/v1"
	}
	return "policy/v1beta1"
}
