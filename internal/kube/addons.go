package kube

import (
	"context"
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/prusik-k8s/prusik/internal/addon"
)

// RenewNodePods deletes those pods of one node that move with it and are not what the add-ons now ask for.
func (c *Client) RenewNodePods(ctx context.Context, text, node string) error {
	objects, err := addon.Decode(text)
	if err != nil {
		return err
	}
	for _, set := range objects.WithNodes() {
		pods, err := c.Core.Pods(set.GetNamespace()).List(ctx, metav1.ListOptions{
			FieldSelector: "spec.nodeName=" + node, LabelSelector: addon.DigestLabel + "!=" + addon.PodDigest(set),
		})
		if err != nil {
			return err
		}
		for _, pod := range pods.Items {
			if workloadOf(&pod) != pod.Namespace+"/DaemonSet/"+set.GetName() {
				continue
			}
			if err := ignoreNotFound(c.Core.Pods(pod.Namespace).Delete(ctx, pod.Name, metav1.DeleteOptions{})); err != nil {
				return err
			}
		}
	}
	return nil
}

// AddonProblem names an add-on that has one of these digests and a pod that is not ready, or returns "".
func (v *View) AddonProblem(digests []string) string {
	var broken []string
	for _, digest := range digests {
		for _, pod := range v.podsBy(ailingAddon, digest) {
			// A node that was down before says nothing about the add-on.
			if node := v.node(pod.Spec.NodeName); node == nil || ReadyCondition(node).Status != v1.ConditionUnknown {
				broken = append(broken, workloadOf(pod))
			}
		}
	}
	if broken == nil {
		return ""
	}
	return fmt.Sprintf("a pod of %s is not ready", slices.Min(broken))
}

func ailingDigest(pod *v1.Pod) string {
	if PodReady(pod) || pod.DeletionTimestamp != nil || finished(pod) {
		return ""
	}
	return pod.Labels[addon.DigestLabel]
}
