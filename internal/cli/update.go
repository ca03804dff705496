package cli

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/prusik-k8s/prusik/internal/cluster"
	"github.com/prusik-k8s/prusik/internal/plan"
)

type updateFlags struct {
	yes, kubeconfig bool
	target          string
	export          cluster.Export
}

func (a *app) updateCommand() *cobra.Command {
	var f updateFlags
	var output *format
	cmd := a.onCluster("cluster", "Apply the manifest to the cloud. No instance is replaced until a roll", func(ctx context.Context, c *cluster.Cluster) error {
		if f.target != "direct" {
			return errors.New("--target " + f.target + " is not supported: prusik must own the resources in order to undo a roll")
		}
		if *output == asTable {
			return a.update(ctx, c, f)
		}
		if f.yes {
			return errors.New("-o is for the preview: leave out --yes")
		}
		u, err := c.PreviewUpdate(ctx, f.export.Access)
		if err != nil {
			return err
		}
		return errors.Join(printData(a, *output, u), cluster.Refusal(u.Findings))
	})
	output = formatFlag(cmd.Flags(), asTable)
	yesFlag(cmd, &f.yes)
	a.waiveFlag(cmd)
	accessFlags(cmd, &f.export.Access)
	exportFlags(cmd, &f.export)
	cmd.Flags().BoolVar(&f.kubeconfig, "create-kube-config", true, "add the cluster to the kubeconfig")
	cmd.Flags().StringVar(&f.target, "target", "direct", "only direct is supported")
	cmd.Flags().SetNormalizeFunc(oldSpellings)
	idleFlags(cmd, refused, "an update is planned and applied whole", "phase= lifecycle-overrides=")
	idleFlags(cmd, refused, "use `prusik create sshpublickey`", "ssh-public-key=")
	idleFlags(cmd, noEffect, "an update replaces no instance; choose groups for the roll", "instance-group= instance-group-roles=")
	idleFlags(cmd, noEffect, "what old instances need is removed when the roll has finished", "prune")
	idleFlags(cmd, noEffect, "a roll keeps kubelets within skew", "ignore-kubelet-version-skew")
	idleFlags(cmd, noEffect, "nothing is generated", "out=")
	downgradeFlag(cmd)
	return cmd
}

func downgradeFlag(cmd *cobra.Command) {
	idleFlags(cmd, noEffect, "any prusik that reads the store's format may apply it", "allow-kops-downgrade")
}

func (a *app) update(ctx context.Context, c *cluster.Cluster, f updateFlags) error {
	if !f.yes {
		return a.previewUpdate(ctx, c, f.export.Access)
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
		a.sayf("\nThe cluster is starting. Wait for it with: prusik validate cluster %s --wait 10m", c.Name)
	case c.State.Rolling() != nil:
		a.sayf("\nA roll has not ended. %s.", c.WaysOn())
	case u.NeedsRoll:
		a.sayf("\nWhat is staged reaches instances with: prusik rolling-update cluster %s --yes", c.Name)
	}
	return nil
}

func (a *app) previewUpdate(ctx context.Context, c *cluster.Cluster, access cluster.Access) error {
	u, err := c.PreviewUpdate(ctx, access)
	if err != nil {
		return err
	}
	a.printUpdate(u)
	if err = a.refuse(u.Findings); err == nil && len(u.Changes) > 0 {
		a.say("Must specify --yes to apply changes")
	}
	return err
}

func (a *app) printUpdate(u *cluster.Update) {
	for _, note := range u.Notes {
		a.notef("%s", note)
	}
	if len(u.Changes) == 0 {
		a.say("No changes need to be applied")
	}
	// Scripts look for kops's headings, so what is staged or replaced counts as modified, and is marked.
	marks := map[plan.Action]string{plan.Stage: "(staged for the roll) ", plan.Replace: "(replaced) "}
	for _, heading := range []plan.Action{plan.Create, plan.Modify, plan.Delete} {
		var rows [][]string
		for _, change := range u.Changes {
			if mark := marks[change.Action]; change.Action == heading || mark != "" && heading == plan.Modify {
				rows = append(rows, []string{change.Kind + " " + change.Name, mark + strings.Join(change.Details, "; ")})
			}
		}
		if rows != nil {
			a.sayf("Will %s resources:", heading)
			a.indented(rows)
			a.say("")
		}
	}
}
