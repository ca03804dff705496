package revision

import (
	"cmp"
	"fmt"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/prusik-k8s/prusik/internal/addon"
	"github.com/prusik-k8s/prusik/internal/manifest"
	"github.com/prusik-k8s/prusik/internal/release"
)

// CredentialProviderConfig has the kubelet ask the instance's role for credentials to ECR.
const CredentialProviderConfig = `apiVersion: kubelet.config.k8s.io/v1
kind: CredentialProviderConfig
providers:
- name: ecr-credential-provider
  apiVersion: credentialprovider.kubelet.k8s.io/v1
  defaultCacheDuration: 12h
  matchImages: ["*.dkr.ecr.*.amazonaws.com", "*.dkr.ecr.*.amazonaws.com.cn", "*.dkr.ecr-fips.*.amazonaws.com"]
`

// awsAddons returns the settings of AWS's own add-ons, or nil where there are none.
func awsAddons(c *manifest.Cluster, v release.Version) *addon.AWS {
	if c.Spec.CloudProvider != manifest.CloudAWS || !v.Has(release.ExternalCloud) {
		return nil
	}
	return &addon.AWS{Cluster: c.Name(), Region: c.Region(), CloudController: v.CloudController().String()}
}

// etcdReservation keeps etcd's requests free of pods, as they would be if etcd were one.
func etcdReservation(clusters []manifest.EtcdCluster) (string, error) {
	var cpu, memory resource.Quantity
	for _, c := range clusters {
		for sum, text := range map[*resource.Quantity]string{&cpu: c.CPURequest, &memory: c.MemoryRequest} {
			request, err := resource.ParseQuantity(cmp.Or(text, "0"))
			if err != nil {
				return "", fmt.Errorf("the requests of etcd cluster %s: %w", c.Name, err)
			}
			sum.Add(request)
		}
	}
	if cpu.IsZero() && memory.IsZero() {
		return "", nil
	}
	return fmt.Sprintf("cpu=%s,memory=%s", &cpu, &memory), nil
}
