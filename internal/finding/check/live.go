package check

import (
	"maps"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/prusik-k8s/prusik/internal/finding"
	"github.com/prusik-k8s/prusik/internal/manifest"
	"github.com/prusik-k8s/prusik/internal/release"
)

// Live is what runs in a cluster.
type Live struct {
	Nodes []v1.Node
	// Pods are those that have a node, and are neither finished nor stopping.
	Pods     []*v1.Pod
	Budgets  []policyv1.PodDisruptionBudget
	Webhooks []Webhook
	// APIs are the deprecated ones that have been called.
	APIs []APIUse
}

// Webhook is an admission webhook that a Service of the cluster backs.
type Webhook struct {
	admissionv1.ValidatingWebhook
	// Backend selects the Service's pods, and NamespaceLabels are those of its namespace.
	Backend, NamespaceLabels labels.Set
}

// APIUse is the calls to one deprecated resource.
type APIUse struct {
	// Resource is written as group/version/name.
	Resource  string
	RemovedIn int
	Verbs     []string
}

// Change is what an update or a roll does to a cluster's nodes.
type Change struct {
	From, To release.Version
	// Groups are those that there will be.
	Groups map[string]Group
	// Nodes holds the fate of each node that is one of the cluster's instances.
	Nodes map[string]Fate
}

// Group is what a group's nodes will be like.
type Group struct {
	Shape
	Min int
}

// Shape is what a manifest decides about a node.
type Shape struct {
	MachineType string
	Labels      map[string]string
	Taints      []manifest.Taint
	Kubelet     manifest.Flags
}

// Fate is what becomes of one node.
type Fate struct {
	Group string
	Was   Shape
	// Drained says that its pods are evicted, and Replaced that another node of the group takes its place.
	Drained, Replaced bool
}

// Workloads returns what a change would do to what runs.
func Workloads(live Live, change Change) finding.List {
	return slices.Concat(skew(live, change), removedAPIs(live, change), room(live, change), budgets(live, change), webhooks(live, change))
}

// skew looks only at nodes that no roll replaces. The route of an upgrade keeps the others within skew.
func skew(live Live, change Change) finding.List {
	stranded := map[string][]string{}
	for _, node := range live.Nodes {
		text := node.Status.NodeInfo.KubeletVersion
		minor, known := release.MinorOf(text)
		if _, ours := change.Nodes[node.Name]; known && !ours && change.From.Minor != change.To.Minor && !minor.MayLag(change.To.Minor) {
			stranded[text] = append(stranded[text], node.Name)
		}
	}
	var found finding.List
	for _, version := range slices.Sorted(maps.Keys(stranded)) {
		found = append(found, finding.VersionSkew.Of(finding.Several(stranded[version]),
			"kubelet %s is in no instance group, and may not run against API servers of %s", version, change.To))
	}
	return found
}

func removedAPIs(live Live, change Change) finding.List {
	var found finding.List
	for _, use := range live.APIs {
		if use.RemovedIn <= change.From.Minor || use.RemovedIn > change.To.Minor {
			continue
		}
		f := finding.APIRemoved.Of(use.Resource, "it is in use, and Kubernetes 1.%d no longer serves it", use.RemovedIn).
			Seen("The API server has counted calls of " + finding.Several(use.Verbs) + ".")
		if !slices.ContainsFunc(use.Verbs, func(verb string) bool { return verb != "LIST" && verb != "WATCH" }) {
			f = f.As(finding.Warning)
		}
		found = append(found, f)
	}
	return found
}

// AllowsNothing reports whether a budget would refuse an eviction even with all of its pods healthy.
func AllowsNothing(budget policyv1.PodDisruptionBudget) bool {
	status := budget.Status
	return status.ObservedGeneration == budget.Generation && status.ExpectedPods > 0 && status.DesiredHealthy >= status.ExpectedPods
}

// Selects reports whether a selector matches labels. A nil one matches nothing.
func Selects(selector *metav1.LabelSelector, set labels.Set) bool {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	return err == nil && parsed.Matches(set)
}

// BelongsToNode reports whether a pod comes and goes with its node, so that no drain evicts it.
func BelongsToNode(pod *v1.Pod) bool {
	owner := metav1.GetControllerOfNoCopy(pod)
	_, mirror := pod.Annotations[v1.MirrorPodAnnotationKey]
	return mirror || owner != nil && owner.Kind == "DaemonSet"
}

func (c Change) evicts(pod *v1.Pod) bool {
	return c.Nodes[pod.Spec.NodeName].Drained && !BelongsToNode(pod)
}

func (c Change) drains() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(c.Nodes)), func(f Fate) bool { return f.Drained })
}

func budgets(live Live, change Change) finding.List {
	var found finding.List
	for _, budget := range live.Budgets {
		if !AllowsNothing(budget) {
			continue
		}
		at := slices.IndexFunc(live.Pods, func(pod *v1.Pod) bool {
			return pod.Namespace == budget.Namespace && change.evicts(pod) && Selects(budget.Spec.Selector, pod.Labels)
		})
		if at >= 0 {
			found = append(found, finding.BudgetStuck.Of(budget.Namespace+"/"+budget.Name,
				"the disruption budget needs %d healthy pods of %d, so it allows no eviction", budget.Status.DesiredHealthy, budget.Status.ExpectedPods).
				Seen("Pod "+live.Pods[at].Name+" is on node "+live.Pods[at].Spec.NodeName+", which is to be drained."))
		}
	}
	return found
}
