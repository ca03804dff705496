package revision

import (
	"net/netip"
	"strings"

	"github.com/prusik-k8s/prusik/internal/asset"
	"github.com/prusik-k8s/prusik/internal/control"
	"github.com/prusik-k8s/prusik/internal/manifest"
	"github.com/prusik-k8s/prusik/internal/pki"
	"github.com/prusik-k8s/prusik/internal/release"
)

// Discovery is how workers learn the API's addresses.
type Discovery string

// The ways of discovery.
const (
	ByGossip   Discovery = "gossip"
	ByBalancer Discovery = "load balancer"
	ByDNS      Discovery = "DNS"
)

// Kubenet is the pod network that the agent sets up itself.
const Kubenet = "kubenet"

// Node is everything that an instance of one group needs. It holds no key, but may hold the user's own secrets.
type Node struct {
	Cluster Cluster `json:"cluster"`
	Group   string  `json:"group"`
	Machine Machine `json:"machine"`
	// Agent also holds etcd, which is linked into it.
	Agent      asset.Asset       `json:"agent"`
	Runtime    Runtime           `json:"runtime"`
	Kubernetes Kubernetes        `json:"kubernetes"`
	Labels     map[string]string `json:"labels"`
	Taints     []manifest.Taint  `json:"taints,omitempty"`
	Custom     Custom            `json:"custom,omitzero"`
	// NodePods stands for the add-ons' pods that are replaced only with their worker.
	NodePods string `json:"nodePods,omitempty"`
	// Bastion instances run no agent. Of their revision, only Cluster, Group, Machine and UserData count.
	Bastion bool `json:"bastion,omitempty"`
	// UserData is the manifest's additionalUserData.
	UserData []UserData `json:"userData,omitempty"`
	// ControlPlane is nil on a worker.
	ControlPlane *ControlPlane `json:"controlPlane,omitempty"`
}

// Cluster is what all of a cluster's instances must agree on.
type Cluster struct {
	Name  string    `json:"name"`
	Trust pki.Trust `json:"trust"`
	// APIName is the name under which instances reach the API.
	APIName   string    `json:"apiName"`
	Discovery Discovery `json:"discovery"`
	// Mirror is where instances download assets from, if not from upstream.
	Mirror    string `json:"mirror,omitempty"`
	DNSDomain string `json:"dnsDomain"`
	// Network names the pod network. Routed says that the cloud carries its traffic, by a route to each node.
	Network       string       `json:"network"`
	Routed        bool         `json:"routed,omitempty"`
	Pods          netip.Prefix `json:"pods"`
	Services      netip.Prefix `json:"services"`
	NonMasquerade netip.Prefix `json:"nonMasquerade"`
}

// Machine is what the provider launches.
type Machine struct {
	Image string `json:"image,omitempty"`
	Type  string `json:"type"`
	// Arch is spelled as GOARCH is.
	Arch string `json:"arch"`
	// EC2 is nil on the local provider.
	EC2 *EC2 `json:"ec2,omitempty"`
}

// UserData is one more part for cloud-init.
type UserData struct {
	Name    string `json:"name"`
	Type    string `json:"type"`
	Content string `json:"content"`
}

// Runtime is what runs containers.
type Runtime struct {
	Containerd asset.Asset `json:"containerd"`
	Runc       asset.Asset `json:"runc"`
	CNI        asset.Asset `json:"cni"`
	// Images is an OCI layout of the pause, DNS and probe images.
	Images asset.Asset `json:"images"`
}

// Kubernetes is the part of a node that depends on the Kubernetes version.
type Kubernetes struct {
	Version release.Version `json:"version"`
	Kubelet Program         `json:"kubelet"`
	// KubeletConfig is the text of the kubelet's configuration file. Flags win over it.
	KubeletConfig string  `json:"kubeletConfig"`
	Proxy         Program `json:"proxy"`
	// CredentialProvider gets the kubelet into the cloud's registry, where one is needed.
	CredentialProvider asset.Asset `json:"credentialProvider,omitzero"`
}

// ControlPlane is what only control-plane instances run.
type ControlPlane struct {
	EtcdVersion string  `json:"etcdVersion"`
	APIServer   Program `json:"apiServer"`
	Controllers Program `json:"controllers"`
	Scheduler   Program `json:"scheduler"`
	// EtcdMetrics holds the URLs on which each etcd cluster serves metrics without TLS.
	EtcdMetrics [len(control.EtcdClusters)][]string `json:"etcdMetrics,omitzero"`
	// BackupDays is how long backups are kept, or 0 for the default.
	BackupDays int `json:"backupDays,omitempty"`
	// Hosts are the names and addresses in the API server's certificate.
	Hosts []string `json:"hosts"`
}

// Program is a binary and its flags, but for those that depend on the instance.
type Program struct {
	Asset asset.Asset    `json:"asset"`
	Flags manifest.Flags `json:"flags"`
}

// WorkerPrefix starts the ID of every node but the control plane's, whose files and flags workers may not read.
const WorkerPrefix = "w"

// ID names the node.
func (n Node) ID() string {
	if n.ControlPlane != nil {
		return "c" + hash(n)
	}
	return WorkerPrefix + hash(n)
}

// Programs returns the Kubernetes programs that the node runs.
func (n Node) Programs() []Program {
	programs := []Program{n.Kubernetes.Kubelet, n.Kubernetes.Proxy}
	if cp := n.ControlPlane; cp != nil {
		programs = append(programs, cp.APIServer, cp.Controllers, cp.Scheduler)
	}
	return programs
}

// Assets returns every asset that an instance needs in order to boot, the agent first.
func (n Node) Assets() []asset.Asset {
	if n.Bastion {
		return nil
	}
	assets := []asset.Asset{n.Agent, n.Runtime.Containerd, n.Runtime.Runc, n.Runtime.CNI, n.Runtime.Images}
	if plugin := n.Kubernetes.CredentialProvider; plugin.Name != "" {
		assets = append(assets, plugin)
	}
	for _, p := range n.Programs() {
		assets = append(assets, p.Asset)
	}
	return assets
}

// APIAddress is the address of the kubernetes Service.
func (c Cluster) APIAddress() netip.Addr { return c.Services.Masked().Addr().Next() }

// DNSAddress is the address of the cluster's DNS, the tenth of the service range.
func (c Cluster) DNSAddress() netip.Addr {
	address := c.Services.Masked().Addr()
	for range 10 {
		address = address.Next()
	}
	return address
}

// FirstType returns the machine type, of which a manifest may list several.
func (m Machine) FirstType() string {
	first, _, _ := strings.Cut(m.Type, ",")
	return strings.TrimSpace(first)
}
