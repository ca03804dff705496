// Command prusik creates, upgrades and repairs Kubernetes clusters from kops's manifests.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/prusik-k8s/prusik/internal/cli"
)

func main() {
	// The first signal asks for a stop at a safe point. The second is left to end the process.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	context.AfterFunc(ctx, stop)
	os.Exit(cli.Run(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}
