package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/prusik-k8s/prusik/internal/blob"
	"github.com/prusik-k8s/prusik/internal/cluster"
	"github.com/prusik-k8s/prusik/internal/manifest"
	"github.com/prusik-k8s/prusik/internal/progress"
	"github.com/prusik-k8s/prusik/internal/store"
)

// onCluster makes a command that takes the cluster's name as its one optional argument.
func (a *app) onCluster(use, short string, run func(context.Context, *cluster.Cluster) error) *cobra.Command {
	return a.onAnyCluster(use, short, func(ctx context.Context, c *cluster.Cluster) error {
		if err := c.Ours(); err != nil {
			return err
		}
		return run(ctx, c)
	})
}

// onAnyCluster is onCluster for a command that only reads, and so also takes a cluster of kops's.
func (a *app) onAnyCluster(use, short string, run func(context.Context, *cluster.Cluster) error) *cobra.Command {
	cmd := &cobra.Command{Use: use + " [CLUSTER]", Short: short, Args: cobra.MaximumNArgs(1), RunE: func(cmd *cobra.Command, args []string) error {
		c, err := a.read(cmd.Context(), args)
		if err != nil {
			return err
		}
		return run(cmd.Context(), c)
	}}
	cmd.ValidArgsFunction = a.completeCluster
	return cmd
}

// onNamed makes a command that only reads, and whose arguments name things of the cluster.
func (a *app) onNamed(use, short string, run func(context.Context, *cluster.Cluster, []string) error) *cobra.Command {
	return &cobra.Command{Use: use, Short: short, RunE: func(cmd *cobra.Command, names []string) error {
		c, err := a.read(cmd.Context(), nil)
		if err != nil {
			return err
		}
		return run(cmd.Context(), c, names)
	}}
}

func (a *app) completeCluster(cmd *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
	var names []string
	if s, err := a.store(cmd.Context()); err == nil && len(args) == 0 {
		names, _ = cluster.Names(cmd.Context(), s) // a shell has no place for the error
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

func (a *app) store(ctx context.Context) (*store.Store, error) {
	url := cmp.Or(a.state, os.Getenv("PRUSIK_STATE_STORE"), os.Getenv("KOPS_STATE_STORE"))
	if url == "" {
		url = a.configuredStore()
	}
	if url == "" {
		dir := os.Getenv("XDG_STATE_HOME")
		if dir == "" {
			home, err := os.UserHomeDir()
			if err != nil {
				return nil, fmt.Errorf("set --state or PRUSIK_STATE_STORE: %w", err)
			}
			dir = filepath.Join(home, ".local", "state")
		}
		url = "file://" + dir
	}
	return store.Open(ctx, url)
}

// givenName returns the cluster that the command line names, which may be none.
func (a *app) givenName(args []string) (string, error) {
	if len(args) == 0 {
		return a.name, nil
	}
	if a.name != "" && a.name != args[0] {
		return "", fmt.Errorf("the argument names cluster %s, but --name or KOPS_CLUSTER_NAME names %s: drop one of them", args[0], a.name)
	}
	return args[0], nil
}

// requiredName is for the commands that must never guess.
func (a *app) requiredName(args []string) (string, error) {
	name, err := a.givenName(args)
	if err == nil && name == "" {
		return "", errNoName
	}
	return name, err
}

var errNoName = errors.New("--name is required: give it, or set KOPS_CLUSTER_NAME. `prusik get clusters` lists those that exist")

// open is read for a command that may write.
func (a *app) open(ctx context.Context, args []string) (*cluster.Cluster, error) {
	c, err := a.read(ctx, args)
	if err != nil {
		return nil, err
	}
	return c, c.Ours()
}

// read opens the cluster that the command line names, or else the one that kubectl points at. It may be kops's.
func (a *app) read(ctx context.Context, args []string) (*cluster.Cluster, error) {
	name, err := a.givenName(args)
	if err != nil {
		return nil, err
	}
	if name == "" {
		if name = cluster.CurrentContext(); name == "" {
			return nil, errNoName
		}
		fmt.Fprintf(a.errOut, "Using cluster from kubectl context: %s\n\n", name)
	}
	s, err := a.store(ctx)
	if err != nil {
		return nil, err
	}
	return a.openIn(ctx, s, name)
}

func (a *app) openIn(ctx context.Context, s *store.Store, name string) (*cluster.Cluster, error) {
	c, err := cluster.Open(ctx, s, name, cluster.Operator{
		Say: func(line string) { a.out.Hang("", line) }, Warn: a.warn, Show: a.show, Waive: a.waive, Version: ownVersion(),
		Tell: a.tell, Watch: func(status progress.Status) { a.watch(ctx, status) },
	})
	if errors.Is(err, blob.ErrNotFound) {
		names, _ := cluster.Names(ctx, s) // they only serve the advice
		return nil, fmt.Errorf("%w%s\n%s", err, manifest.Suggest(name, names), otherClusters(names))
	}
	return c, err
}

// otherClusters tells where to turn when a store lacks the cluster that was meant.
func otherClusters(names []string) string {
	const elsewhere = "--state or PRUSIK_STATE_STORE names another store."
	if len(names) == 0 {
		return "`prusik create cluster NAME` makes one; " + elsewhere
	}
	return "`prusik get clusters` lists those that it has; " + elsewhere
}

// lockedIf spares a preview the lease.
func lockedIf(ctx context.Context, yes bool, c *cluster.Cluster, operation string, run func() error) error {
	if !yes {
		return run()
	}
	return c.Locked(ctx, operation, run)
}
