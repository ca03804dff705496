package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/prusik-k8s/prusik/internal/finding/check"
	"github.com/prusik-k8s/prusik/internal/release"
)

// lastReplica gives every replicated workload the budget that its owner may have forgotten: one stays ready.
func (d *Drainer) lastReplica(ctx context.Context, view *View, w *workload, pod *v1.Pod) bool {
	name := workloadOf(pod)
	stays := func(p *v1.Pod) bool { return p.UID != pod.UID && PodReady(p) && !finished(p) && !w.leaving[p.UID] }
	if spare := view.pod(pod.Namespace, w.spare); name == "" || !PodReady(pod) || spare != nil && workloadOf(spare) == name && stays(spare) {
		return false
	}
	others := slices.DeleteFunc(view.podsBy(byOwner, name), func(p *v1.Pod) bool { return p.UID == pod.UID || finished(p) })
	if at := slices.IndexFunc(others, stays); at >= 0 {
		w.spare = others[at].Name
		return false
	}
	if slices.Contains(d.Degraded, name) {
		return false
	}
	// The replacement of an evicted pod may not exist yet, so only the controller knows.
	owner := metav1.GetControllerOfNoCopy(pod)
	if owner.APIVersion != "apps/v1" {
		return owner.Kind != "Job" && len(others) > 0
	}
	var controller struct{ Spec struct{ Replicas int } }
	err := d.Client.getJSON(ctx, &controller, owner.APIVersion, pod.Namespace, strings.ToLower(owner.Kind)+"s", owner.Name)
	return ignoreNotFound(err) != nil || controller.Spec.Replicas > 1
}

// explain names the budgets behind a refused eviction, and whether they can ever allow it.
func (d *Drainer) explain(ctx context.Context, pod *v1.Pod, refused error) refusal {
	name := pod.Namespace + "/" + pod.Name
	all := d.budgets.at(pod.Namespace).get(askAgainAfter, func() []policyv1.PodDisruptionBudget {
		var list policyv1.PodDisruptionBudgetList // v1beta1 has the same fields
		_ = d.Client.getJSON(ctx, &list, policyVersion(d.Version.Has(release.PolicyV1)), pod.Namespace, "poddisruptionbudgets")
		return list.Items
	})
	budgets := only(all, func(b policyv1.PodDisruptionBudget) bool { return check.Selects(b.Spec.Selector, pod.Labels) })
	switch {
	case len(budgets) > 1:
		return refusal{stuck: true, why: fmt.Sprintf("pod %s has two disruption budgets, %s and %s, which Kubernetes does not support", name, budgets[0].Name, budgets[1].Name)}
	case len(budgets) == 0 || budgets[0].Status.DisruptionsAllowed > 0:
		return refusal{why: fmt.Sprintf("evicting pod %s: %v", name, refused)}
	}
	budget, status := budgets[0], budgets[0].Status
	return refusal{
		stuck: check.AllowsNothing(budget),
		why: fmt.Sprintf("disruption budget %s/%s does not allow evicting pod %s: it needs %d healthy pods and has %d of %d",
			budget.Namespace, budget.Name, name, status.DesiredHealthy, status.CurrentHealthy, status.ExpectedPods),
	}
}

func (c *Client) getJSON(ctx context.Context, into any, apiVersion, namespace string, path ...string) error {
	if namespace != "" {
		path = append([]string{"namespaces", namespace}, path...)
	}
	body, err := c.Core.RESTClient().Get().AbsPath(append([]string{"apis", apiVersion}, path...)...).SetHeader("Accept", "application/json").DoRaw(ctx)
	if err != nil {
		return err
	}
	return json.Unmarshal(body, into)
}
