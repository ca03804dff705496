package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/prusik-k8s/prusik/internal/cluster"
)

func (a *app) exportCommand() *cobra.Command {
	var export cluster.Export
	cmd := a.onCluster("kubeconfig", "Add a cluster to the kubeconfig and make it current", func(ctx context.Context, c *cluster.Cluster) error {
		return a.exportKubeconfig(ctx, c, export)
	})
	cmd.Aliases = []string{"kubecfg"}
	exportFlags(cmd, &export)
	cmd.Flags().StringVar(&export.Server, "api-server", "", "URL of the API, in place of the cluster's endpoint")
	cmd.Flags().StringVar(&export.Kubeconfig, "kubeconfig", "", "file to write (default $KUBECONFIG, or ~/.kube/config)")
	return cmd
}

func (a *app) exportKubeconfig(ctx context.Context, c *cluster.Cluster, export cluster.Export) error {
	hasUser, err := c.ExportKubeconfig(ctx, export)
	if err != nil {
		return err
	}
	a.sayf("prusik has set your kubectl context to %s", c.Name)
	if !hasUser {
		a.notef("the context has no credential; add one with `prusik export kubeconfig %s --admin`", c.Name)
	}
	return nil
}
