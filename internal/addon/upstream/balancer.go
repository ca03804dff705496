package upstream

import (
	v1 "k8s.io/api/core/v1"

	"github.com/prusik-k8s/prusik/internal/addon"
)

func balancerController(j job) (addon.Objects, error) {
	const name = "aws-load-balancer-controller"
	c := j.spec.AWSLoadBalancerController
	e := edit(j.chart(name, settings{
		"clusterName": j.name(), "region": j.Set.Cluster.Region(), "defaultTags": settings{j.clusterTag(): "owned"},
		"enableShield": c.EnableShield, "enableWaf": c.EnableWAF, "enableWafv2": c.EnableWAFv2,
		"replicaCount": min(2, len(j.controlPlaneGroups())), "updateStrategy": oneAtATime,
		// This webhook would take Services from the cloud controller, and keep any from being made while it is down.
		"enableServiceMutatorWebhook": false,
		// Given none, the chart makes new certificates at every rendering. The cluster replaces these.
		"webhookTLS": settings{"caCert": "unset", "cert": "unset", "key": "unset"},
	}))
	e.serve("aws-load-balancer-webhook-service", "aws-load-balancer-tls")
	e.pods("Deployment", name, func(pod *v1.PodTemplateSpec, main *v1.Container) error {
		j.onControlPlane(&pod.Spec)
		return setResources(main, c.Resources)
	})
	return e.done()
}
