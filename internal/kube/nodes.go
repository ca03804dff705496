package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"

	"github.com/prusik-k8s/prusik/internal/control"
)

// ChangeNode edits a Node. One that has gone needs no edit.
func (c *Client) ChangeNode(ctx context.Context, name string, change func(*v1.Node)) error {
	return ignoreNotFound(retry.RetryOnConflict(retry.DefaultRetry, func() error {
		node, err := c.Core.Nodes().Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		before := node.DeepCopy()
		change(node)
		// A patch, since an update would drop the fields of a server that is newer than this client.
		patch, err := json.Marshal(nodePatch{
			Metadata: metadataPatch{node.ResourceVersion, changes(before.Labels, node.Labels), changes(before.Annotations, node.Annotations)},
			Spec:     specPatch{node.Spec.Unschedulable, node.Spec.Taints},
		})
		if err == nil {
			_, err = c.Core.Nodes().Patch(ctx, name, types.MergePatchType, patch, metav1.PatchOptions{})
		}
		return err
	}))
}

type nodePatch struct {
	Metadata metadataPatch `json:"metadata"`
	Spec     specPatch     `json:"spec"`
}

type metadataPatch struct {
	ResourceVersion string             `json:"resourceVersion"`
	Labels          map[string]*string `json:"labels"`
	Annotations     map[string]*string `json:"annotations"`
}

type specPatch struct {
	Unschedulable bool       `json:"unschedulable"`
	Taints        []v1.Taint `json:"taints"`
}

// changes returns a merge patch of a map, in which null removes a key.
func changes(before, after map[string]string) map[string]*string {
	patch := map[string]*string{}
	for key := range before {
		patch[key] = nil
	}
	for key, value := range after {
		patch[key] = &value
	}
	return patch
}

// SetTaint adds a taint to a Node, or removes the one with its key.
func SetTaint(node *v1.Node, taint v1.Taint, present bool) {
	node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(t v1.Taint) bool { return t.Key == taint.Key })
	if present {
		node.Spec.Taints = append(node.Spec.Taints, taint)
	}
}

func hasTaint(node *v1.Node, key string) bool {
	return slices.ContainsFunc(node.Spec.Taints, func(t v1.Taint) bool { return t.Key == key })
}

// DeleteNode removes a Node whose instance has gone, and its pods. Kubernetes would take
// a minute to notice those, and pods of a StatefulSet would wait that long.
func (c *Client) DeleteNode(ctx context.Context, node string) error {
	if err := ignoreNotFound(c.Core.Nodes().Delete(ctx, node, metav1.DeleteOptions{})); err != nil {
		return err
	}
	pods, err := c.Core.Pods("").List(ctx, metav1.ListOptions{FieldSelector: "spec.nodeName=" + node})
	if err != nil {
		return err
	}
	var errs []error
	for _, pod := range pods.Items {
		now := metav1.DeleteOptions{GracePeriodSeconds: new(int64(0)), Preconditions: metav1.NewUIDPreconditions(string(pod.UID))}
		errs = append(errs, ignoreNotFound(c.Core.Pods(pod.Namespace).Delete(ctx, pod.Name, now)))
	}
	return errors.Join(errs...)
}

// ReadyCondition returns a Node's Ready condition. One that has never reported is unknown since its creation.
func ReadyCondition(node *v1.Node) v1.NodeCondition {
	for _, c := range node.Status.Conditions {
		if c.Type == v1.NodeReady {
			return c
		}
	}
	return v1.NodeCondition{Status: v1.ConditionUnknown, LastTransitionTime: node.CreationTimestamp}
}

// NodeUsable reports whether a Node is ready, and the cloud controller has done with it.
func NodeUsable(node *v1.Node) bool {
	return ReadyCondition(node).Status == v1.ConditionTrue && !hasTaint(node, control.UninitializedTaint)
}

// PodReady reports whether a pod takes traffic.
func PodReady(pod *v1.Pod) bool {
	return pod.DeletionTimestamp == nil && slices.ContainsFunc(pod.Status.Conditions, func(c v1.PodCondition) bool {
		return c.Type == v1.PodReady && c.Status == v1.ConditionTrue
	})
}

// IsDNS reports whether a pod serves the cluster's DNS.
func IsDNS(pod *v1.Pod) bool {
	return pod.Namespace == metav1.NamespaceSystem && pod.Labels["k8s-app"] == "kube-dns"
}

// NodeLog returns the end of one of the agent's logs, up to a size, by way of the node's kubelet.
func (c *Client) NodeLog(ctx context.Context, node, component string, size int) ([]byte, error) {
	return c.Core.RESTClient().Get().Resource("nodes").Name(node).SubResource("proxy").Suffix("logs", "prusik", component+".log").
		SetHeader("Accept", "*/*").SetHeader("Range", fmt.Sprintf("bytes=-%d", size)).MaxRetries(0).DoRaw(ctx)
}
