package kube

import (
	"context"
	"errors"
	"reflect"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/prusik-k8s/prusik/internal/finding/check"
	"github.com/prusik-k8s/prusik/internal/release"
)

// Workloads reads what a change could harm, but for the nodes and the APIs in use.
func (c *Client) Workloads(ctx context.Context, v release.Version) (live check.Live, err error) {
	podErr := c.EachPod(ctx, func(pod *v1.Pod) {
		if pod.Spec.NodeName != "" && pod.DeletionTimestamp == nil && !finished(pod) && pod.Labels[probeLabel] == "" {
			if pod = placement(pod); len(live.Pods) > 0 {
				shareWith(live.Pods[len(live.Pods)-1], pod)
			}
			live.Pods = append(live.Pods, pod)
		}
	})
	var budgets policyv1.PodDisruptionBudgetList
	budgetErr := c.getJSON(ctx, &budgets, policyVersion(v.Has(release.PolicyV1)), "", "poddisruptionbudgets")
	live.Budgets = budgets.Items
	live.Webhooks, err = c.podWebhooks(ctx)
	return live, errors.Join(podErr, budgetErr, err)
}

// placement keeps only what decides where a pod can run.
func placement(pod *v1.Pod) *v1.Pod {
	requests := func(containers []v1.Container) []v1.Container {
		kept := make([]v1.Container, len(containers))
		for n, c := range containers {
			kept[n] = v1.Container{RestartPolicy: c.RestartPolicy, Resources: v1.ResourceRequirements{Requests: c.Resources.Requests}}
		}
		return kept
	}
	spec := pod.Spec
	return &v1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name, Labels: pod.Labels, Annotations: mirrorAnnotation(pod), OwnerReferences: pod.OwnerReferences},
		Spec: v1.PodSpec{
			NodeName: spec.NodeName, NodeSelector: spec.NodeSelector, Affinity: spec.Affinity, Tolerations: spec.Tolerations,
			PriorityClassName: spec.PriorityClassName, Overhead: spec.Overhead, Resources: spec.Resources,
			Containers: requests(spec.Containers), InitContainers: requests(spec.InitContainers),
		},
	}
}

// shareWith frees the parts of a pod that its neighbour has too. Pods are listed by name, so replicas are neighbours.
func shareWith(neighbour, pod *v1.Pod) {
	share(&pod.Labels, neighbour.Labels)
	share(&pod.OwnerReferences, neighbour.OwnerReferences)
	share(&pod.Spec.Containers, neighbour.Spec.Containers)
	share(&pod.Spec.InitContainers, neighbour.Spec.InitContainers)
	share(&pod.Spec.Tolerations, neighbour.Spec.Tolerations)
	share(&pod.Spec.Affinity, neighbour.Spec.Affinity)
	share(&pod.Spec.NodeSelector, neighbour.Spec.NodeSelector)
}

func share[T any](own *T, other T) {
	if reflect.DeepEqual(*own, other) {
		*own = other
	}
}

// podWebhooks returns the webhooks without which no pod is created.
func (c *Client) podWebhooks(ctx context.Context) ([]check.Webhook, error) {
	var webhooks []check.Webhook
	for _, kind := range []string{"validatingwebhookconfigurations", "mutatingwebhookconfigurations"} {
		var list admissionv1.ValidatingWebhookConfigurationList // a mutating one has these fields too
		if err := c.getJSON(ctx, &list, admissionv1.SchemeGroupVersion.String(), "", kind); err != nil {
			return nil, err
		}
		for _, configuration := range list.Items {
			for _, hook := range configuration.Webhooks {
				if !check.GuardsPods(hook) {
					continue
				}
				at := hook.ClientConfig.Service
				service, serviceErr := c.Core.Services(at.Namespace).Get(ctx, at.Name, metav1.GetOptions{})
				namespace, namespaceErr := c.Core.Namespaces().Get(ctx, at.Namespace, metav1.GetOptions{})
				if err := errors.Join(ignoreNotFound(serviceErr), ignoreNotFound(namespaceErr)); err != nil {
					return nil, err
				}
				if len(service.Spec.Selector) > 0 { // without one, its backend is not among the pods
					webhooks = append(webhooks, check.Webhook{ValidatingWebhook: hook, Backend: service.Spec.Selector, NamespaceLabels: namespace.Labels})
				}
			}
		}
	}
	return webhooks, nil
}
