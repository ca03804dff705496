// Command demo creates a local cluster, upgrades it while it is under load, says how that went, and deletes it.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/prusik-k8s/prusik/internal/harness"
	"github.com/prusik-k8s/prusik/internal/kube"
	"github.com/prusik-k8s/prusik/internal/provider/local"
)

const (
	name     = "demo.k8s.local"
	from, to = "1.33.4", "1.34.3"
	replicas = 3
)

func main() {
	binary := flag.String("prusik", "bin/prusik", "the prusik binary")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, *binary)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

type demo struct {
	harness.Sandbox
	summary []string
}

func run(ctx context.Context, binary string) error {
	if err := local.CheckHost(); err != nil {
		return err
	}
	dir, err := os.MkdirTemp("/var/tmp", "prusik-demo")
	if err != nil {
		return err
	}
	d := &demo{Sandbox: harness.Sandbox{Binary: binary, Dir: dir, Cluster: name, Echo: os.Stdout}}
	file := filepath.Join(dir, "cluster.yaml")
	if err := os.WriteFile(file, []byte(harness.Small(name, from).Manifest()), 0o600); err != nil {
		return err
	}
	if err := d.prusik(ctx, "create", "-f", file); err != nil {
		return errors.Join(err, os.RemoveAll(dir))
	}
	err = d.createAndUpgrade(ctx)
	if cleanup := d.prusik(context.WithoutCancel(ctx), "delete", "cluster", name, "--yes"); cleanup != nil {
		return errors.Join(err, cleanup)
	}
	fmt.Println("\n" + strings.Join(d.summary, "\n"))
	return errors.Join(err, os.RemoveAll(dir))
}

func (d *demo) createAndUpgrade(ctx context.Context) error {
	began := time.Now()
	if err := d.all(ctx, "update cluster --yes --admin", "validate cluster --wait 5m"); err != nil {
		return err
	}
	d.notef("Created 7 nodes on %s, with running pods and DNS, in %.1f s", from, time.Since(began).Seconds())

	admin, err := d.Admin()
	if err != nil {
		return err
	}
	client, err := kube.New(admin)
	if err != nil {
		return err
	}
	fmt.Printf("\nDeploying a web server with %d replicas, of which its budget needs %d, and putting it and the API under load.\n", replicas, replicas-1)
	if err := harness.Deploy(ctx, client, "web", harness.Web+harness.Budget("web", replicas-1), replicas); err != nil {
		return err
	}
	user, err := harness.User(ctx, admin, "user")
	if err != nil {
		return err
	}
	load, err := harness.StartLoad(ctx, user, "demo", harness.WebURL(user))
	if err != nil {
		return err
	}
	began = time.Now()
	err = d.all(ctx, "upgrade cluster --kubernetes-version "+to+" --yes", "update cluster --yes", "rolling-update cluster --yes", "validate cluster --wait 1m")
	took, tally := time.Since(began), load.Stop()
	if err != nil {
		return err
	}
	lost, err := harness.Lost(ctx, client, tally.Acknowledged)
	d.notef("Upgraded to %s in %.1f s\n%s\n%s\nAcknowledged writes lost: %d of %d", to, took.Seconds(), tally.Writes, tally.Web, len(lost), len(tally.Acknowledged))
	return err
}

func (d *demo) all(ctx context.Context, commands ...string) error {
	for _, command := range commands {
		if err := d.prusik(ctx, strings.Fields(command)...); err != nil {
			return err
		}
	}
	return nil
}

func (d *demo) prusik(ctx context.Context, args ...string) error {
	fmt.Println("\n$ prusik", strings.Join(args, " "))
	_, err := d.Prusik(ctx, args...)
	return err
}

func (d *demo) notef(format string, args ...any) {
	d.summary = append(d.summary, fmt.Sprintf(format, args...))
}
