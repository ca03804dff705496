package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/prusik-k8s/prusik/internal/cluster"
	"github.com/prusik-k8s/prusik/internal/rollout"
)

func (a *app) rollbackCommand() *cobra.Command {
	var f rollFlags
	cmd := a.onCluster("cluster", "Take back the open roll, else what is staged, else the last roll", func(ctx context.Context, c *cluster.Cluster) error {
		o, err := a.rollOptions(&f)
		if err != nil {
			return err
		}
		return lockedIf(ctx, f.yes, c, "rollback cluster", func() error {
			plan, err := c.PlanRollback(ctx)
			switch {
			case err != nil:
				return err
			case plan.Lines == nil:
				a.say("No rollback required.")
				return nil
			}
			if a.out.Hang("", strings.Join(plan.Lines, "\n")); !f.yes {
				a.say("\nMust specify --yes to roll back.")
				return nil
			}
			result, err := c.Rollback(ctx, plan, o)
			if err != nil {
				return err
			}
			return a.report(c, result, rollout.RolledBack)
		})
	})
	f.addPace(cmd)
	a.streamFlag(cmd)
	return cmd
}
