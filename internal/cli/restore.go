package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/prusik-k8s/prusik/internal/cluster"
)

func (a *app) restoreCommand() *cobra.Command {
	var yes bool
	var backup string
	var access cluster.Access
	cmd := a.onCluster("cluster", "Restore etcd from a backup. Later writes are lost", func(ctx context.Context, c *cluster.Cluster) error {
		return lockedIf(ctx, yes, c, "restore cluster", func() error {
			plan, err := c.PlanRestore(ctx, backup)
			if err != nil {
				return err
			}
			if a.out.Hang("", strings.Join(plan.Lines, "\n")); !yes {
				a.say("\nMust specify --yes to restore.")
				return nil
			}
			if err := c.Restore(ctx, plan, access); err != nil {
				return err
			}
			a.sayf("Restored backup %s. Wait for the nodes with: prusik validate cluster %s --wait 5m", backup, c.Name)
			return nil
		})
	})
	yesFlag(cmd, &yes)
	a.streamFlag(cmd)
	accessFlags(cmd, &access)
	cmd.Flags().StringVar(&backup, "backup", "", "backup to restore, as \"get backups\" lists them")
	_ = cmd.MarkFlagRequired("backup")
	return cmd
}
