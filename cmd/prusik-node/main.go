// Command prusik-node is the agent on every instance. The same binary is etcd,
// and on the local provider also the cloud and each instance's first process.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"syscall"

	"github.com/prusik-k8s/prusik/internal/node"
	"github.com/prusik-k8s/prusik/internal/node/controlplane"
	"github.com/prusik-k8s/prusik/internal/node/etcd"
	awsguest "github.com/prusik-k8s/prusik/internal/provider/aws/guest"
	"github.com/prusik-k8s/prusik/internal/provider/local/daemon"
	localguest "github.com/prusik-k8s/prusik/internal/provider/local/guest"
	"github.com/prusik-k8s/prusik/internal/provider/local/machine"
)

func main() {
	log.SetFlags(log.Ltime | log.Lmicroseconds | log.LUTC)
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT)
	flag.Parse()
	err := run(ctx, flag.Arg(0), flag.Arg(1))
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "Error:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, command, arg string) error {
	switch {
	case command == "run" && arg == "local":
		return node.Run(ctx, localguest.New())
	case command == "run" && arg == "aws":
		cloud, err := awsguest.New(ctx)
		if err != nil {
			return err
		}
		return node.Run(ctx, cloud)
	case command == "etcd":
		return withConfig(ctx, arg, etcd.Serve)
	case command == "trial":
		return withConfig(ctx, arg, controlplane.RunTrial)
	case command == "cloud":
		return withConfig(ctx, arg, daemon.Run)
	case command == "init":
		return machine.Init()
	}
	return errors.New("prusik-node is started by prusik, not by hand")
}

func withConfig[Config any](ctx context.Context, arg string, run func(context.Context, Config) error) error {
	var config Config
	if err := json.Unmarshal([]byte(arg), &config); err != nil {
		return fmt.Errorf("reading the command line: %w", err)
	}
	return run(ctx, config)
}
