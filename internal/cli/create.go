package cli

import (
	"context"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/prusik-k8s/prusik/internal/cluster"
	"github.com/prusik-k8s/prusik/internal/manifest"
	"github.com/prusik-k8s/prusik/internal/release"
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

// clusterFlags are those of create cluster.
type clusterFlags struct {
	manifest.Options
	sshKeyFile  string
	set, unset  []string
	dryRun, yes bool
	output      *format
}

func (a *app) createClusterCommand() *cobra.Command {
	var f clusterFlags
	cmd := &cobra.Command{Use: "cluster [CLUSTER]", Short: "Write a manifest from flags", Args: cobra.MaximumNArgs(1)}
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if f.Name, err = a.requiredName(args); err != nil {
			return err
		}
		return a.createCluster(cmd.Context(), f)
	}
	flags := cmd.Flags()
	flags.SetNormalizeFunc(oldSpellings)
	flags.StringVar(&f.Cloud, "cloud", "", "local or aws (default: guessed from the zones, and local without any)")
	flags.StringSliceVar(&f.Zones, "zones", nil, "zones to run in")
	flags.StringVar(&f.KubernetesVersion, "kubernetes-version", release.Default().String(), "Kubernetes version")
	flags.StringVar(&f.Networking, "networking", "kubenet", "pod network")
	flags.StringVar(&f.Authorization, "authorization", "RBAC", "RBAC or AlwaysAllow")
	flags.StringSliceVar(&f.ControlPlaneZones, "control-plane-zones", nil, "zones of the control plane")
	flags.IntVar(&f.ControlPlaneCount, "control-plane-count", 0, "number of control-plane instances (default: one for each control-plane zone)")
	flags.StringVar(&f.ControlPlaneSize, "control-plane-size", "", "machine type of the control plane")
	flags.StringVar(&f.ControlPlaneImage, "control-plane-image", "", "image of the control plane")
	flags.IntVar(&f.NodeCount, "node-count", 0, "number of workers (default: one for each zone)")
	flags.StringVar(&f.NodeSize, "node-size", "", "machine type of the workers")
	flags.StringVar(&f.NodeImage, "node-image", "", "image of the workers")
	flags.StringVar(&f.Image, "image", "", "image of all instances")
	flags.BoolVar(&f.Bastion, "bastion", false, "add a bastion group")
	flags.StringVarP(&f.Topology, "topology", "t", "", "public or private")
	flags.StringVar(&f.DNS, "dns", "", "public, private or none")
	flags.StringVar(&f.NetworkCIDR, "network-cidr", "", "address range of the network")
	flags.StringVar(&f.NetworkID, "network-id", "", "existing network to use")
	flags.StringSliceVar(&f.AdminAccess, "admin-access", nil, "ranges that may reach the API")
	flags.StringSliceVar(&f.SSHAccess, "ssh-access", nil, "ranges that may use SSH")
	flags.StringVar(&f.APILoadBalancerType, "api-loadbalancer-type", "", "public or internal")
	flags.StringVar(&f.APISSLCertificate, "api-ssl-certificate", "", "certificate for the API's load balancer")
	flags.StringVar(&f.APIPublicName, "api-public-name", "", "public name of the API")
	flags.StringToStringVar(&f.CloudLabels, "cloud-labels", nil, "tags for cloud resources, as key=value")
	flags.StringVar(&f.sshKeyFile, "ssh-public-key", "", "file with an SSH public key")
	editFlags(cmd, &f.set, &f.unset)
	flags.BoolVar(&f.dryRun, "dry-run", false, "print the manifest and store nothing")
	f.output = formatFlag(flags, asYAML)
	flags.BoolVarP(&f.yes, "yes", "y", false, "also create the cluster in its cloud, and export an admin credential")
	return cmd
}

func (a *app) createCluster(ctx context.Context, f clusterFlags) error {
	if f.sshKeyFile != "" {
		key, err := os.ReadFile(f.sshKeyFile)
		if err != nil {
			return err
		}
		f.SSHPublicKey = string(key)
	}
	objects, err := manifest.Generate(f.Options)
	if err != nil {
		return err
	}
	if objects.Clusters[0], err = objects.Clusters[0].Edit(f.set, f.unset); err != nil {
		return err
	}
	if f.dryRun {
		sets, err := manifest.Merge(nil, objects, manifest.Create, time.Now())
		if err != nil {
			return err
		}
		return a.printObjects(*f.output, sets[f.Name].All(), false)
	}
	if err := a.storeObjects(ctx, objects, nil, manifest.Create); err != nil {
		return err
	}
	if !f.yes {
		a.suggestUpdate(objects)
		return nil
	}
	c, err := a.open(ctx, []string{f.Name})
	if err != nil {
		return err
	}
	a.say("")
	return a.update(ctx, c, updateFlags{yes: true, kubeconfig: true, export: cluster.Export{Admin: adminLifetime}})
}

func (a *app) createGroupCommand() *cobra.Command {
	var role string
	var subnets []string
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
			return err
		}
		objects, err := manifest.GenerateGroup(c.Set, args[0], parsed, subnets)
		switch {
		case err != nil:
			return err
		case dryRun:
			return a.printObjects(*output, objects.All(), true)
		case !edit:
			return a.storeObjects(cmd.Context(), objects, nil, manifest.Create)
		}
		return a.inEditor(objects.Groups[0], func(edited *manifest.Objects, err error) error {
			return a.storeObjects(cmd.Context(), edited, err, manifest.Create)
		})
	}
	cmd.Flags().StringVar(&role, "role", "node", "node or control-plane")
	cmd.Flags().StringSliceVar(&subnets, "subnet", nil, "subnets to run in (default: all but utility subnets)")
	cmd.Flags().BoolVar(&edit, "edit", true, "open the new group in an editor")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "print the group and store nothing")
	return cmd
}
