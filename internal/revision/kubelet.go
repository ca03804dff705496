package revision

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/prusik-k8s/prusik/internal/manifest"
	"github.com/prusik-k8s/prusik/internal/release"
)

// kubeletConfig returns the kubelet's configuration file.
func kubeletConfig(v release.Version, c Cluster, local bool) string {
	config := fmt.Sprintf(`apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
authentication:
  anonymous: {enabled: false}
  webhook: {enabled: true}
  x509: {clientCAFile: %s}
authorization: {mode: Webhook}
tlsCertFile: %[2]s
tlsPrivateKeyFile: %[2]s
clusterDomain: %q
clusterDNS: [%q]
`, CAFile, KubeletServerFile, c.DNSDomain, c.DNSAddress())
	if local { // it sees the host's disk and swap, and must not act on them
		config += "failSwapOn: false\nimageGCHighThresholdPercent: 100\nevictionHard: {memory.available: 100Mi}\n"
	}
	if v.Has(release.SlowReady) {
		config += "nodeStatusUpdateFrequency: 2s\n"
	}
	if v.Has(release.RefusesCgroupV1) {
		config += "failCgroupV1: false\n"
	}
	return config
}

// fileSettings writes the settings that the kubelet takes only from its file. None is more than two levels deep.
func fileSettings(settings manifest.Flags) string {
	var config strings.Builder
	if settings["maxParallelImagePulls"] != nil { // the kubelet refuses the one without the other
		config.WriteString("serializeImagePulls: false\n")
	}
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		value := settings[name][0]
		if _, err := strconv.Atoi(value); err != nil {
			value = strconv.Quote(value)
		}
		if outer, inner, nested := strings.Cut(name, "."); nested {
			name, value = outer, "{"+inner+": "+value+"}"
		}
		fmt.Fprintf(&config, "%s: %s\n", name, value)
	}
	return config.String()
}

// labelsAndTaints returns what a group's Nodes are created with.
func labelsAndTaints(v release.Version, g *manifest.InstanceGroup) (map[string]string, []manifest.Taint) {
	const rolePrefix = "node-role.kubernetes.io/"
	labels := map[string]string{"kops.k8s.io/instancegroup": g.Metadata.Name}
	taints := g.Spec.Taints
	if g.Spec.Role == manifest.RoleControlPlane {
		role := rolePrefix + "control-plane"
		labels[role] = ""
		labels["node.kubernetes.io/exclude-from-external-load-balancers"] = ""
		if v.Has(release.MasterRole) {
			role = rolePrefix + "master"
			labels[role] = ""
		}
		if len(taints) == 0 {
			taints = []manifest.Taint{{Key: role, Effect: "NoSchedule"}}
		}
	} else {
		labels[rolePrefix+"node"] = ""
	}
	maps.Copy(labels, g.Spec.NodeLabels)
	return labels, taints
}
