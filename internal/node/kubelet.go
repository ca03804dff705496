package node

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/prusik-k8s/prusik/internal/asset"
	"github.com/prusik-k8s/prusik/internal/control"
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

	processes []*process.Process
	// version is that of the processes.
	version release.Version
	renewAt time.Time
	// health reaches the API as the kubelet does.
	health *http.Client
}

// run joins through the API on host, and keeps the programs of the revision that allowed returns running.
func (k *kubelet) run(ctx context.Context, host string, allowed func(context.Context) (revision.Node, error)) error {
	for {
		var node revision.Node
		err := k.Until(ctx, "join", func(ctx context.Context) (err error) {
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
		k.SetProblem("node", k.check(ctx, host, node))
		k.Report(func(r *control.Report) { r.Joined = true })
		if !instance.Sleep(ctx, k.Pace(k.Heartbeat)) {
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
	if err := errors.Join(instance.WriteFiles(files), k.runtime.connectPods(ctx, credentials.Pods)); err != nil {
		return err
	}
	log.Printf("joined, with pods in %s", credentials.Pods)
	k.health = &http.Client{Timeout: 3 * time.Second, Transport: &http.Transport{
		TLSClientConfig: &tls.Config{RootCAs: pki.Pool(k.Node.Cluster.Trust.CA), Certificates: []tls.Certificate{certificate}},
	}}
	// The spread keeps nodes that joined together from renewing together.
	k.renewAt = time.Now().Add(join.Lifetime/3 + rand.N(join.Lifetime/3))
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

// check notices within seconds what Kubernetes takes most of a minute to: a node that has stopped working.
func (k *kubelet) check(ctx context.Context, host string, node revision.Node) error {
	for _, p := range append(k.processes, k.runtime.process) {
		if err := p.Failure(); err != nil {
			return err
		}
	}
	if !k.Attended() {
		return nil
	}
	port := "10248"
	if set := node.Kubernetes.Kubelet.Flags["healthz-port"]; set != nil {
		port = set[0]
	}
	if port != "0" && !k.answers(ctx, "http://127.0.0.1:"+port+"/healthz") {
		return errors.New("the kubelet does not answer")
	}
	if !k.answers(ctx, "https://"+host+"/version") {
		return fmt.Errorf("the API does not answer at %s", host)
	}
	return k.runtime.check(ctx)
}

func (k *kubelet) answers(ctx context.Context, url string) bool {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return false
	}
	response, err := k.health.Do(request)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	_, _ = io.Copy(io.Discard, response.Body) // so that the connection is kept
	return response.StatusCode == http.StatusOK
}
