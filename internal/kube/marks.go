package kube

import (
	"cmp"
	"context"
	"strconv"
	"strings"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/prusik-k8s/prusik/internal/asset/image"
	"github.com/prusik-k8s/prusik/internal/rollout"
)

const (
	// cordonAnnotation says that the cordon is prusik's. Its value is whether the node was
	// cordoned before, so that a user's own cordon outlives a roll.
	cordonAnnotation = "prusik.io/cordoned-before"
	// avoidTaint is kops's, which other tools know.
	avoidTaint = "kops.k8s.io/scheduled-for-update"
	probeLabel = "prusik.io/probe"
)

func marksOf(node *v1.Node) rollout.Marks {
	_, ours := node.Annotations[cordonAnnotation]
	return rollout.Marks{Cordoned: ours && node.Spec.Unschedulable, Avoided: hasTaint(node, avoidTaint)}
}

// Mark gives a node these marks and no others. The probe pod looks up names under dnsDomain.
func (c *Client) Mark(ctx context.Context, name string, marks rollout.Marks, dnsDomain string) error {
	ready := false
	err := c.ChangeNode(ctx, name, func(node *v1.Node) {
		ready = ReadyCondition(node).Status == v1.ConditionTrue
		SetTaint(node, v1.Taint{Key: avoidTaint, Effect: v1.TaintEffectPreferNoSchedule}, marks.Avoided)
		before, ours := node.Annotations[cordonAnnotation]
		switch {
		case marks.Cordoned:
			metav1.SetMetaDataAnnotation(&node.ObjectMeta, cordonAnnotation, cmp.Or(before, strconv.FormatBool(node.Spec.Unschedulable)))
			node.Spec.Unschedulable = true
		case ours:
			delete(node.Annotations, cordonAnnotation)
			node.Spec.Unschedulable = before == "true"
		}
	})
	if err != nil {
		return err
	}
	pods := c.Core.Pods(metav1.NamespaceSystem)
	if pod, err := pods.Get(ctx, probeName(name), metav1.GetOptions{}); err == nil && (!marks.Probed || turnedAway(pod)) {
		if err := ignoreNotFound(pods.Delete(ctx, pod.Name, *metav1.NewDeleteOptions(0))); err != nil {
			return err
		}
	} else if err := ignoreNotFound(err); err != nil {
		return err
	}
	if !marks.Probed || !ready {
		return nil
	}
	if _, err := pods.Create(ctx, probePod(name, dnsDomain), metav1.CreateOptions{}); !apierrors.IsAlreadyExists(err) {
		return err
	}
	return nil
}

// turnedAway reports whether the kubelet refused a pod, as it does until it has seen its own Node's capacity.
func turnedAway(pod *v1.Pod) bool { return pod.Status.Phase == v1.PodFailed && pod.Status.Reason != "" }

func probeName(node string) string { return "prusik-probe-" + node }

// probePod is ready while traffic passes, and ends with the reason when it does not.
func probePod(node, dnsDomain string) *v1.Pod {
	return &v1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: probeName(node), Labels: map[string]string{probeLabel: "true"}},
		Spec: v1.PodSpec{
			NodeName:                     node,
			RestartPolicy:                v1.RestartPolicyNever,
			AutomountServiceAccountToken: new(false),
			EnableServiceLinks:           new(false),
			Tolerations:                  []v1.Toleration{{Operator: v1.TolerationOpExists}},
			Containers: []v1.Container{{
				Name: "probe", Image: image.Probe, Args: []string{"check", dnsDomain},
				TerminationMessagePolicy: v1.TerminationMessageFallbackToLogsOnError,
				ReadinessProbe: &v1.Probe{
					ProbeHandler:  v1.ProbeHandler{TCPSocket: &v1.TCPSocketAction{Port: intstr.FromInt32(8080)}},
					PeriodSeconds: 1, TimeoutSeconds: 3,
				},
				SecurityContext: &v1.SecurityContext{
					RunAsUser: new(int64(65534)), RunAsNonRoot: new(true), AllowPrivilegeEscalation: new(false),
					Capabilities: &v1.Capabilities{Drop: []v1.Capability{"ALL"}},
				},
			}},
		},
	}
}

func probeFailure(pod *v1.Pod) string {
	for _, container := range pod.Status.ContainerStatuses {
		if ended := container.State.Terminated; ended != nil && ended.ExitCode != 0 && pod.DeletionTimestamp == nil {
			return cmp.Or(strings.Join(strings.Fields(ended.Message), " "), ended.Reason)
		}
	}
	return ""
}
