package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/prusik-k8s/prusik/internal/cluster"
)

func (a *app) upgradeCommand() *cobra.Command {
	var yes bool
	var version string
	cmd := a.onCluster("cluster", "Raise the manifest's Kubernetes version. The cloud does not change", func(ctx context.Context, c *cluster.Cluster) error {
		from, to, err := c.PlanUpgrade(ctx, version)
		if err != nil {
			return err
		}
		if from == to {
			fmt.Fprintln(a.errOut, "No upgrade required")
			return nil
		}
		a.table("ITEM PROPERTY OLD NEW", [][]string{{"Cluster", "KubernetesVersion", from.String(), to.String()}})
		if !yes {
			a.say("\nMust specify --yes to perform upgrade")
			return nil
		}
		if err := c.SetVersion(ctx, to); err != nil {
			return err
		}
		a.sayf("\nUpdates applied to configuration.\nApply them with: prusik reconcile cluster %s --yes", c.Name)
		return nil
	})
	yesFlag(cmd, &yes)
	cmd.Flags().StringVar(&version, "kubernetes-version", "", "version to move to (default: the next minor)")
	return cmd
}
