package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/prusik-k8s/prusik/internal/cluster"
)

func (a *app) upgradeCommand() *cobra.Command {
	var yes bool
	var version, channel string
	cmd := a.onCluster("cluster", "Raise the manifest's Kubernetes version and stock images. The cloud does not change", func(ctx context.Context, c *cluster.Cluster) error {
		upgrade, err := c.PlanUpgrade(ctx, version, fromHome(channel))
		if err != nil {
			return err
		}
		if len(upgrade.Changes) == 0 {
			a.warn("No upgrade required")
			return nil
		}
		var rows [][]string
		for _, change := range upgrade.Changes {
			rows = append(rows, []string{change.Item, change.Property, change.Old, change.New})
		}
		a.table("ITEM PROPERTY OLD NEW", rows)
		if !yes {
			a.say("\nMust specify --yes to perform upgrade")
			return nil
		}
		if err := c.Upgrade(ctx, upgrade); err != nil {
			return err
		}
		a.sayf("\nUpdates applied to configuration.\nApply them with: prusik reconcile cluster %s --yes", c.Name)
		return nil
	})
	yesFlag(cmd, &yes)
	cmd.Flags().StringVar(&version, "kubernetes-version", "", "version to move to (default: the channel's patch of the next minor)")
	cmd.Flags().StringVar(&channel, "channel", "", "name, URL or file of the channel to follow from now on (default: the manifest's)")
	return cmd
}
