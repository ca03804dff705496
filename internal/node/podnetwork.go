package node

import (
	"context"
	"fmt"
	"net/netip"
	"os"
	"time"

	cri "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/prusik-k8s/prusik/internal/node/instance"
	"github.com/prusik-k8s/prusik/internal/node/process"
	"github.com/prusik-k8s/prusik/internal/revision"
)

const (
	cniDir = revision.ConfigDir + "/cni"
	// The makers of pod networks install into these two.
	standardCNIDir = "/etc/cni/net.d"
	standardCNIBin = "/opt/cni/bin"
	forwarding     = "/proc/sys/net/ipv4/ip_forward"
)

// connectPods readies the pod network. Any but kubenet comes as a pod, which needs the kubelet to start first.
func (r *containerRuntime) connectPods(ctx context.Context, pods netip.Prefix) error {
	if err := os.WriteFile(forwarding, []byte("1"), 0); err != nil {
		return err
	}
	switch r.Node.Cluster.Network {
	case revision.Kubenet:
		return r.setUpKubenet(ctx, pods)
	case "flannel", "canal": // flannel refuses to start without it, and cannot load it
		if err := process.Tool(ctx, "modprobe", "br_netfilter"); err != nil {
			return err
		}
	}
	if r.networkDue.IsZero() {
		r.networkDue = time.Now().Add(r.Patience)
	}
	return r.await(ctx, cri.RuntimeReady)
}

// setUpKubenet gives each pod a link. The cloud routes between nodes.
func (r *containerRuntime) setUpKubenet(ctx context.Context, pods netip.Prefix) error {
	network := fmt.Sprintf(`{"cniVersion": "0.4.0", "name": "kubenet", "plugins": [
  {"type": "ptp", "ipam": {"type": "host-local", "ranges": [[{"subnet": %q}]], "routes": [{"dst": "0.0.0.0/0"}]}},
  {"type": "portmap", "capabilities": {"portMappings": true}}
]}
`, pods)
	if err := instance.WriteFiles(map[string][]byte{cniDir + "/10-kubenet.conflist": []byte(network)}); err != nil {
		return err
	}
	cluster := r.Node.Cluster
	if err := ensureRule(ctx, "POSTROUTING", "-t", "nat", "-s", pods.String(), "!", "-d", cluster.NonMasquerade.String(), "-j", "MASQUERADE"); err != nil {
		return fmt.Errorf("masquerading pods: %w", err)
	}
	// A pod may call a Service before kube-proxy has rules for it. If that packet left, the kernel would
	// remember the connection as untranslated, and send every repeat of it into the void too.
	if err := ensureRule(ctx, "FORWARD", "-d", cluster.Services.String(), "-j", "DROP"); err != nil {
		return fmt.Errorf("holding back calls to unknown Services: %w", err)
	}
	return r.await(ctx, cri.NetworkReady)
}

// ensureRule appends a rule to its chain, unless it is there.
func ensureRule(ctx context.Context, rule ...string) error {
	if process.Tool(ctx, "iptables", append([]string{"-w", "-C"}, rule...)...) == nil {
		return nil
	}
	return process.Tool(ctx, "iptables", append([]string{"-w", "-A"}, rule...)...)
}
