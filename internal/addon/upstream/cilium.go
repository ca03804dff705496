package upstream

import (
	v1 "k8s.io/api/core/v1"

	"github.com/prusik-k8s/prusik/internal/addon"
	"github.com/prusik-k8s/prusik/internal/manifest"
)

func cilium(j job) (addon.Objects, error) {
	c := j.spec.PodNetwork.Cilium
	e := edit(j.chart("cilium", settings{
		"ipam.mode": "kubernetes", "kubeProxyReplacement": "false",
		// Hubble's certificates would be new at every rendering.
		"hubble.enabled": false,
		// Two operators cannot share a node, and a second that waits for one would never be ready.
		"operator.replicas": min(2, len(j.controlPlaneGroups())),

		"tunnelProtocol": c.Tunnel, "policyEnforcementMode": c.EnablePolicy, "debug.enabled": c.Debug,
		"cluster.name": c.ClusterName, "cluster.id": c.ClusterID,
		"encryption.enabled": c.EnableEncryption, "encryption.type": c.EncryptionType, "encryption.nodeEncryption": c.NodeEncryption,
		"cni.exclusive": c.CNIExclusive, "endpointHealthChecking.enabled": c.EnableEndpointHealthChecking,
		"l7Proxy": c.EnableL7Proxy, "hostFirewall.enabled": c.EnableHostFirewall, "bpf.preallocateMaps": c.PreallocateBPFMaps,
		"prometheus.enabled": c.EnablePrometheusMetrics, "prometheus.port": ifSet(c.AgentPrometheusPort), "prometheus.metrics": c.Metrics,
	}))
	e.configure("cilium-config", merged(settings{
		"bpf-ct-global-any-max": ifSet(c.BPFCTGlobalAnyMax), "bpf-ct-global-tcp-max": ifSet(c.BPFCTGlobalTCPMax),
		"bpf-lb-map-max": ifSet(c.BPFLBMapMax), "bpf-nat-global-max": ifSet(c.BPFNATGlobalMax),
		"bpf-neigh-global-max": ifSet(c.BPFNeighGlobalMax), "bpf-policy-map-max": ifSet(c.BPFPolicyMapMax),
		"enable-unreachable-routes": ifSet(c.EnableUnreachableRoutes), "identity-change-grace-period": c.IdentityChangeGracePeriod,
		"monitor-aggregation": c.MonitorAggregation, "tofqdns-dns-reject-response-code": c.ToFQDNsDNSRejectResponseCode,
	}.text(), c.ExtraConfig))
	e.pods("DaemonSet", "cilium", func(pod *v1.PodTemplateSpec, agent *v1.Container) error {
		pod.Annotations = merged(pod.Annotations, c.AgentPodAnnotations)
		return setResources(agent, manifest.Resources{CPURequest: c.CPURequest, MemoryRequest: c.MemoryRequest})
	})
	e.pods("Deployment", "cilium-operator", func(pod *v1.PodTemplateSpec, _ *v1.Container) error {
		pod.Annotations = merged(pod.Annotations, c.OperatorPodAnnotations)
		j.beforeNetwork(&pod.Spec)
		return nil
	})
	return e.done()
}
