package cli

import (
	"cmp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/prusik-k8s/prusik/internal/cluster"
	"github.com/prusik-k8s/prusik/internal/store"
)

func (a *app) importCommand() *cobra.Command {
	var yes bool
	var from string
	var backups uint16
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
	cmd.Flags().Uint16Var(&backups, "backups", 3, "how many of the newest backups to copy; run it again for later ones")
	return cmd
}
