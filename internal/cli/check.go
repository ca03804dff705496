package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/prusik-k8s/prusik/internal/cluster"
)

func (a *app) checkCommand() *cobra.Command {
	const clean = "The check has found no error."
	var version string
	var output *format
	var access cluster.Access
	cmd := fromFiles("check", "Say what an upgrade would run into. With -f it needs no cloud and no store", func(ctx context.Context, files []string) error {
		objects, decodeErr := a.decodeFiles(files)
		found, err := cluster.CheckObjects(ctx, objects, decodeErr, version)
		if err != nil {
			return err
		}
		return a.conclude(*output, found.Waive(a.waive), clean)
	})
	live := a.onAnyCluster("cluster", "Check the stored manifest, the cloud and what runs", func(ctx context.Context, c *cluster.Cluster) error {
		found, err := c.Check(ctx, access, version)
		if err != nil {
			return err
		}
		return a.conclude(*output, found, clean)
	})
	accessFlags(live, &access)
	flags := cmd.PersistentFlags()
	output = formatFlag(flags, asTable)
	flags.StringVar(&version, "kubernetes-version", "", "version to check for (default: the manifest's)")
	flags.Var(waivers{codes: &a.waive}, "waive", "do not fail for the findings with these codes")
	cmd.AddCommand(live)
	return cmd
}
