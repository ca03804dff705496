package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/prusik-k8s/prusik/internal/manifest"
)

func (a *app) replaceCommand() *cobra.Command {
	var force bool
	cmd := fromFiles("replace", "Replace objects in the state store", func(ctx context.Context, files []string) error {
		mode := manifest.Replace
		if force {
			mode = manifest.ForceReplace
		}
		objects, err := a.decodeFiles(files)
		return a.storeObjects(ctx, objects, err, mode)
	})
	cmd.Flags().BoolVar(&force, "force", false, "create what is missing, and overwrite later edits")
	return cmd
}
