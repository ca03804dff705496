package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/prusik-k8s/prusik/internal/cluster"
	"github.com/prusik-k8s/prusik/internal/manifest"
	"github.com/prusik-k8s/prusik/internal/plan"
	"github.com/prusik-k8s/prusik/internal/rollout"
)

func (a *app) deleteCommand() *cobra.Command {
	var yes bool
	cmd := fromFiles("delete", "Delete a cluster, a group or an instance", func(ctx context.Context, files []string) error {
		objects, err := a.decodeFiles(files)
		if err != nil {
			return err
		}
		return a.deleteObjects(ctx, objects, yes)
	})
	yesFlag(cmd, &yes)
	cmd.AddCommand(a.deleteClusterCommand(), a.deleteGroupCommand(), a.deleteInstanceCommand(), a.deleteSecretCommand(), a.deleteSSHKeyCommand())
	return cmd
}

// deleteObjects deletes the clusters in a file, and those of its groups and keys whose cluster stays.
func (a *app) deleteObjects(ctx context.Context, objects *manifest.Objects, yes bool) error {
	if err := objects.CheckOwners(); err != nil {
		return fmt.Errorf("nothing was deleted:\n%w", err)
	}
	for _, name := range objects.ClusterNames() {
		c, err := a.open(ctx, []string{name})
		if err != nil {
			return err
		}
		if slices.ContainsFunc(objects.Clusters, func(m *manifest.Cluster) bool { return m.Name() == name }) {
			if err := a.deleteCluster(ctx, c, yes, false); err != nil {
				return err
			}
			continue
		}
		for _, g := range objects.Groups {
			if g.Metadata.Labels[manifest.ClusterLabel] != name {
				continue
			}
			if err := a.deleteGroup(ctx, c, g.Name(), yes, cluster.Access{}); err != nil {
				return err
			}
		}
		if slices.ContainsFunc(objects.Credentials, func(key *manifest.SSHCredential) bool { return key.Metadata.Labels[manifest.ClusterLabel] == name }) {
			if !yes {
				a.say("Must specify --yes to delete sshpublickey")
			} else if err := a.deleteSSHKey(ctx, c); err != nil {
				return err
			}
		}
	}
	return nil
}

func (a *app) deleteClusterCommand() *cobra.Command {
	var yes, unregister bool
	cmd := a.onCluster("cluster", "Delete a cluster, its volumes and its backups", func(ctx context.Context, c *cluster.Cluster) error {
		return a.deleteCluster(ctx, c, yes, unregister)
	})
	cmd.PreRunE = func(_ *cobra.Command, args []string) error {
		_, err := a.requiredName(args)
		return err
	}
	yesFlag(cmd, &yes)
	cmd.Flags().BoolVar(&unregister, "unregister", false, "only remove the cluster from the state store, and leave it running")
	idleFlags(cmd, noEffect, "each resource is deleted as soon as it can be", "wait= interval= count=")
	idleFlags(cmd, noEffect, "the region is that of the manifest's zones", "region=")
	idleFlags(cmd, refused, "prusik deletes only what its store says that it made", "external")
	return cmd
}

func (a *app) deleteCluster(ctx context.Context, c *cluster.Cluster, yes, unregister bool) error {
	if yes {
		if err := c.Delete(ctx, unregister, a.printRemoval); err != nil {
			return err
		}
		a.sayf("Deleted cluster: %q", c.Name)
		return nil
	}
	if !unregister {
		removal, err := c.PlanDelete(ctx)
		if err != nil {
			return err
		}
		a.printRemoval(removal)
	}
	a.say("Must specify --yes to delete cluster")
	return nil
}

func (a *app) printRemoval(removal *plan.Plan) {
	for _, note := range removal.Notes() {
		a.notef("%s", note)
	}
	var rows [][]string
	for _, change := range removal.Changes() {
		rows = append(rows, []string{change.Kind, change.Name, strings.Join(change.Details, " ")})
	}
	if rows != nil {
		a.table("TYPE NAME ID", rows)
		a.say("")
	}
}

func (a *app) deleteGroupCommand() *cobra.Command {
	var yes bool
	var access cluster.Access
	cmd := &cobra.Command{Use: "instancegroup NAME", Aliases: groupAliases, Short: "Drain and delete an instance group", Args: cobra.ExactArgs(1)}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c, err := a.open(cmd.Context(), nil)
		if err != nil {
			return err
		}
		return a.deleteGroup(cmd.Context(), c, args[0], yes, access)
	}
	yesFlag(cmd, &yes)
	accessFlags(cmd, &access)
	return cmd
}

func (a *app) deleteGroup(ctx context.Context, c *cluster.Cluster, name string, yes bool, access cluster.Access) error {
	if err := c.CheckDeleteGroup(ctx, name); err != nil {
		return err
	}
	if !yes {
		a.sayf("InstanceGroup %q found for deletion\n\nMust specify --yes to delete instancegroup", name)
		return nil
	}
	if err := c.DeleteGroup(ctx, name, access); err != nil {
		return err
	}
	a.sayf("Deleted InstanceGroup: %q", name)
	return nil
}

func (a *app) deleteInstanceCommand() *cobra.Command {
	var f rollFlags
	cmd := &cobra.Command{Use: "instance ID", Short: "Replace one instance: prove a new one, drain, terminate", Args: cobra.ExactArgs(1)}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		c, err := a.open(ctx, nil)
		if err != nil {
			return err
		}
		o, err := a.rollOptions(&f)
		if err != nil {
			return err
		}
		o.Instance = args[0]
		return lockedIf(ctx, f.yes, c, "delete instance", func() error {
			roll, err := c.PlanRoll(ctx, o)
			if err != nil {
				return err
			}
			if a.sayf("Instance %s found for deletion", o.Instance); !f.yes {
				a.describeRolls(roll.Goals)
				a.say("\nMust specify --yes to delete instance")
				return nil
			}
			a.announce(roll.Goals)
			result, err := c.Roll(ctx, roll, o)
			if err != nil {
				return fmt.Errorf("replacing %s: %w", o.Instance, err)
			}
			return a.report(c, result, rollout.Finished)
		})
	}
	f.addPace(cmd)
	a.streamFlag(cmd)
	a.waiveFlag(cmd)
	idleFlags(cmd, noEffect, "the group's rollingUpdate decides", "surge")
	return cmd
}
