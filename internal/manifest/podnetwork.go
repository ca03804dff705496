package manifest

import "cmp"

// PodNetwork holds the settings of the pod network that ClusterSpec.Networking names. The others are nil.
// A pointer to a bool is nil where the maker's default holds.
type PodNetwork struct {
	Kubenet   *struct{}
	AmazonVPC *AmazonVPC
	Calico    *Calico
	Canal     *Canal
	Cilium    *Cilium
	Flannel   *Flannel
}

// AmazonVPC gives pods addresses of the VPC.
type AmazonVPC struct {
	ImageName, InitImageName, NetworkPolicyAgentImage string
	Env                                               []struct{ Name, Value string }
}

// Felix holds the settings of the agent that Calico and Canal share.
type Felix struct {
	MTU                              int
	CPURequest                       string
	ChainInsertMode, IptablesBackend string

	PrometheusMetricsEnabled                                    bool
	PrometheusMetricsPort                                       int
	PrometheusGoMetricsEnabled, PrometheusProcessMetricsEnabled *bool
}

// Values of Calico's fields.
const (
	CalicoAlways = "Always"
	CalicoVXLAN  = "vxlan"
	// CalicoDoNothing leaves the source and destination check alone.
	CalicoDoNothing = "DoNothing"
)

// Calico configures Calico.
type Calico struct {
	Felix
	EncapsulationMode string
	// IPIPMode and VXLANMode say when packets are wrapped. That of the other encapsulation is Never.
	IPIPMode, VXLANMode string
	CrossSubnet         bool
	AWSSrcDstCheck      string

	AllowIPForwarding, WireguardEnabled                                bool
	IPv4AutoDetectionMethod, LogSeverityScreen, NFTablesMode, Registry string

	TyphaReplicas, TyphaPrometheusMetricsPort int
	TyphaPrometheusMetricsEnabled             bool
}

// Canal is Calico's policies on Flannel's network.
type Canal struct {
	Felix
	DisableFlannelForwardRules                  bool
	DefaultEndpointToHostAction, LogSeveritySys string
}

// Cilium configures Cilium.
type Cilium struct {
	Tunnel, EnablePolicy      string
	ClusterName               string
	ClusterID                 int
	CPURequest, MemoryRequest string

	EnableEncryption, NodeEncryption bool
	EncryptionType                   string

	CNIExclusive, EnableEndpointHealthChecking, EnableL7Proxy                   *bool
	Debug, EnableHostFirewall, EnableUnreachableRoutes, PreallocateBPFMaps      bool
	IdentityChangeGracePeriod, MonitorAggregation, ToFQDNsDNSRejectResponseCode string

	BPFCTGlobalAnyMax, BPFCTGlobalTCPMax, BPFLBMapMax, BPFNATGlobalMax, BPFNeighGlobalMax, BPFPolicyMapMax int

	EnablePrometheusMetrics bool
	AgentPrometheusPort     int
	Metrics                 []string

	AgentPodAnnotations, OperatorPodAnnotations, ExtraConfig map[string]string
}

// Flannel configures Flannel.
type Flannel struct {
	IptablesResyncSeconds int
}

func (s *ClusterSpec) defaultPodNetwork() {
	if c := s.PodNetwork.Calico; c != nil {
		c.applyDefaults()
	}
	// kube-proxy would take every pod for a stranger, and hide its address from the Services that it calls.
	if _, written := s.KubeProxy["cluster-cidr"]; s.PodNetwork.AmazonVPC != nil && !written {
		if s.KubeProxy == nil {
			s.KubeProxy = Flags{}
		}
		s.KubeProxy["cluster-cidr"] = []string{""}
	}
}

// applyDefaults wraps every packet unless told otherwise. Sending some bare needs every node to be allowed to change network interfaces.
func (c *Calico) applyDefaults() {
	used, unused := &c.IPIPMode, &c.VXLANMode
	if c.EncapsulationMode == CalicoVXLAN {
		used, unused = unused, used
	}
	if c.CrossSubnet {
		*used = cmp.Or(*used, "CrossSubnet")
	}
	*used, *unused = cmp.Or(*used, CalicoAlways), cmp.Or(*unused, "Never")
	if *used != CalicoAlways {
		c.AWSSrcDstCheck = cmp.Or(c.AWSSrcDstCheck, "Disable")
	}
	c.AWSSrcDstCheck = cmp.Or(c.AWSSrcDstCheck, CalicoDoNothing)
}
