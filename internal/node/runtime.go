package node

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials/insecure"
	cri "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/prusik-k8s/prusik/internal/asset/image"
	"github.com/prusik-k8s/prusik/internal/finding"
	"github.com/prusik-k8s/prusik/internal/node/instance"
	"github.com/prusik-k8s/prusik/internal/node/process"
	"github.com/prusik-k8s/prusik/internal/revision"
	"github.com/prusik-k8s/prusik/internal/wire"
)

const containerdConfig = revision.ConfigDir + "/containerd.toml"

// containerRuntime is containerd and the pod network.
type containerRuntime struct {
	*instance.Instance
	process *process.Process
	cri     cri.RuntimeServiceClient
	images  cri.ImageServiceClient
	// networkDue is when a pod network that a DaemonSet brings is no longer just starting.
	networkDue time.Time
}

func startRuntime(ctx context.Context, i *instance.Instance) (*containerRuntime, error) {
	assets := i.Node.Runtime
	// Served rather than imported, an image is unpacked only where it is used, and comes back if it is collected.
	images, err := image.Handler(i.Cache.Path(assets.Images), http.NotFoundHandler())
	if err != nil {
		return nil, err
	}
	registry := fmt.Sprintf("127.0.0.1:%d", revision.ImagesPort)
	listener, err := net.Listen("tcp", registry)
	if err != nil {
		return nil, err
	}
	go wire.Serve(ctx, listener, images)

	plugins, networks := i.Cache.Path(assets.CNI), cniDir
	if i.Node.Cluster.Network != revision.Kubenet {
		if err := offerPlugins(plugins); err != nil {
			return nil, fmt.Errorf("installing the CNI plugins: %w", err)
		}
		plugins, networks = standardCNIBin, standardCNIDir
	}
	registries, files := registrySettings(assets.Containerd.Version, "http://"+registry, i.Registry)
	config := fmt.Sprintf(`version = 2
[plugins."io.containerd.grpc.v1.cri"]
  sandbox_image = %q
  restrict_oom_score_adj = %t
  containerd = {runtimes = {runc = {runtime_type = "io.containerd.runc.v2", options = {SystemdCgroup = %t}}}}
  cni = {bin_dir = %q, conf_dir = %q}
  registry = %s
`, image.Pause, !mayLowerOOMScores(), underSystemd(), plugins, networks, registries)
	files[containerdConfig] = []byte(config)
	if err := instance.WriteFiles(files); err != nil {
		return nil, err
	}
	retry := backoff.Config{BaseDelay: 25 * time.Millisecond, Multiplier: 1.2, MaxDelay: time.Second}
	conn, err := grpc.NewClient("unix://"+revision.ContainerdSocket, grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithConnectParams(grpc.ConnectParams{Backoff: retry, MinConnectTimeout: 10 * time.Second}))
	if err != nil {
		return nil, err
	}
	dir := i.Cache.Path(assets.Containerd)
	command := process.Command{
		Name: "containerd", Path: filepath.Join(dir, "containerd"), Args: []string{"--config", containerdConfig},
		Env: []string{"PATH=" + dir + ":" + i.Cache.Path(assets.Runc) + ":" + os.Getenv("PATH")},
	}
	return &containerRuntime{Instance: i, process: command.Supervise(ctx), cri: cri.NewRuntimeServiceClient(conn), images: cri.NewImageServiceClient(conn)}, nil
}

// offerPlugins puts the reference plugins where pod networks expect them. It copies them, since an installer
// would write through a link into the cache, and leaves alone what an installer or the image has put there.
func offerPlugins(from string) error {
	plugins, err := os.ReadDir(from)
	if err := errors.Join(err, os.MkdirAll(standardCNIBin, 0o755), os.MkdirAll(standardCNIDir, 0o755)); err != nil {
		return err
	}
	for _, plugin := range plugins {
		to := filepath.Join(standardCNIBin, plugin.Name())
		if _, err := os.Stat(to); err == nil {
			continue
		}
		program, err := os.ReadFile(filepath.Join(from, plugin.Name()))
		if err == nil {
			err = renameio.WriteFile(to, program, 0o755)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// underSystemd reports whether cgroups must be asked of systemd, which would otherwise fight over them.
func underSystemd() bool {
	_, err := os.Stat("/run/systemd/system")
	return err == nil
}

// mayLowerOOMScores is false on a machine that is itself confined, where trying would fail every pod.
func mayLowerOOMScores() bool {
	held, _ := unix.PrctlRetInt(unix.PR_CAPBSET_READ, unix.CAP_SYS_RESOURCE, 0, 0, 0)
	return held == 1
}

// await waits until containerd reports a condition.
func (r *containerRuntime) await(ctx context.Context, condition string) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	for {
		status, err := r.cri.Status(ctx, &cri.StatusRequest{})
		for _, c := range status.GetStatus().GetConditions() {
			if c.Type == condition && c.Status {
				return nil
			}
		}
		if failure := r.process.Failure(); failure != nil {
			return finding.KubeletFailing.Wrap(failure)
		}
		if !instance.Sleep(ctx, 25*time.Millisecond) {
			return errors.Join(fmt.Errorf("containerd does not report %s", condition), err)
		}
	}
}

// runContainer runs a pause container to show that the kernel, containerd and runc work together.
func (r *containerRuntime) runContainer(ctx context.Context) error {
	if err := r.await(ctx, cri.RuntimeReady); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	parent := ""
	if underSystemd() {
		parent = "/system.slice"
	}
	sandbox, err := r.cri.RunPodSandbox(ctx, &cri.RunPodSandboxRequest{Config: &cri.PodSandboxConfig{
		Metadata: &cri.PodSandboxMetadata{Name: "self-test", Namespace: "prusik", Uid: rand.Text()},
		Linux: &cri.LinuxPodSandboxConfig{CgroupParent: parent, SecurityContext: &cri.LinuxSandboxSecurityContext{
			NamespaceOptions: &cri.NamespaceOption{Network: cri.NamespaceMode_NODE},
		}},
	}})
	if err == nil {
		_, err = r.cri.RemovePodSandbox(ctx, &cri.RemovePodSandboxRequest{PodSandboxId: sandbox.PodSandboxId})
	}
	if err != nil {
		return fmt.Errorf("running a container: %w", err)
	}
	return nil
}

// prefetch unpacks the images that a cluster's first pods wait for. The kubelet pulls any that it misses.
func (r *containerRuntime) prefetch(ctx context.Context) {
	for _, name := range []string{image.Pause, image.DNS} {
		_, _ = r.images.PullImage(ctx, &cri.PullImageRequest{Image: &cri.ImageSpec{Image: name}}, grpc.WaitForReady(true))
	}
}

func (r *containerRuntime) check(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	status, err := r.cri.Status(ctx, &cri.StatusRequest{})
	if err != nil {
		return errors.New("containerd does not answer")
	}
	for _, c := range status.GetStatus().GetConditions() {
		switch {
		case c.Type != cri.NetworkReady || c.Status:
		case time.Now().Before(r.networkDue):
			return finding.Starting.Errorf("waiting for a pod to install the pod network in %s", standardCNIDir)
		default:
			return finding.PodNetworkBroken.Errorf("containerd has no pod network: %s", c.Message)
		}
	}
	if value, _ := os.ReadFile(forwarding); string(value) == "0\n" {
		return finding.PodNetworkBroken.Errorf("something has turned net.ipv4.ip_forward off")
	}
	return nil
}
