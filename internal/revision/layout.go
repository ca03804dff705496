package revision

// Ports on an instance.
const (
	// APIPort is held by the agent, which passes connections to an API server here or on a peer.
	APIPort = 443
	// JoinPort is where workers prove who they are.
	JoinPort = 3988
	// OwnAPIPort is like APIPort but never passes a connection to a peer.
	OwnAPIPort = 3989
	// ControllersAPIPort, on loopback, is like OwnAPIPort but holds a connection until the API server is ready.
	ControllersAPIPort = 3990
	// APIServerPort is where API servers listen, each on a loopback address of its own.
	APIServerPort = 6443
	ImagesPort    = 3996
	GossipPort    = 4000
	// These are the main etcd cluster's. The events cluster's are one higher.
	EtcdClientPort = 4001
	EtcdPeerPort   = 2380
	EtcdHTTPPort   = 3994
)

// Files on an instance. A .pem file holds a certificate and its key.
const (
	ConfigDir = "/etc/prusik"

	CAFile                 = ConfigDir + "/ca.crt"
	KubeletConfigFile      = ConfigDir + "/kubelet.yaml"
	KubeletServerFile      = ConfigDir + "/kubelet-server.pem"
	CredentialProviderFile = ConfigDir + "/credential-provider.yaml"
	ContainerdSocket       = "/run/containerd/containerd.sock"

	CAKeyFile          = ConfigDir + "/ca.key"
	SigningCAFile      = ConfigDir + "/signing-ca.crt"
	TokenKeysFile      = ConfigDir + "/service-account.crt"
	APIServerFile      = ConfigDir + "/apiserver.pem"
	KubeletAPIFile     = ConfigDir + "/kubelet-api.pem"
	ServiceAccountFile = ConfigDir + "/service-account.key"
	FrontProxyCAFile   = ConfigDir + "/front-proxy-ca.crt"
	FrontProxyFile     = ConfigDir + "/front-proxy.pem"
	EtcdCAFile         = ConfigDir + "/etcd-ca.crt"
	EtcdFile           = ConfigDir + "/etcd.pem"
)

// Kubeconfig returns the path of a program's kubeconfig.
func Kubeconfig(program string) string { return ConfigDir + "/" + program + ".kubeconfig" }
