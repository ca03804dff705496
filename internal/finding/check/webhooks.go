package check

import (
	"cmp"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/prusik-k8s/prusik/internal/finding"
)

// GuardsPods reports whether a webhook refuses new pods while a Service of the cluster does not answer.
func GuardsPods(hook admissionv1.ValidatingWebhook) bool {
	closed := hook.FailurePolicy == nil || *hook.FailurePolicy == admissionv1.Fail
	return closed && hook.ClientConfig.Service != nil && slices.ContainsFunc(hook.Rules, func(rule admissionv1.RuleWithOperations) bool {
		return anyOf(rule.Operations, admissionv1.Create, admissionv1.OperationAll) && anyOf(rule.APIGroups, "", "*") && anyOf(rule.Resources, "pods", "*", "*/*")
	})
}

func anyOf[T comparable](list []T, wanted ...T) bool {
	return slices.ContainsFunc(list, func(item T) bool { return slices.Contains(wanted, item) })
}

func webhooks(live Live, change Change) finding.List {
	var found finding.List
	everything := &metav1.LabelSelector{}
	for _, hook := range live.Webhooks {
		service := hook.ClientConfig.Service
		own := hook.Backend
		var backends []*v1.Pod
		for _, pod := range live.Pods {
			if pod.Namespace == service.Namespace && labels.SelectorFromSet(hook.Backend).Matches(labels.Set(pod.Labels)) {
				own, backends = pod.Labels, append(backends, pod)
			}
		}
		if !Selects(cmp.Or(hook.NamespaceSelector, everything), hook.NamespaceLabels) || !Selects(cmp.Or(hook.ObjectSelector, everything), own) {
			continue
		}
		f := finding.WebhookDeadlock.Of(hook.Name, "the webhook fails closed, and must admit the pods behind its own Service, %s/%s", service.Namespace, service.Name)
		switch {
		case len(hook.MatchConditions) > 0:
			f = f.As(finding.Warning).Seen("Its matchConditions, which were not evaluated, may exclude them.")
		case len(backends) == 0 && change.drains():
			f = f.Seen("It has no pod now, so no evicted pod could start again.")
		case len(backends) == 1 && change.Nodes[backends[0].Spec.NodeName].Drained:
			f = f.Seen("Its only pod, " + backends[0].Name + ", is on node " + backends[0].Spec.NodeName + ", which is to be drained.")
		default:
			f = f.As(finding.Warning).Seen("No drain takes its last pod, but a crash could.")
		}
		found = append(found, f)
	}
	return found
}
