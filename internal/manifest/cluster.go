package manifest

import (
	"net/netip"
	"strings"
)

// The providers that a cluster can be generated for.
const (
	CloudAWS   = "aws"
	CloudLocal = "local"
)

// Values of Subnet.Type.
const (
	SubnetPublic  = "Public"
	SubnetPrivate = "Private"
	SubnetUtility = "Utility"
)

// Values of LoadBalancer.Type and BastionLoadBalancer.Type.
const (
	BalancerPublic   = "Public"
	BalancerInternal = "Internal"
)

// Values of DNS.Type. A gossip cluster says Public; see [Cluster.Gossip].
const (
	DNSPublic  = "Public"
	DNSPrivate = "Private"
	DNSNone    = "None"
)

// Cluster holds the settings that all of a cluster's instances share.
type Cluster struct {
	Metadata Metadata
	Spec     ClusterSpec
	document
}

const gossipSuffix = ".k8s.local"

// Gossip reports whether instances find the API by gossip rather than by DNS.
func (c *Cluster) Gossip() bool {
	return strings.HasSuffix(c.Metadata.Name, gossipSuffix) && c.Spec.Topology.DNS.Type != DNSNone
}

// Region returns the AWS region of the cluster's zones, or "" if they name none. Validation sees that they agree.
func (c *Cluster) Region() string {
	if len(c.Spec.Subnets) == 0 {
		return ""
	}
	return regionOf(c.Spec.Subnets[0].Zone)
}

// ClusterSpec is a read-only view of a Cluster's spec, with defaults applied.
type ClusterSpec struct {
	CloudProvider string
	// KubernetesVersion has no leading v. It is empty if the manifest leaves it to the channel.
	KubernetesVersion string
	Channel           string
	ConfigBase        string
	// EncryptionConfig gives the API server the secret encryptionconfig.
	EncryptionConfig bool
	Assets           Assets

	NetworkID              string
	NetworkCIDR            netip.Prefix
	AdditionalNetworkCIDRs []netip.Prefix
	NonMasqueradeCIDR      netip.Prefix
	PodCIDR                netip.Prefix
	ServiceClusterIPRange  netip.Prefix
	Subnets                []Subnet
	DisableSubnetTags      bool
	Topology               Topology
	// Networking names the pod network: the one key of the networking block.
	Networking       string
	PodNetwork       PodNetwork
	ClusterDNSDomain string
	KubeDNS          KubeDNS

	API                API
	MasterPublicName   string
	MasterInternalName string
	AdditionalSANs     []string
	// DNSZone is a hosted zone's name or, if it has no dot, its ID. If empty, the longest matching zone is meant.
	DNSZone       string
	Authorization Authorization
	// KubernetesAPIAccess, SSHAccess and NodePortAccess hold CIDRs and IDs of AWS prefix lists.
	KubernetesAPIAccess []string
	SSHAccess           []string
	NodePortAccess      []string
	// SSHKeyName names an existing key pair. Nil means the cluster's SSHCredential, and "" no key at all.
	SSHKeyName *string
	IAM        IAM
	// AdditionalPolicies, each a JSON array of statements, and ExternalPolicies, ARNs, are keyed by [Role.PolicyKey].
	AdditionalPolicies map[string]string
	ExternalPolicies   map[string][]string
	CloudLabels        map[string]string

	ServiceAccountIssuerDiscovery ServiceAccountIssuerDiscovery

	Addons                    []Addon
	MetricsServer             MetricsServer
	ClusterAutoscaler         ClusterAutoscaler
	NodeTerminationHandler    *NodeTerminationHandler
	AWSLoadBalancerController AWSLoadBalancerController

	EtcdClusters     []EtcdCluster
	RollingUpdate    RollingUpdate
	SysctlParameters []string
	Hooks            []Hook
	FileAssets       []FileAsset

	Kubelet               Flags
	MasterKubelet         Flags
	KubeAPIServer         Flags
	KubeControllerManager Flags
	KubeScheduler         Flags
	KubeProxy             Flags
}

// Assets says where binaries come from.
type Assets struct {
	FileRepository string
}

// Subnet is a range of the cluster's network in one zone.
type Subnet struct {
	Name   string
	Zone   string
	Type   string
	CIDR   netip.Prefix
	ID     string
	Egress string
	// PublicIP is the existing elastic address that the subnet's NAT gateway is to have.
	PublicIP string
}

// Topology says how the cluster is reached.
type Topology struct {
	DNS     DNS
	Bastion *Bastion
	// Masters and Nodes are retired: subnet types decide.
	Masters, Nodes string
}

// DNS says where the API's name is published.
type DNS struct {
	Type string
}

// Bastion configures the hosts through which private instances are reached.
type Bastion struct {
	BastionPublicName string
	LoadBalancer      BastionLoadBalancer
}

// BastionLoadBalancer stands in front of the bastions.
type BastionLoadBalancer struct {
	Type string // Public or Internal
}

// KubeDNS configures name resolution for pods.
type KubeDNS struct {
	Provider                               string
	CPURequest, MemoryRequest, MemoryLimit string
}

// API says what the API's name points at. At least one field is set.
type API struct {
	DNS          *struct{}
	LoadBalancer *LoadBalancer
}

// LoadBalancer stands in front of the API servers.
type LoadBalancer struct {
	Type  string // Public or Internal
	Class string // Classic or Network
	// ClassWritten is false if Class is only kops's default.
	ClassWritten   bool
	SSLCertificate string
	// SSLPolicy has a default only if there is a certificate.
	SSLPolicy                string
	AdditionalSecurityGroups []string
}

// Authorization selects the API server's authorizer. Exactly one field is set.
type Authorization struct {
	RBAC        *struct{}
	AlwaysAllow *struct{}
}

// IAM tunes the permissions that instances get on AWS.
type IAM struct {
	Legacy                 bool
	AllowContainerRegistry bool
	PermissionsBoundary    string

	ServiceAccountExternalPermissions []ServiceAccountPermission
}

// EtcdCluster is one of the cluster's etcd clusters, usually main or events.
type EtcdCluster struct {
	Name          string
	Version       string
	CPURequest    string
	MemoryRequest string
	EtcdMembers   []EtcdMember
	Manager       EtcdManager
}

// EtcdManager holds those of etcd-manager's settings that the agent takes over.
type EtcdManager struct {
	BackupRetentionDays int
	ListenMetricsURLs   []string
}

// EtcdMember places one voter on the instance of a control-plane group.
type EtcdMember struct {
	Name          string
	InstanceGroup string

	VolumeSize int // GiB
	VolumeType string
	// VolumeIOPS and VolumeThroughput are 0 for a type of volume that takes none.
	VolumeIOPS, VolumeThroughput int
	EncryptedVolume              bool
	KMSKeyID                     string
}
