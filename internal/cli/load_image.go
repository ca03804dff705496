package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/prusik-k8s/prusik/internal/cluster"
)

func (a *app) loadImageCommand() *cobra.Command {
	cmd := a.onNamed("load-image FILE...", "Give a local cluster the images in `docker save` archives", func(ctx context.Context, c *cluster.Cluster, files []string) error {
		for _, file := range files {
			names, err := c.LoadImages(ctx, fromHome(file))
			for _, name := range names {
				a.sayf("Loaded %s", name)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	cmd.Args = cobra.MinimumNArgs(1)
	return cmd
}
