package revision

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/prusik-k8s/prusik/internal/asset"
	"github.com/prusik-k8s/prusik/internal/manifest"
	"github.com/prusik-k8s/prusik/internal/release"
)

// Audience is that of the cluster's tokens. Its odd order is kops's, which tokens from before carry.
const Audience = "kubernetes.svc.default"

// Args returns the command line, with the flags that only the instance knows given as name=value.
func (p Program) Args(instanceFlags ...string) []string {
	flags := maps.Clone(p.Flags)
	for _, flag := range instanceFlags {
		name, value, _ := strings.Cut(flag, "=")
		flags[name] = []string{value}
	}
	var args []string
	for _, name := range slices.Sorted(maps.Keys(flags)) {
		for _, value := range flags[name] {
			args = append(args, "--"+name+"="+value)
		}
	}
	return args
}

// recipe is how one program's flags come about.
type recipe struct {
	// block is the manifest's name for the program.
	block string
	// wiring connects the program to the agent, so a manifest cannot change it.
	// An empty value is one that the agent fills in.
	wiring map[string]string
	// defaults give way to the manifest.
	defaults map[string]string
}

// flags merges the manifest's blocks, later ones winning, into the recipe.
func (r recipe) flags(blocks ...manifest.Flags) (manifest.Flags, error) {
	flags := manifest.Flags{}
	for name, value := range r.defaults {
		flags[name] = []string{value}
	}
	for _, block := range blocks {
		maps.Copy(flags, block)
	}
	for _, name := range slices.Sorted(maps.Keys(r.wiring)) {
		value := r.wiring[name]
		if set, ok := flags[name]; ok && !slices.Equal(set, []string{value}) {
			return nil, fmt.Errorf("spec.%s sets --%s, which prusik manages itself: remove that field", r.block, name)
		}
		if value != "" {
			flags[name] = []string{value}
		}
	}
	return flags, nil
}

func apiServerRecipe(v release.Version, c Cluster, rbac bool) recipe {
	r := recipe{
		block: "kubeAPIServer",
		wiring: map[string]string{
			"advertise-address": "", "bind-address": "",
			"secure-port":                  fmt.Sprint(APIServerPort),
			"service-cluster-ip-range":     c.Services.String(),
			"client-ca-file":               CAFile,
			"tls-cert-file":                APIServerFile,
			"tls-private-key-file":         APIServerFile,
			"etcd-servers":                 fmt.Sprintf("https://127.0.0.1:%d", EtcdClientPort),
			"etcd-servers-overrides":       fmt.Sprintf("/events#https://127.0.0.1:%d", EtcdClientPort+1),
			"etcd-cafile":                  EtcdCAFile,
			"etcd-certfile":                EtcdFile,
			"etcd-keyfile":                 EtcdFile,
			"kubelet-client-certificate":   KubeletAPIFile,
			"kubelet-client-key":           KubeletAPIFile,
			"requestheader-client-ca-file": FrontProxyCAFile,
			"proxy-client-cert-file":       FrontProxyFile,
			"proxy-client-key-file":        FrontProxyFile,
			// A stopping API server would delete the endpoint that it shares with its successor.
			"endpoint-reconciler-type": "none",
		},
		defaults: map[string]string{
			"allow-privileged":                   "true",
			"anonymous-auth":                     "false",
			"api-audiences":                      Audience,
			"authorization-mode":                 "Node,RBAC",
			"enable-aggregator-routing":          "true",
			"kubelet-certificate-authority":      CAFile,
			"kubelet-preferred-address-types":    "InternalIP",
			"requestheader-allowed-names":        "aggregator",
			"requestheader-extra-headers-prefix": "X-Remote-Extra-",
			"requestheader-group-headers":        "X-Remote-Group",
			"requestheader-username-headers":     "X-Remote-User",
			"service-account-issuer":             "https://" + c.APIName,
			"service-account-key-file":           TokenKeysFile,
			"service-account-signing-key-file":   ServiceAccountFile,
		},
	}
	if !rbac {
		r.defaults["authorization-mode"] = "AlwaysAllow"
	}
	if v.Has(release.InsecureAPIPort) {
		r.wiring["insecure-port"] = "0"
	}
	if v.Has(release.WatchGrace) {
		r.defaults["shutdown-watch-termination-grace-period"] = "1s"
	}
	return r
}

// withNodeRestriction keeps one node's credential from changing another's objects, whatever else is enabled.
func withNodeRestriction(flags manifest.Flags) {
	const flag, plugin = "enable-admission-plugins", "NodeRestriction"
	plugins := strings.FieldsFunc(strings.Join(flags[flag], ","), func(r rune) bool { return r == ',' })
	if !slices.Contains(plugins, plugin) {
		flags[flag] = []string{strings.Join(append(plugins, plugin), ",")}
	}
}

// electedRecipe is what the controller manager and the scheduler share.
func electedRecipe(block, program string, insecurePort bool) recipe {
	r := recipe{
		block:  block,
		wiring: map[string]string{"kubeconfig": Kubeconfig(program), "leader-elect": "true"},
		defaults: map[string]string{
			"authentication-kubeconfig": Kubeconfig(program),
			"authorization-kubeconfig":  Kubeconfig(program),
			// They start beside the API server, and would exit if they had to ask it for the authority.
			"authentication-skip-lookup": "true",
			"client-ca-file":             CAFile,
			// Serving the agent's certificate saves making an RSA key at every start.
			"tls-cert-file":        APIServerFile,
			"tls-private-key-file": APIServerFile,
			// At the default rate, a new leader takes seconds to start its controllers.
			"kube-api-qps":              "200",
			"kube-api-burst":            "400",
			"leader-elect-retry-period": "1s",
			// With a Lease alone, the agent can hand leadership on when it stops the holder.
			"leader-elect-resource-lock": "leases",
		},
	}
	if insecurePort {
		r.wiring["port"] = "0"
	}
	return r
}

func controllersRecipe(v release.Version, c Cluster) recipe {
	r := electedRecipe("kubeControllerManager", asset.KubeControllerManager, v.Has(release.InsecureControllerPort))
	maps.Copy(r.wiring, map[string]string{
		"allocate-node-cidrs": "true",
		"cluster-cidr":        c.Pods.String(),
		"root-ca-file":        CAFile,
	})
	maps.Copy(r.defaults, map[string]string{
		"cluster-name":                     c.Name,
		"cluster-signing-cert-file":        SigningCAFile,
		"cluster-signing-key-file":         CAKeyFile,
		"configure-cloud-routes":           "false",
		"service-account-private-key-file": ServiceAccountFile,
		"service-cluster-ip-range":         c.Services.String(),
		"use-service-account-credentials":  "true",
	})
	return r
}

func schedulerRecipe(v release.Version) recipe {
	return electedRecipe("kubeScheduler", asset.KubeScheduler, v.Has(release.InsecureSchedulerPort))
}

func kubeletRecipe(v release.Version, aws bool) recipe {
	r := recipe{
		block: "kubelet",
		wiring: map[string]string{
			"hostname-override": "", "node-ip": "",
			"config":                     KubeletConfigFile,
			"kubeconfig":                 Kubeconfig(asset.Kubelet),
			"container-runtime-endpoint": "unix://" + ContainerdSocket,
		},
	}
	if v.Has(release.Dockershim) {
		r.wiring["container-runtime"] = "remote"
	}
	if aws && v.Has(release.ExternalCloud) {
		r.wiring["cloud-provider"] = "external"
	}
	if aws && v.Has(release.CredentialPlugins) {
		r.wiring["image-credential-provider-config"], r.wiring["image-credential-provider-bin-dir"] = CredentialProviderFile, ""
	}
	return r
}

func proxyRecipe(c Cluster, local bool) recipe {
	r := recipe{
		block:    "kubeProxy",
		wiring:   map[string]string{"hostname-override": "", "kubeconfig": Kubeconfig(asset.KubeProxy)},
		defaults: map[string]string{"cluster-cidr": c.Pods.String(), "proxy-mode": "iptables"},
	}
	if local { // the size of the connection table is the host's
		r.wiring["conntrack-max-per-core"] = "0"
	}
	return r
}
