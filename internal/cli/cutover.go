package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/prusik-k8s/prusik/internal/cluster"
	"github.com/prusik-k8s/prusik/internal/finding"
)

func (a *app) cutoverCommand() *cobra.Command {
	var yes bool
	var access cluster.Access
	cmd := a.onCluster("cluster", "Start the workloads and cloud controllers of a cluster that was restored from kops", func(ctx context.Context, c *cluster.Cluster) error {
		return lockedIf(ctx, yes, c, "cutover cluster", func() error {
			foreign, err := c.PlanCutover(ctx, access)
			if err != nil {
				return err
			}
			a.sayf("Forget the original's %d nodes (%s), and start every workload here.", len(foreign), finding.Several(foreign))
			if a.say("Their volumes and names will be claimed by this cluster, so stop them in the original first."); !yes {
				a.say("\nMust specify --yes to cut over.")
				return nil
			}
			if err := c.Cutover(ctx, access, foreign); err != nil {
				return err
			}
			a.sayf("\nThe workloads are starting. Wait for them with: prusik validate cluster %s --wait 10m", c.Name)
			return nil
		})
	})
	yesFlag(cmd, &yes)
	accessFlags(cmd, &access)
	return cmd
}
