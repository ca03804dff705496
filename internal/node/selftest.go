package node

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/prusik-k8s/prusik/internal/revision"
)

// selfTest shows, before an instance has any role, that its binaries accept their flags and that a container runs.
func selfTest(ctx context.Context, k *kubelet, more func(context.Context) error) error {
	tests, ctx := errgroup.WithContext(ctx)
	tests.Go(func() error { return more(ctx) })
	tests.Go(func() error { return k.runtime.runContainer(ctx) })
	tests.Go(func() error {
		ctx, cancel := context.WithTimeout(ctx, time.Minute)
		defer cancel()
		return checkFlags(ctx, k)
	})
	return tests.Wait()
}

// checkFlags asks the binaries themselves, since any table of flags and gates goes stale.
func checkFlags(ctx context.Context, k *kubelet) error {
	for _, p := range k.Node.Programs()[1:] {
		command := k.Command(p)
		command.Args = append(command.Args, "--version")
		if err := command.Run(ctx); err != nil {
			return err
		}
	}
	return checkKubelet(ctx, k)
}

// checkKubelet lets the kubelet get as far as a kubeconfig that is missing. With --version
// it would stop before it has looked at its feature gates and its configuration.
func checkKubelet(ctx context.Context, k *kubelet) error {
	dir, err := os.MkdirTemp("", "kubelet")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	config, missing := filepath.Join(dir, filepath.Base(revision.KubeletConfigFile)), filepath.Join(dir, "missing")
	if err := os.WriteFile(config, []byte(k.Node.Kubernetes.KubeletConfig), 0o600); err != nil {
		return err
	}
	command, err := k.kubeletCommand(k.Node, "config="+config, "kubeconfig="+missing, "cert-dir="+dir, "root-dir="+dir)
	if err != nil {
		return err
	}
	if err := command.Run(ctx); err == nil || !strings.Contains(err.Error(), missing) {
		return fmt.Errorf("the kubelet does not accept its settings: %w", err)
	}
	return nil
}
