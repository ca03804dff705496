package cli

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/prusik-k8s/prusik/internal/cluster"
	"github.com/prusik-k8s/prusik/internal/finding"
	"github.com/prusik-k8s/prusik/internal/store"
)

func (a *app) importCommand() *cobra.Command {
	var yes bool
	var from string
	var backups uint
	var o cluster.ImportOptions
	cmd := &cobra.Command{Use: "cluster [CLUSTER]", Short: "Copy a kops cluster's manifests, keys, secrets and backups. kops's files are only read", Args: cobra.MaximumNArgs(1)}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		name, err := a.requiredName(args)
		if err != nil {
			return err
		}
		ours, err := a.store(ctx)
		theirs := ours
		if err == nil && from != "" {
			theirs, err = store.Open(ctx, from)
		}
		if err != nil {
			return err
		}
		o.Backups = int(backups)
		plan, err := cluster.PlanImport(ctx, theirs, ours, name, o)
		if err != nil {
			return err
		}
		for _, note := range plan.Notes {
			a.notef("%s", note)
		}
		if plan.Lines == nil {
			a.say("There is nothing new to import.")
			return nil
		}
		if a.say("Will import:\n  " + strings.Join(plan.Lines, "\n  ")); !yes {
			a.say("\nMust specify --yes to import.")
			return nil
		}
		if err := plan.Apply(ctx); err != nil {
			return err
		}
		a.sayf("\nImported. Build it with `prusik update cluster %s --yes`, and give it its data with `prusik restore cluster %[1]s --backup ID --yes`.", cmp.Or(o.As, name))
		return nil
	}
	yesFlag(cmd, &yes)
	editFlags(cmd, &o.Set, &o.Unset)
	cmd.Flags().StringVar(&from, "from", "", "kops's state store, if it is not prusik's")
	cmd.Flags().StringVar(&o.As, "as", "", "new name, under which the copy can stand beside the original")
	cmd.Flags().UintVar(&backups, "backups", 3, "how many of the newest backups to copy; run it again for later ones")
	return cmd
}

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
