// Command demo creates a local cluster, upgrades it while it is under load, says how that went, and deletes it.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/prusik-k8s/prusik/internal/harness"
)

const (
	name     = "demo.k8s.local"
	from, to = "1.33.4", "1.34.3"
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

func run(ctx context.Context, binary string) error {
	var created time.Duration
	var upgrade harness.Upgrade
	box := harness.Sandbox{Binary: binary, Cluster: name, Echo: os.Stdout}
	err := box.Throwaway(ctx, harness.Small(name, from).Manifest(), func(box harness.Sandbox) (err error) {
		if created, err = box.Boot(ctx); err != nil {
			return err
		}
		fmt.Println("\nDeploying a web server with a disruption budget, and putting it and the API under load.")
		upgrade, err = box.Upgrade(ctx, to)
		return err
	})
	if err != nil {
		return err
	}
	fmt.Printf("\nCreated 7 nodes on %s, with running pods and DNS, in %.1f s\n", from, created.Seconds())
	fmt.Printf("Upgraded to %s in %.1f s\n%s\n%s\n", to, upgrade.Took.Seconds(), upgrade.Writes, upgrade.Web)
	fmt.Printf("Acknowledged writes lost: %d of %d\n", len(upgrade.Lost), len(upgrade.Acknowledged))
	return nil
}
