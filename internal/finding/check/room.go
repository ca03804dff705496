package check

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/resource"
	corev1 "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"

	"github.com/prusik-k8s/prusik/internal/finding"
)

// room places every pod on the nodes that there will be, by selectors, taints and requests.
// Each pod first tries its own node's successor, so a change that keeps nodes as they are always fits.
func room(live Live, change Change) finding.List {
	s := scheduler{change: change, origins: map[string]map[string]string{}, cursors: map[string]int{}, reported: map[string]bool{}}
	s.berths, s.successors = future(live.Nodes, change)
	for _, node := range live.Nodes {
		s.origins[node.Name] = node.Labels
	}
	var evicted, displaced []*v1.Pod
	var unmanaged []string
	for _, pod := range live.Pods {
		switch {
		case !change.evicts(pod):
			s.keep(pod)
		case metav1.GetControllerOfNoCopy(pod) == nil:
			unmanaged = append(unmanaged, pod.Namespace+"/"+pod.Name)
		default:
			evicted = append(evicted, pod)
		}
	}
	for _, pod := range evicted {
		if b := s.successors[pod.Spec.NodeName]; b == nil || s.place(pod, requestsOf(pod), b) != "" {
			displaced = append(displaced, pod)
		}
	}
	for _, pod := range displaced {
		s.move(pod)
	}
	if slices.ContainsFunc(live.Pods, addsNodes) {
		s.found = s.found.Warnings()
	}
	if unmanaged != nil {
		s.found = append(s.found, finding.PodUnmanaged.Of(finding.Several(unmanaged), "a drain evicts them, and no controller starts them again"))
	}
	return s.found
}

// addsNodes reports whether a pod is an autoscaler, which may find room where there is none now.
func addsNodes(pod *v1.Pod) bool {
	return strings.Contains(pod.Name, "cluster-autoscaler") || strings.HasPrefix(pod.Name, "karpenter")
}

type scheduler struct {
	change     Change
	berths     []*berth
	successors map[string]*berth
	// origins holds the labels of the present nodes.
	origins map[string]map[string]string
	// cursors holds the first berth that may still take a workload's next pod, which keeps the search linear.
	cursors  map[string]int
	reported map[string]bool
	found    finding.List
}

func requestsOf(pod *v1.Pod) amounts {
	requests := amountsOf(resource.PodRequests(pod, resource.PodResourcesOptions{}))
	requests[v1.ResourcePods] = 1000
	return requests
}

// keep accounts for a pod that stays, or that its DaemonSet starts again on the new node.
func (s *scheduler) keep(pod *v1.Pod) {
	b, requests := s.successors[pod.Spec.NodeName], requestsOf(pod)
	if b == nil {
		return
	}
	if scarce := b.free.lacks(requests); scarce != "" && b.resized {
		s.report(finding.SystemPodNoRoom.Of("instance group "+b.group, "its new nodes cannot hold the pods that run on every node").
			Seen(fmt.Sprintf("Pod %s/%s requests %s of %s, and %s would be left.", pod.Namespace, pod.Name, requests.text(scarce), scarce, b.free.text(scarce))))
	}
	b.free.take(requests)
}

func (s *scheduler) move(pod *v1.Pod) {
	owner, requests := metav1.GetControllerOfNoCopy(pod), requestsOf(pod)
	workload := pod.Namespace + "/" + owner.Kind + "/" + owner.Name
	refusals := map[string]int{}
	for ; s.cursors[workload] < len(s.berths); s.cursors[workload]++ {
		why := s.place(pod, requests, s.berths[s.cursors[workload]])
		if why == "" {
			return
		}
		refusals[why]++
	}
	code := finding.PodNoRoom
	if strings.HasPrefix(pod.Spec.PriorityClassName, "system-") {
		code = finding.SystemPodNoRoom
	}
	f := code.Of(workload, "pod %s would be evicted from node %s, and fit on none of the %d nodes that there will be", pod.Name, pod.Spec.NodeName, len(s.berths))
	for _, why := range slices.Sorted(maps.Keys(refusals)) {
		f = f.Seen(fmt.Sprintf("%d %s", refusals[why], why))
	}
	s.report(f)
}

// place takes room for a pod, or says why not.
func (s *scheduler) place(pod *v1.Pod, requests amounts, b *berth) (refusal string) {
	node := &v1.Node{ObjectMeta: metav1.ObjectMeta{Name: b.name, Labels: b.labels}}
	if b.unplaced { // give it the benefit of the doubt: the zone and the architecture of the pod's present node
		node.Labels = map[string]string{}
		maps.Copy(node.Labels, s.origins[pod.Spec.NodeName]) // a pod may outlive its Node
		maps.DeleteFunc(node.Labels, func(key, _ string) bool { return key == v1.LabelHostname || !strings.Contains(key, "kubernetes.io/") })
		maps.Copy(node.Labels, b.labels)
	}
	if matches, _ := nodeaffinity.GetRequiredNodeAffinity(pod).Match(node); !matches {
		return "without the labels that it asks for"
	}
	repels := func(t *v1.Taint) bool { return t.Effect != v1.TaintEffectPreferNoSchedule }
	if taint, repelled := corev1.FindMatchingUntoleratedTaint(klog.Background(), b.taints, pod.Spec.Tolerations, repels, true); repelled {
		return "with taint " + taint.Key
	}
	if scarce := b.free.lacks(requests); scarce != "" {
		return fmt.Sprintf("with less than the %s of %s that it requests", requests.text(scarce), scarce)
	}
	b.free.take(requests)
	return ""
}

func (s *scheduler) report(f finding.Finding) {
	if !s.reported[f.Subject] {
		s.reported[f.Subject], s.found = true, append(s.found, f)
	}
}
