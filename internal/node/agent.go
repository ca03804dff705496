// Package node is the agent on every instance. It boots the instance from its revision,
// tests it if it is staged, joins it to the cluster and supervises what runs there.
package node

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/prusik-k8s/prusik/internal/control"
	"github.com/prusik-k8s/prusik/internal/finding"
	"github.com/prusik-k8s/prusik/internal/node/controlplane"
	"github.com/prusik-k8s/prusik/internal/node/hooks"
	"github.com/prusik-k8s/prusik/internal/node/instance"
	"github.com/prusik-k8s/prusik/internal/node/process"
	"github.com/prusik-k8s/prusik/internal/revision"
)

// Run is the agent. It returns when ctx ends, or with an error that starting again may cure.
func Run(ctx context.Context, cloud instance.Cloud) error {
	log.SetOutput(io.MultiWriter(os.Stderr, process.Log("agent")))
	i, err := instance.Open(ctx, cloud)
	if err != nil {
		return err
	}
	log.Printf("instance %s of group %s, revision %s, Kubernetes %s", i.ID, i.Group, i.Revision, i.Node.Kubernetes.Version)
	if err := prepare(ctx, i, instance.Assets, func(ctx context.Context) error { return fetchAssets(ctx, i, i.Node) }); err != nil {
		return err
	}
	if err := instance.WriteFiles(map[string][]byte{
		revision.CAFile: []byte(i.Node.Cluster.Trust.CA), revision.CredentialProviderFile: []byte(revision.CredentialProviderConfig),
	}); err != nil {
		return err
	}
	if err := prepare(ctx, i, instance.Manifest, func(ctx context.Context) error { return customise(ctx, i.Node.Custom) }); err != nil {
		return err
	}
	runtime, err := startRuntime(ctx, i)
	if err != nil {
		return fmt.Errorf("starting the container runtime: %w", err)
	}
	ctr := filepath.Join(i.Cache.Path(i.Node.Runtime.Containerd), "ctr")
	if err := prepare(ctx, i, instance.Hooks, func(ctx context.Context) error { return hooks.Start(ctx, i.Node.Custom.Hooks, ctr) }); err != nil {
		return err
	}
	k := &kubelet{Instance: i, runtime: runtime}
	if i.ControlPlane {
		return runControlPlane(ctx, k)
	}
	return runWorker(ctx, k)
}

// prepare retries a step of the boot for as long as it takes, but does not keep a roll waiting for long.
func prepare(ctx context.Context, i *instance.Instance, part instance.Part, step func(context.Context) error) error {
	began := time.Now()
	return i.Until(ctx, part, func(ctx context.Context) error {
		err := step(ctx)
		if err != nil && i.Staged() && time.Since(began) > i.Patience {
			i.Fail(ctx, part, err)
		}
		return err
	})
}

func runWorker(ctx context.Context, k *kubelet) error {
	if k.Staged() {
		if !passes(ctx, k, func(context.Context) error { return nil }) {
			return nil
		}
		// Until its turn, a staged worker learns nothing from the old control plane that could help it later.
		for k.Staged() && !slices.Contains(k.Orders().Joining, k.ID) {
			if !instance.Sleep(ctx, k.Poll) {
				return nil
			}
		}
	} else {
		go k.runtime.prefetch(ctx) // in a new cluster there is nothing else to do until the API is up
	}
	if err := findAPI(ctx, k.Instance); err != nil {
		return err
	}
	return k.run(ctx, k.Node.Cluster.APIName, func(context.Context) (revision.Node, error) { return k.Node, nil })
}

func runControlPlane(ctx context.Context, k *kubelet) error {
	cp, err := controlplane.Open(ctx, k.Instance)
	if err != nil {
		return err
	}
	publishAPI(ctx, cp)
	if k.Staged() && cp.Duty() == nil && !passes(ctx, k, cp.Try) {
		return nil
	}
	go cp.Run(ctx)
	for !cp.Serving() {
		if !instance.Sleep(ctx, k.Poll) {
			return nil
		}
	}
	go watchClusterDNS(ctx, k.Instance)
	return k.run(ctx, "127.0.0.1", func(ctx context.Context) (revision.Node, error) { return heldBack(ctx, cp) })
}

// heldBack returns the revision whose kubelet a control-plane instance may run now.
// A kubelet cannot emulate, so until the commit it is that of the old revision.
func heldBack(ctx context.Context, cp *controlplane.ControlPlane) (revision.Node, error) {
	if cp.Node.Kubernetes.Version.Minor <= cp.Orders().KubeletCeiling {
		return cp.Node, nil
	}
	if duty := cp.Duty(); duty != nil && duty.KubeletFrom != "" {
		old, err := cp.Store.Node(duty.KubeletFrom).Read(ctx)
		if err == nil && old.Kubernetes.Version.Minor <= cp.Orders().KubeletCeiling {
			return old, fetchAssets(ctx, cp.Instance, old)
		}
	}
	return revision.Node{}, finding.Starting.Errorf("waiting for the commit, since this kubelet would be ahead of the control plane")
}

// passes runs the self-test. An instance that fails it stays up, so that its evidence can be read.
func passes(ctx context.Context, k *kubelet, more func(context.Context) error) bool {
	if err := selfTest(ctx, k, more); err != nil {
		k.Fail(ctx, instance.SelfTest, err)
		<-ctx.Done()
		return false
	}
	log.Print("the self-test has passed")
	k.Report(func(r *control.Report) { r.Tested = true })
	return true
}
