package vm

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
	"testing/fstest"

	"github.com/prusik-k8s/prusik/internal/asset"
	"github.com/prusik-k8s/prusik/internal/asset/image"
)

const version = "1.34.3"

// host returns a guest with prusik, kubectl and the assets of one version.
func host(t *testing.T) Tester {
	t.Setenv("PRUSIK_OFFLINE", "1")
	dir, cache := must(os.MkdirTemp("/var/tmp", "prusik-vm")), must(asset.DefaultCache())
	t.Cleanup(func() { check(os.RemoveAll(dir)) })
	overlay := filepath.Join(dir, "overlay")
	add := func(from, to string) { check(os.CopyFS(filepath.Join(overlay, to), os.DirFS(from))) }
	add(filepath.Join(cache.Dir, "index"), "root/.cache/prusik/index")
	for _, name := range []string{
		asset.KubeAPIServer, asset.KubeControllerManager, asset.KubeScheduler, asset.Kubelet, asset.KubeProxy,
		asset.Containerd, asset.Runc, asset.CNIPlugins, asset.CoreDNS,
	} {
		a := must(cache.Resolve(t.Context(), name, version, runtime.GOARCH))
		add(cache.Path(a), (&asset.Cache{Dir: "root/.cache/prusik"}).Path(a))
	}
	add(cache.Path(must(cache.Resolve(t.Context(), asset.Kubectl, version, runtime.GOARCH))), "usr/local/bin")
	check(run(t.Context(), "cp", "../../bin/prusik", "../../bin/prusik-node", "../../bin/prusik-probe", filepath.Join(overlay, "usr/local/bin")))
	check(os.CopyFS(overlay, fstest.MapFS{"etc/cloud/cloud-init.disabled": {}}))
	check(Install(t.Context(), dir, overlay))

	command := Command(dir, "")
	qemu := exec.CommandContext(t.Context(), command[0], command[1:]...)
	qemu.Stdout, qemu.Stderr = t.Output(), t.Output()
	check(qemu.Start())
	t.Cleanup(func() { _ = qemu.Wait() })
	return Tester{T: t, Shell: must(Attach(t.Context(), dir)), Evidence: `cd /var/lib/prusik/* && tail -n 25 daemon.log logs/*/console.log logs/*/kubelet.log | cut -c 1-400`}
}

func TestVMRunsALocalCluster(t *testing.T) {
	h := host(t)
	const (
		prusik   = "PRUSIK_OFFLINE=1 KOPS_CLUSTER_NAME=vm.k8s.local prusik "
		validate = prusik + "validate cluster --wait 10m"
		fromPod  = "kubectl exec deployment/web -- /prusik-probe get http://web"
	)
	h.Want("stat -f -c %T /sys/fs/cgroup; cat /proc/1/comm", "cgroup2fs", "systemd")
	h.Want(prusik + "create cluster vm.k8s.local --node-count 1 --yes --kubernetes-version " + version)
	h.Want(validate, "is ready")
	h.Want("kubectl create deployment web --image " + image.Probe + "; kubectl set resources deployment web --limits memory=64Mi")
	h.Want("kubectl expose deployment web --port 80 --target-port 8080; kubectl rollout status deployment/web --timeout 5m")
	h.Want(fromPod, "web-")
	h.Want("find /sys/fs/cgroup -path '*prusik-*kubepods*' -name memory.max | xargs cat", "67108864")

	// The host wakes from a sleep that has outlasted every certificate but the authorities'.
	h.Want("date --set '+100 days'; " + prusik + "export kubeconfig --admin")
	h.Want("for try in $(seq 100); do " + fromPod + " && exit; sleep 3; done; false")
	h.Want(validate, "is ready")

	h.Restart()
	h.Want(prusik+"update cluster --yes --admin", "starting it on its volumes") // the clock is back, so the credential is not valid yet
	h.Want(validate, "is ready")
	h.Want("kubectl get deployment web", "web")

	h.Restart()
	h.Want(prusik+"delete cluster vm.k8s.local --yes", "Deleted cluster")
	h.Want(`test -z "$(ls /var/lib/prusik; find /sys/fs/cgroup /run -name 'prusik*')"`)
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
