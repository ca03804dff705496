package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/prusik-k8s/prusik/internal/cluster"
)

type updateFlags struct {
	yes, kubeconfig bool
	target          string
	export          cluster.Export
}

func (a *app) updateCommand() *cobra.Command {
	var f updateFlags
	cmd := a.onCluster("cluster", "Apply the manifest to the cloud. No instance is replaced until a roll", func(ctx context.Context, c *cluster.Cluster) error {
		if f.target != "direct" {
			return errors.New("--target " + f.target + " is not supported: prusik must own the resources in order to undo a roll")
		}
		return a.update(ctx, c, f)
	})
	yesFlag(cmd, &f.yes)
	accessFlags(cmd, &f.export.Access)
	exportFlags(cmd, &f.export)
	cmd.Flags().BoolVar(&f.kubeconfig, "create-kube-config", true, "add the cluster to the kubeconfig")
	cmd.Flags().StringVar(&f.target, "target", "direct", "only direct is supported")
	return cmd
}

func (a *app) update(ctx context.Context, c *cluster.Cluster, f updateFlags) error {
	if !f.yes {
		return a.previewUpdate(ctx, c)
	}
	founded := c.State.Founded
	var u *cluster.Update
	err := c.Locked(ctx, "update cluster", func() (err error) {
		u, err = c.Update(ctx, f.export.Access, a.printUpdate)
		return err
	})
	if err != nil {
		return err
	}
	if f.kubeconfig {
		if err := a.exportKubeconfig(ctx, c, f.export); err != nil {
			return err
		}
	}
	switch {
	case !founded:
		a.sayf("\nThe cluster is starting. Wait for it with: prusik validate cluster %s --wait 5m", c.Name)
	case c.State.Rolling() != nil:
		a.sayf("\nA roll has not ended. %s.", c.WaysOn())
	case u.NeedsRoll:
		a.sayf("\nWhat is staged reaches instances with: prusik rolling-update cluster %s --yes", c.Name)
	}
	return nil
}

func (a *app) previewUpdate(ctx context.Context, c *cluster.Cluster) error {
	u, err := c.PlanUpdate(ctx)
	if err != nil {
		return err
	}
	if a.printUpdate(u); len(u.Changes) > 0 {
		a.say("Must specify --yes to apply changes")
	}
	return nil
}

func (a *app) printUpdate(u *cluster.Update) {
	for _, note := range u.Notes {
		a.notef("%s", note)
	}
	if len(u.Changes) == 0 {
		a.say("No changes need to be applied")
	}
	// Scripts look for kops's headings, so what is staged counts as modified.
	headings := map[cluster.Action]cluster.Action{cluster.Stage: cluster.Modify}
	for _, heading := range []cluster.Action{cluster.Create, cluster.Modify, cluster.Delete} {
		var rows [][]string
		for _, change := range u.Changes {
			details := strings.Join(change.Details, "; ")
			if change.Action == cluster.Stage {
				details = strings.TrimSpace(fmt.Sprintf("(staged for the roll) %s", details))
			}
			if change.Action == heading || headings[change.Action] == heading {
				rows = append(rows, []string{change.Kind + "/" + change.Name, details})
			}
		}
		if rows != nil {
			a.sayf("Will %s resources:", heading)
			a.indented(rows)
			a.say("")
		}
	}
}
