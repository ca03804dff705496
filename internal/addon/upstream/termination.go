package upstream

import (
	v1 "k8s.io/api/core/v1"

	"github.com/prusik-k8s/prusik/internal/addon"
)

// terminationHandler runs on every node and watches that node's metadata, so it needs no queue and no permission.
func terminationHandler(j job) (addon.Objects, error) {
	const name = "aws-node-termination-handler"
	c := j.spec.NodeTerminationHandler
	e := edit(j.chart(name, settings{
		"rbac.pspEnabled": false, "resources.requests": settings{"cpu": "50m", "memory": "64Mi"},
		"enableSpotInterruptionDraining": c.EnableSpotInterruptionDraining, "enableScheduledEventDraining": c.EnableScheduledEventDraining,
		"enableRebalanceMonitoring": c.EnableRebalanceMonitoring, "enableRebalanceDraining": c.EnableRebalanceDraining,
		"enableOutOfServiceTaint": c.EnableOutOfServiceTaint, "excludeFromLoadBalancers": c.ExcludeFromLoadBalancers,
		"enablePrometheusServer": c.PrometheusEnable, "taintNode": c.TaintNode, "podTerminationGracePeriod": c.PodTerminationGracePeriod,
	}))
	e.pods("DaemonSet", name, func(_ *v1.PodTemplateSpec, main *v1.Container) error {
		setEnv(main, settings{"WEBHOOK_URL": c.WebhookURL, "WEBHOOK_TEMPLATE": c.WebhookTemplate}.text())
		return setResources(main, c.Resources)
	})
	return e.done()
}
