package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/prusik-k8s/prusik/internal/manifest"
)

func (a *app) createCommand() *cobra.Command {
	cmd := fromFiles("create", "Add objects to the state store", func(ctx context.Context, files []string) error {
		objects, err := a.decodeFiles(files)
		if err := a.storeObjects(ctx, objects, err, manifest.Create); err != nil {
			return err
		}
		a.suggestUpdate(objects)
		return nil
	})
	cmd.AddCommand(a.createClusterCommand(), a.createGroupCommand())
	return cmd
}

func (a *app) createGroupCommand() *cobra.Command {
	var role string
	var subnets, zones []string
	var edit, dryRun bool
	cmd := &cobra.Command{Use: "instancegroup NAME", Aliases: groupAliases, Short: "Add an instance group", Args: cobra.ExactArgs(1)}
	output := formatFlag(cmd.Flags(), asYAML)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c, err := a.open(cmd.Context(), nil)
		if err != nil {
			return err
		}
		parsed, err := manifest.ParseRole(role)
		if err != nil {
			return fmt.Errorf("--role: %w", err)
		}
		objects, err := manifest.GenerateGroup(c.Set, args[0], parsed, subnets, zones)
		switch {
		case err != nil:
			return err
		case c.Set.Group(args[0]) != nil: // said before the user spends time in an editor
			return fmt.Errorf("instance group %q already exists; use edit to change it", args[0])
		case dryRun:
			return a.printObjects(*output, objects.All(), true)
		case !edit:
			return a.storeObjects(cmd.Context(), objects, nil, manifest.Create)
		}
		return a.inEditor(objects.Groups[0], func(edited *manifest.Objects, err error) error {
			return a.storeObjects(cmd.Context(), edited, err, manifest.Create)
		})
	}
	cmd.Flags().StringVar(&role, "role", "node", "node, control-plane or bastion")
	cmd.Flags().StringSliceVar(&zones, "zone", nil, "use only the subnets in these zones")
	cmd.Flags().StringSliceVar(&subnets, "subnet", nil, "subnets to run in (default: all but utility subnets)")
	cmd.Flags().BoolVar(&edit, "edit", true, "open the new group in an editor")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "print the group and store nothing")
	return cmd
}
