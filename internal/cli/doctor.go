package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/prusik-k8s/prusik/internal/cluster"
)

func (a *app) doctorCommand() *cobra.Command {
	var output *format
	var access cluster.Access
	cmd := a.onCluster("cluster", "Find the causes of what is wrong now. It works with the API down", func(ctx context.Context, c *cluster.Cluster) error {
		found, err := c.Doctor(ctx, access)
		if err != nil {
			return err
		}
		return a.conclude(*output, found, "The doctor has found no error in cluster "+c.Name+".")
	})
	output = formatFlag(cmd.Flags(), asTable)
	accessFlags(cmd, &access)
	return cmd
}
