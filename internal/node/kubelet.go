package node

import (
	"context"
	"crypto/tls"
	"log"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/prusik-k8s/prusik/internal/asset"
	"github.com/prusik-k8s/prusik/internal/control"
	"github.com/prusik-k8s/prusik/internal/finding"
	"github.com/prusik-k8s/prusik/internal/node/instance"
	"github.com/prusik-k8s/prusik/internal/node/join"
	"github.com/prusik-k8s/prusik/internal/node/process"
	"github.com/prusik-k8s/prusik/internal/pki"
	"github.com/prusik-k8s/prusik/internal/release"
	"github.com/prusik-k8s/prusik/internal/revision"
)

// kubelet runs the kubelet and kube-proxy. Restarting them disturbs no pod.
type kubelet struct {
	*instance.Instance
	runtime *containerRuntime

	// processes are the kubelet, then kube-proxy.
	processes []*process.Process
	// version is that of the processes.
	version release.Version
	renewAt time.Time
	// health reaches the API as the kubelet does.
	health *http.Client
	// failed says that the latest check did.
	failed bool
}

// run joins through the API on host, and keeps the programs of the revision that allowed returns running.
func (k *kubelet) run(ctx context.Context, host string, allowed func(context.Context) (revision.Node, error)) error {
	for {
		var node revision.Node
		err := k.Until(ctx, instance.Join, func(ctx context.Context) (err error) {
			if node, err = allowed(ctx); err != nil {
				return err
			}
			return k.renew(ctx, host)
		})
		if err != nil {
			return err
		}
		if k.processes == nil || k.version != node.Kubernetes.Version {
			if err := k.start(ctx, node); err != nil {
				return err
			}
		}
		k.watch(ctx, host, node)
		k.Report(func(r *control.Report) { r.Joined = true })
		wait := k.Pace(k.Heartbeat)
		if k.failed {
			wait = k.Heartbeat
		}
		if !instance.Sleep(ctx, wait) {
			return nil
		}
	}
}

// renew gets certificates when there are none, or when they have lived about half their life.
func (k *kubelet) renew(ctx context.Context, host string) error {
	if time.Now().Before(k.renewAt) {
		return nil
	}
	credentials, err := join.Obtain(ctx, k.Instance, host)
	if err != nil {
		return err
	}
	certificate, err := credentials.Kubelet.TLS()
	if err != nil {
		return err
	}
	files := map[string][]byte{revision.KubeletServerFile: credentials.KubeletServer.PEM()}
	maps.Copy(files, instance.Kubeconfig(asset.Kubelet, "https://"+host, credentials.Kubelet))
	maps.Copy(files, instance.Kubeconfig(asset.KubeProxy, "https://"+host, credentials.Proxy))
	if err := instance.WriteFiles(files); err != nil {
		return finding.SetupFailed.Wrap(err)
	}
	if err := k.runtime.connectPods(ctx, credentials.Pods); err != nil {
		return finding.PodNetworkBroken.Wrap(err)
	}
	k.Report(func(r *control.Report) { r.Expires = certificate.Leaf.NotAfter })
	log.Printf("joined, with pods in %s", credentials.Pods)
	k.health = &http.Client{Timeout: 3 * time.Second, Transport: &http.Transport{
		TLSClientConfig: &tls.Config{RootCAs: pki.Pool(k.Node.Cluster.Trust.CA), Certificates: []tls.Certificate{certificate}},
	}}
	// The spread keeps nodes that joined together from renewing together. Only the wall clock runs while a laptop sleeps.
	k.renewAt = time.Now().Round(0).Add(join.Lifetime/3 + rand.N(join.Lifetime/3))
	k.stop() // older kubelets read their serving certificate only once
	return nil
}

func (k *kubelet) start(ctx context.Context, node revision.Node) error {
	k.stop()
	command, err := k.kubeletCommand(node)
	if err != nil {
		return err
	}
	if err := instance.WriteFiles(map[string][]byte{revision.KubeletConfigFile: []byte(node.Kubernetes.KubeletConfig)}); err != nil {
		return err
	}
	k.version = node.Kubernetes.Version
	k.processes = []*process.Process{
		command.Supervise(ctx),
		// Given its address, kube-proxy need not wait for the Node to have one.
		k.Command(node.Kubernetes.Proxy, "hostname-override="+k.ID, "bind-address="+k.Address.String()).Supervise(ctx),
	}
	return nil
}

func (k *kubelet) stop() {
	for _, p := range k.processes {
		p.Stop()
	}
	k.processes = nil
}

func (k *kubelet) kubeletCommand(node revision.Node, overrides ...string) (process.Command, error) {
	program := node.Kubernetes.Kubelet
	flags, err := k.Cloud.KubeletFlags(k.Node.Machine.FirstType())
	if underSystemd() {
		flags = append(flags, "cgroup-driver=systemd")
	}
	if plugin := node.Kubernetes.CredentialProvider; plugin.Name != "" {
		flags = append(flags, "image-credential-provider-bin-dir="+k.Cache.Path(plugin))
	}
	flags = slices.DeleteFunc(flags, func(flag string) bool {
		name, _, _ := strings.Cut(flag, "=")
		return program.Flags[name] != nil
	})
	return k.Command(program, slices.Concat(flags, []string{"hostname-override=" + k.ID, "node-ip=" + k.Address.String()}, overrides)...), err
}
