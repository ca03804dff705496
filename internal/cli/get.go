package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/prusik-k8s/prusik/internal/blob"
	"github.com/prusik-k8s/prusik/internal/cluster"
	"github.com/prusik-k8s/prusik/internal/manifest"
)

func (a *app) getCommand() *cobra.Command {
	var output *format
	with := func(show func(context.Context, *cluster.Cluster, format) error) func(context.Context, *cluster.Cluster) error {
		return func(ctx context.Context, c *cluster.Cluster) error { return show(ctx, c, *output) }
	}
	cmd := a.onAnyCluster("get", "Show objects, instances and history", with(a.getAll))
	all := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		err := all(cmd, args)
		// An argument that names no cluster may be a noun gone wrong.
		if len(args) > 0 && !strings.Contains(args[0], ".") && (errors.Is(err, blob.ErrNotFound) || a.name != "" && a.name != args[0]) {
			return fmt.Errorf("%w\nIf %q is no cluster, `%s --help` lists what else there is%s", err, args[0], cmd.CommandPath(), manifest.Suggest(args[0], nounsOf(cmd)))
		}
		return err
	}
	output = formatFlag(cmd.PersistentFlags(), asTable)
	sshKeys := a.onAnyCluster("sshpublickeys", "Show the SSH public key", with(a.getSSHKeys))
	sshKeys.Aliases = sshKeyAliases
	assets := a.onCluster("assets", "Show the files that instances download", with(a.getAssets))
	idleFlags(assets, refused, "copy the listed files to the mirror with your own tools", "copy")
	clusters := &cobra.Command{
		Use: "clusters [CLUSTER...]", Aliases: []string{"cluster"}, Short: "Show clusters, also those that kops keeps in the store",
		RunE: func(cmd *cobra.Command, args []string) error { return a.getClusters(cmd.Context(), args, *output) },
	}
	idleFlags(clusters, refused, "no completed spec is stored; the manual lists the defaults", "full")
	cmd.AddCommand(
		clusters, sshKeys, assets, a.getKeypairsCommand(output), a.getSecretsCommand(),
		a.onAnyCluster("all", "Show a cluster and its instance groups", with(a.getAll)),
		a.onAnyCluster("instances", "Show instances, and why they are out of date", with(a.getInstances)),
		a.onAnyCluster("backups", "Show etcd's backups", with(a.getBackups)),
		a.onAnyCluster("revisions", "Show revisions", with(a.getRevisions)),
		a.getRolloutsCommand(output),
		&cobra.Command{
			Use: "instancegroups [NAME...]", Aliases: []string{"instancegroup", "ig"}, Short: "Show instance groups",
			RunE: func(cmd *cobra.Command, args []string) error { return a.getGroups(cmd.Context(), args, *output) },
		},
	)
	return cmd
}

func (a *app) getAll(_ context.Context, c *cluster.Cluster, f format) error {
	if f != asTable {
		return a.printObjects(f, c.Set.All(), false)
	}
	a.say("Cluster")
	a.clusterTable([]*manifest.Cluster{c.Set.Cluster})
	a.say("\nInstance Groups")
	a.groupTable(c.Set, c.Set.Groups)
	return nil
}

func (a *app) getClusters(ctx context.Context, names []string, f format) error {
	s, err := a.store(ctx)
	if err != nil {
		return err
	}
	if len(names) == 0 && a.name != "" {
		names = []string{a.name}
	}
	byName := len(names) > 0
	if !byName {
		if names, err = cluster.Names(ctx, s); err != nil {
			return err
		}
	}
	if len(names) == 0 {
		return fmt.Errorf("no clusters found in state store %s\n%s", s.URL, otherClusters(nil))
	}
	var clusters []*manifest.Cluster
	for _, name := range names {
		c, err := a.openIn(ctx, s, name)
		if err != nil {
			return err
		}
		clusters = append(clusters, c.Set.Cluster)
	}
	if f != asTable {
		return a.printObjects(f, objectsOf(clusters), byName)
	}
	a.clusterTable(clusters)
	return nil
}

func (a *app) getGroups(ctx context.Context, names []string, f format) error {
	c, err := a.read(ctx, nil)
	if err != nil {
		return err
	}
	groups := c.Set.Groups
	if len(names) > 0 {
		groups = make([]*manifest.InstanceGroup, len(names))
	}
	for n, name := range names {
		if groups[n], err = c.Group(name); err != nil {
			return err
		}
	}
	if f != asTable {
		return a.printObjects(f, objectsOf(groups), true)
	}
	a.groupTable(c.Set, groups)
	return nil
}

func (a *app) clusterTable(clusters []*manifest.Cluster) {
	var rows [][]string
	for _, c := range clusters {
		var zones []string
		for _, subnet := range c.Spec.Subnets {
			zones = append(zones, subnet.Zone)
		}
		rows = append(rows, []string{c.Name(), c.Spec.CloudProvider, distinct(zones)})
	}
	a.table("NAME CLOUD ZONES", rows)
}

func (a *app) groupTable(set *manifest.Set, groups []*manifest.InstanceGroup) {
	var rows [][]string
	for _, g := range groups {
		var zones []string
		for _, subnet := range g.Spec.Subnets {
			zones = append(zones, set.Zone(subnet))
		}
		rows = append(rows, append(groupColumns(g), distinct(zones)))
	}
	a.table("NAME ROLE MACHINETYPE MIN MAX ZONES", rows)
}

func groupColumns(g *manifest.InstanceGroup) []string {
	return []string{g.Name(), string(g.Spec.Role), g.Spec.MachineType, strconv.Itoa(g.Spec.MinSize), strconv.Itoa(g.Spec.MaxSize)}
}

func distinct(items []string) string {
	slices.Sort(items)
	return strings.Join(slices.Compact(items), ",")
}
