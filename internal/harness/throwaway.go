package harness

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/prusik-k8s/prusik/internal/kube"
	"github.com/prusik-k8s/prusik/internal/provider/local"
)

// Throwaway stores a manifest in a new folder and hands the sandbox to use. It then deletes the cluster and the folder.
func (s Sandbox) Throwaway(ctx context.Context, manifest string, use func(Sandbox) error) (err error) {
	if err := local.CheckHost(); err != nil {
		return err
	}
	if s.Dir, err = os.MkdirTemp("/var/tmp", "prusik-throwaway"); err != nil {
		return err
	}
	if err = os.WriteFile(s.ManifestFile(), []byte(manifest), 0o600); err == nil {
		_, err = s.Time(ctx, "create -f "+s.ManifestFile())
	}
	if err == nil {
		err = use(s)
		if _, cleanup := s.Time(context.WithoutCancel(ctx), "delete cluster --yes "+s.Cluster); cleanup != nil {
			return errors.Join(err, cleanup)
		}
	}
	return errors.Join(err, os.RemoveAll(s.Dir))
}

// ManifestFile is where Throwaway keeps the manifest.
func (s Sandbox) ManifestFile() string { return filepath.Join(s.Dir, "cluster.yaml") }

// Time runs commands in turn, each split at spaces, and returns how long they took together.
func (s Sandbox) Time(ctx context.Context, commands ...string) (time.Duration, error) {
	began := time.Now()
	for _, command := range commands {
		if s.Echo != nil {
			fmt.Fprintln(s.Echo, "\n$ prusik", command)
		}
		if _, err := s.Prusik(ctx, strings.Fields(command)...); err != nil {
			return 0, err
		}
	}
	return time.Since(began), nil
}

// Boot creates the stored cluster, and returns how long it took until every node was ready and the DNS pods answered.
func (s Sandbox) Boot(ctx context.Context) (time.Duration, error) {
	return s.Time(ctx, "update cluster --yes --admin", "validate cluster --wait 5m")
}

// Upgrade is how an upgrade under load went.
type Upgrade struct {
	Took time.Duration
	Tally
	// Lost names the acknowledged writes that the cluster does not have.
	Lost []string
}

// Upgrade deploys Web with a budget that needs two of its three replicas, and upgrades the cluster while it is under Load.
func (s Sandbox) Upgrade(ctx context.Context, version string) (u Upgrade, err error) {
	admin, err := s.Admin()
	if err != nil {
		return u, err
	}
	client, err := kube.New(admin)
	if err != nil {
		return u, err
	}
	if err := Deploy(ctx, client, "web", Web+Budget("web", 2), 3); err != nil {
		return u, err
	}
	user, err := User(ctx, admin, "user")
	if err != nil {
		return u, err
	}
	load, err := StartLoad(ctx, user, "load", WebURL(user))
	if err != nil {
		return u, err
	}
	u.Took, err = s.Time(ctx, "upgrade cluster --yes --kubernetes-version "+version, "update cluster --yes", "rolling-update cluster --yes", "validate cluster --wait 1m")
	if u.Tally = load.Stop(); err == nil {
		u.Lost, err = Lost(ctx, client, u.Acknowledged)
	}
	return u, err
}
