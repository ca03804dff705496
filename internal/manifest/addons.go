package manifest

import (
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
)

// Addon is one of the user's own add-ons.
type Addon struct {
	// Manifest locates a channel or a file of objects: an absolute path, or a file, http, https or s3 URL.
	Manifest string
}

// Resources are those of an add-on's main container. What is empty is left to the add-on.
type Resources struct {
	CPURequest, CPULimit, MemoryRequest, MemoryLimit string
}

// MetricsServer configures metrics-server.
type MetricsServer struct {
	Enabled bool
	// Insecure turns off the checks of the kubelets' certificates and of the server's own.
	Insecure bool
	Image    string
}

// ClusterAutoscaler configures the cluster autoscaler. A pointer to a bool is nil where its own default holds.
type ClusterAutoscaler struct {
	Resources
	Enabled        bool
	Image          string
	PodAnnotations map[string]string

	Expander                     string
	CreatePriorityExpanderConfig *bool
	CustomPriorityExpanderConfig map[string][]string

	AWSUseStaticInstanceList, BalanceSimilarNodeGroups, CordonNodeBeforeTerminating, EmitPerNodegroupMetrics           *bool
	IgnoreDaemonSetsUtilization, SkipNodesWithCustomControllerPods, SkipNodesWithLocalStorage, SkipNodesWithSystemPods *bool

	MaxNodeProvisionTime, NewPodScaleUpDelay, ScaleDownDelayAfterAdd           string
	ScaleDownUnneededTime, ScaleDownUnreadyTime, ScaleDownUtilizationThreshold string
}

// NodeTerminationHandler configures what drains a node that AWS is about to take away. A pointer is nil where its own default holds.
type NodeTerminationHandler struct {
	Resources
	Enabled *bool

	EnableSpotInterruptionDraining, EnableScheduledEventDraining                   *bool
	EnableRebalanceMonitoring, EnableRebalanceDraining                             bool
	EnableOutOfServiceTaint, ExcludeFromLoadBalancers, PrometheusEnable, TaintNode bool

	PodTerminationGracePeriod   *int
	WebhookURL, WebhookTemplate string
}

// Wanted reports whether the block is there and not turned off.
func (h *NodeTerminationHandler) Wanted() bool { return h != nil && (h.Enabled == nil || *h.Enabled) }

// AWSLoadBalancerController configures the controller that makes load balancers for Ingresses and Services.
type AWSLoadBalancerController struct {
	Resources
	Enabled, EnableShield, EnableWAF, EnableWAFv2 bool
}

// Autoscaled reports whether the cluster autoscaler, if there is one, sizes the group.
func (g GroupSpec) Autoscaled() bool {
	return g.Role == RoleNode && (g.Autoscale == nil || *g.Autoscale)
}

func (e *Errors) checkAddons(c *Cluster) {
	for i, addon := range c.Spec.Addons {
		u, err := url.Parse(addon.Manifest)
		located := err == nil && (slices.Contains([]string{"http", "https", "s3"}, u.Scheme) && u.Host != "" || u.Scheme == "file" && u.Host == "" && u.Opaque == "")
		if field := item("spec.addons", i) + ".manifest"; !located && !path.IsAbs(addon.Manifest) && !c.flawed(field) {
			e.add(c.document, field, "%q is neither an absolute path nor a file, http, https or s3 URL", addon.Manifest)
		}
	}
	if cilium := c.Spec.PodNetwork.Cilium; cilium != nil && cilium.NodeEncryption && !cilium.EnableEncryption {
		e.add(c.document, "spec.networking.cilium.nodeEncryption", "needs enableEncryption")
	}
	if calico := c.Spec.PodNetwork.Calico; calico != nil && calico.IPIPMode != "Never" && calico.VXLANMode != "Never" {
		e.add(c.document, "spec.networking.calico.encapsulationMode", "chooses between ipipMode and vxlanMode, so the other must be Never or left out")
	}
	e.checkAutoscaler(c)
}

func (e *Errors) checkAutoscaler(c *Cluster) {
	const block = "spec.clusterAutoscaler."
	a := c.Spec.ClusterAutoscaler
	if share, err := strconv.ParseFloat(a.ScaleDownUtilizationThreshold, 64); a.ScaleDownUtilizationThreshold != "" && (err != nil || share < 0 || share > 1) {
		e.add(c.document, block+"scaleDownUtilizationThreshold", "%q is not a number from 0 to 1", a.ScaleDownUtilizationThreshold)
	}
	expanders := []string{"least-nodes", "least-waste", "most-pods", "priority", "random"}
	for name := range strings.SplitSeq(a.Expander, ",") {
		if a.Expander != "" && !slices.Contains(expanders, name) {
			e.add(c.document, block+"expander", "%q is none of %s", name, strings.Join(expanders, ", "))
		}
	}
	for _, priority := range sortedKeys(a.CustomPriorityExpanderConfig) {
		if _, err := strconv.Atoi(priority); err != nil {
			e.add(c.document, child(block+"customPriorityExpanderConfig", priority), "a priority is a whole number")
		}
	}
}

// unsupportedEncryption refuses IPsec, which is what Cilium's encryption means unless it names another type.
func (c *Cluster) unsupportedEncryption() []Notice {
	if cilium := c.Spec.PodNetwork.Cilium; cilium != nil && cilium.EnableEncryption && cilium.EncryptionType != "wireguard" {
		return []Notice{{c.id(), "spec.networking.cilium.enableEncryption", "only encryptionType: wireguard is supported so far", true}}
	}
	return nil
}
