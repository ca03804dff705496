package upstream

import (
	"cmp"

	v1 "k8s.io/api/core/v1"

	"github.com/prusik-k8s/prusik/internal/addon"
)

func metricsServer(j job) (addon.Objects, error) {
	const name, secret = "metrics-server", "metrics-server-tls"
	c := j.spec.MetricsServer
	// While no replica answers, namespaces cannot be deleted and nothing scales.
	values := settings{"image.tag": "v" + j.version, "replicas": 2, "podDisruptionBudget.enabled": true, "podDisruptionBudget.maxUnavailable": 1}
	if c.Insecure {
		values["args"] = []string{"--kubelet-insecure-tls"}
	} else {
		values["apiService.insecureSkipTLSVerify"] = false
		values["tls"] = settings{"type": "existingSecret", "existingSecret": settings{"name": secret, "lookup": false}}
	}
	e := edit(j.chart(name, values))
	if !c.Insecure {
		e.serve(name, secret)
	}
	e.pods("Deployment", name, func(_ *v1.PodTemplateSpec, main *v1.Container) error {
		main.Image = cmp.Or(c.Image, main.Image)
		return nil
	})
	return e.done()
}
