package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/prusik-k8s/prusik/internal/cluster"
)

func (a *app) reconcileCommand() *cobra.Command {
	var f rollFlags
	cmd := a.onCluster("cluster", "Apply the manifest and roll, in one command", func(ctx context.Context, c *cluster.Cluster) error {
		o, err := a.rollOptions(&f)
		if err != nil {
			return err
		}
		if !f.yes {
			return a.previewReconcile(ctx, c, o)
		}
		return c.Locked(ctx, "reconcile cluster", func() error {
			founded := c.State.Founded
			if _, err := c.Update(ctx, o.Access, a.printUpdate); err != nil {
				return err
			}
			if !founded {
				return a.validate(ctx, c, validateFlags{access: o.Access, wait: firstBoot, output: asTable})
			}
			return a.roll(ctx, c, o)
		})
	})
	cmd.Long = cmd.Short + ".\n\n" + exitStatuses
	f.addPace(cmd)
	a.streamFlag(cmd)
	f.addSelection(cmd)
	a.waiveFlag(cmd)
	downgradeFlag(cmd)
	return cmd
}

const firstBoot = 10 * time.Minute

func (a *app) previewReconcile(ctx context.Context, c *cluster.Cluster, o cluster.RollOptions) error {
	u, err := c.PreviewUpdate(ctx, o.Access)
	if err != nil {
		return err
	}
	a.printUpdate(u)
	if err := a.refuse(u.Findings); err != nil {
		return err
	}
	if len(u.Changes) == 0 {
		return a.previewRoll(ctx, c, o)
	}
	goals, err := c.RollsAfter(ctx, u, o)
	if err != nil {
		return err
	}
	a.describeRolls(goals)
	a.say("Must specify --yes to apply changes")
	return nil
}
