package upstream

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"

	v1 "k8s.io/api/core/v1"

	"github.com/prusik-k8s/prusik/internal/addon"
)

func autoscaler(j job) (addon.Objects, error) {
	const name = "cluster-autoscaler"
	c := j.spec.ClusterAutoscaler
	var groups []settings
	priorities := map[string][]string{}
	for _, g := range j.Groups {
		if g.Spec.Autoscaled() && g.Spec.MaxSize > 0 {
			group, priority := j.ScalingGroup(g.Name()), fmt.Sprint(g.Spec.AutoscalePriority)
			groups = append(groups, settings{"name": group, "minSize": g.Spec.MinSize, "maxSize": g.Spec.MaxSize})
			priorities[priority] = append(priorities[priority], "^"+regexp.QuoteMeta(group)+"$")
		}
	}
	if groups == nil {
		return nil, errors.New("no group of nodes is left for it to size")
	}
	if len(c.CustomPriorityExpanderConfig) > 0 {
		priorities = c.CustomPriorityExpanderConfig
	}
	if c.CreatePriorityExpanderConfig != nil && !*c.CreatePriorityExpanderConfig {
		priorities = nil
	}
	e := edit(j.chart(name, settings{
		"fullnameOverride": name, "image.tag": "v" + j.version, "awsRegion": j.Set.Cluster.Region(),
		"autoscalingGroups": groups, "extraArgs.expander": c.Expander, "expanderPriorities": priorities,
		"updateStrategy": oneAtATime, "resources.requests": settings{"cpu": "100m", "memory": "300Mi"},
	}))
	e.pods("Deployment", name, func(pod *v1.PodTemplateSpec, main *v1.Container) error {
		j.onControlPlane(&pod.Spec)
		pod.Annotations, main.Image = merged(pod.Annotations, c.PodAnnotations), cmp.Or(c.Image, main.Image)
		main.Command = append(main.Command, asFlags(settings{
			"aws-use-static-instance-list": c.AWSUseStaticInstanceList, "balance-similar-node-groups": c.BalanceSimilarNodeGroups,
			"cordon-node-before-terminating": c.CordonNodeBeforeTerminating, "emit-per-nodegroup-metrics": c.EmitPerNodegroupMetrics,
			"ignore-daemonsets-utilization": c.IgnoreDaemonSetsUtilization, "skip-nodes-with-custom-controller-pods": c.SkipNodesWithCustomControllerPods,
			"skip-nodes-with-local-storage": c.SkipNodesWithLocalStorage, "skip-nodes-with-system-pods": c.SkipNodesWithSystemPods,
			"max-node-provision-time": c.MaxNodeProvisionTime, "new-pod-scale-up-delay": c.NewPodScaleUpDelay,
			"scale-down-delay-after-add": c.ScaleDownDelayAfterAdd, "scale-down-unneeded-time": c.ScaleDownUnneededTime,
			"scale-down-unready-time": c.ScaleDownUnreadyTime, "scale-down-utilization-threshold": c.ScaleDownUtilizationThreshold,
		})...)
		return setResources(main, c.Resources)
	})
	return e.done()
}
