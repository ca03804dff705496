package upstream

import (
	"cmp"
	"fmt"

	v1 "k8s.io/api/core/v1"

	"github.com/prusik-k8s/prusik/internal/addon"
)

func amazonVPC(j job) (addon.Objects, error) {
	c := j.spec.PodNetwork.AmazonVPC
	e := edit(j.chart("aws-vpc-cni", nil))
	e.pods("DaemonSet", "aws-node", func(pod *v1.PodTemplateSpec, main *v1.Container) error {
		variables := map[string]string{
			"CLUSTER_NAME": j.name(), "ADDITIONAL_ENI_TAGS": fmt.Sprintf(`{%q: "owned"}`, j.clusterTag()),
		}
		for _, v := range c.Env {
			variables[v.Name] = v.Value
		}
		setEnv(main, variables)
		installer, policies := &pod.Spec.InitContainers[0], &pod.Spec.Containers[1]
		main.Image, installer.Image = cmp.Or(c.ImageName, main.Image), cmp.Or(c.InitImageName, installer.Image)
		policies.Image = cmp.Or(c.NetworkPolicyAgentImage, policies.Image)
		for n, v := range installer.Env { // it reads a few of the same variables
			installer.Env[n].Value = cmp.Or(variables[v.Name], v.Value)
		}
		return nil
	})
	return e.done()
}

// clusterTag is the key by which the cluster's IAM policies and its deletion know what its controllers make.
func (j job) clusterTag() string { return "kubernetes.io/cluster/" + j.name() }
