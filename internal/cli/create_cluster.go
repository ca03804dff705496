package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/prusik-k8s/prusik/internal/asset"
	"github.com/prusik-k8s/prusik/internal/channel"
	"github.com/prusik-k8s/prusik/internal/cluster"
	"github.com/prusik-k8s/prusik/internal/manifest"
	"github.com/prusik-k8s/prusik/internal/release"
)

// clusterFlags are those of create cluster.
type clusterFlags struct {
	manifest.Options
	sshKeyFile, out string
	set, unset      []string
	dryRun, yes     bool
	output          *format
}

// oneChoiceFlags are kops's flags of which prusik supports a single value.
var oneChoiceFlags = []struct{ name, only, reason string }{
	{"target", "direct", "prusik must own the resources in order to undo a roll"},
	{"instance-manager", "cloudgroups", "instances run in the cloud's own groups"},
	{"container-runtime", "containerd", "containerd runs the containers"},
	{"api-loadbalancer-class", "network", "prusik makes Network load balancers"},
	{"ipv6", "false", "clusters have only IPv4 so far"},
}

func (a *app) createClusterCommand() *cobra.Command {
	var f clusterFlags
	cmd := &cobra.Command{Use: "cluster [CLUSTER]", Short: "Write a manifest from flags", Args: cobra.MaximumNArgs(1)}
	flags := cmd.Flags()
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		for _, choice := range oneChoiceFlags {
			if value := flags.Lookup(choice.name).Value.String(); !strings.EqualFold(value, choice.only) {
				return fmt.Errorf("--%s %s is not supported: %s", choice.name, value, choice.reason)
			}
		}
		if f.Name, err = a.requiredName(args); errors.Is(err, errNoName) {
			return errors.New("--name is required, or the name as an argument, as in `prusik create cluster dev.k8s.local`")
		} else if err != nil {
			return err
		}
		return a.createCluster(cmd.Context(), f)
	}
	flags.StringVar(&f.Cloud, "cloud", "", "local or aws (default: guessed from the zones, and local without any)")
	flags.StringSliceVar(&f.Zones, "zones", nil, "zones to run in")
	flags.StringVar(&f.KubernetesVersion, "kubernetes-version", "", "Kubernetes version (default: that of --channel, or else "+release.Default().String()+")")
	flags.StringVar(&f.Channel, "channel", "", "name, URL or file of the channel to take the version and images from")
	flags.StringSliceVar(&f.FeatureGates, "kubernetes-feature-gates", nil, "gates to turn on in every component, or with a leading - off")
	flags.StringVar(&f.Authorization, "authorization", "RBAC", "RBAC or AlwaysAllow")
	flags.StringVar(&f.DiscoveryStore, "discovery-store", "", "where to publish the service accounts' issuer")
	flags.StringToStringVar(&f.CloudLabels, "cloud-labels", nil, "tags for cloud resources, as key=value")
	flags.StringVar(&f.sshKeyFile, "ssh-public-key", "", "file with an SSH public key")
	flags.StringSliceVar(&f.EtcdClusters, "etcd-clusters", []string{"main", "events"}, "names of the etcd clusters")
	flags.StringVar(&f.EtcdStorageType, "etcd-storage-type", "", "type of etcd's volumes")
	optionalBool(flags, &f.EncryptEtcdStorage, "encrypt-etcd-storage", "encrypt etcd's volumes, as is always done on aws")
	f.groupFlags(flags)
	f.networkFlags(flags)
	editFlags(cmd, &f.set, &f.unset)
	flags.BoolVar(&f.dryRun, "dry-run", false, "print the manifest and store nothing")
	f.output = formatFlag(flags, asYAML)
	flags.BoolVarP(&f.yes, "yes", "y", false, "also create the cluster in its cloud, and export an admin credential")
	flags.StringVar(&f.out, "out", "", "has no effect")
	for _, choice := range oneChoiceFlags {
		flags.String(choice.name, choice.only, "only "+choice.only+" is supported")
	}
	flags.Lookup("ipv6").NoOptDefVal = "true"
	flags.SetNormalizeFunc(a.renamed(newSpelling))
	return cmd
}

func (f *clusterFlags) groupFlags(flags *pflag.FlagSet) {
	flags.StringSliceVar(&f.ControlPlaneZones, "control-plane-zones", nil, "zones of the control plane")
	flags.IntVar(&f.ControlPlaneCount, "control-plane-count", 0, "number of control-plane instances (default: one for each of --control-plane-zones, or else one)")
	flags.IntVar(&f.NodeCount, "node-count", 0, "number of workers (default: one for each zone)")
	machineFlags(flags, &f.ControlPlane, "control-plane-", "the control plane")
	machineFlags(flags, &f.Nodes, "node-", "the workers")
	flags.StringVar(&f.Image, "image", "", "image of all instances")
	flags.BoolVar(&f.Bastion, "bastion", false, "add a bastion group")
	flags.StringVar(&f.BastionImage, "bastion-image", "", "image of the bastions")
	optionalBool(flags, &f.AssociatePublicIP, "associate-public-ip", "give instances in public subnets a public address (default true)")
}

func machineFlags(flags *pflag.FlagSet, m *manifest.MachineOptions, prefix, whom string) {
	flags.StringSliceVar(&m.Sizes, prefix+"size", nil, "machine types of "+whom)
	flags.StringVar(&m.Image, prefix+"image", "", "image of "+whom)
	flags.IntVar(&m.VolumeSize, prefix+"volume-size", 0, "GiB in the root volumes of "+whom)
	flags.StringVar(&m.VolumeType, prefix+"volume-type", "", "type of the root volumes of "+whom)
	flags.StringSliceVar(&m.SecurityGroups, prefix+"security-groups", nil, "further security groups of "+whom)
	flags.StringVar(&m.Tenancy, prefix+"tenancy", "", "tenancy of "+whom+": default, dedicated or host")
}

func (f *clusterFlags) networkFlags(flags *pflag.FlagSet) {
	flags.StringVar(&f.Networking, "networking", "kubenet", "pod network")
	flags.StringVarP(&f.Topology, "topology", "t", "", "public or private")
	flags.StringVar(&f.DNS, "dns", "", "public, private or none (default: none, or public with --dns-zone)")
	flags.StringVar(&f.DNSZone, "dns-zone", "", "name or ID of the hosted zone")
	flags.StringSliceVar(&f.NetworkCIDRs, "network-cidr", nil, "address ranges of the network")
	flags.StringVar(&f.NetworkID, "network-id", "", "existing network to use")
	flags.StringSliceVar(&f.SubnetIDs, "subnets", nil, "existing subnets to use, in the order of --zones")
	flags.StringSliceVar(&f.UtilitySubnetIDs, "utility-subnets", nil, "existing utility subnets to use, in the order of --zones")
	flags.BoolVar(&f.DisableSubnetTags, "disable-subnet-tags", false, "do not tag subnets for load balancers")
	flags.StringSliceVar(&f.AdminAccess, "admin-access", nil, "ranges that may reach the API")
	flags.StringSliceVar(&f.SSHAccess, "ssh-access", nil, "ranges that may use SSH")
	flags.StringVar(&f.APILoadBalancerType, "api-loadbalancer-type", "", "public or internal")
	flags.StringVar(&f.APISSLCertificate, "api-ssl-certificate", "", "certificate for the API's load balancer")
	flags.StringVar(&f.APIPublicName, "api-public-name", "", "public name of the API")
}

// optionalBool adds a flag whose value stays nil unless it is given.
func optionalBool(flags *pflag.FlagSet, value **bool, name, usage string) {
	flags.BoolFunc(name, usage, func(text string) error {
		truth, err := strconv.ParseBool(text)
		*value = &truth
		return err
	})
}

func (a *app) createCluster(ctx context.Context, f clusterFlags) error {
	objects, err := a.generate(ctx, f)
	if err != nil {
		return err
	}
	sets, err := manifest.Merge(nil, objects, manifest.Create, time.Now())
	if err != nil {
		return err
	}
	if f.out != "" {
		a.notef("--out has no effect: prusik writes no Terraform")
	}
	if len(f.SubnetIDs) > 1 {
		a.notef("subnets are taken to be in the order of the zones, %s; update cluster checks that", strings.Join(f.GivenZones(), ", "))
	}
	if f.dryRun {
		a.noteRefusals(sets[f.Name], objects)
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
	if err := a.update(ctx, c, updateFlags{yes: true, kubeconfig: true, export: cluster.Export{Admin: adminLifetime}}); err != nil {
		return fmt.Errorf("%w\nThe manifest is stored. When the cause is gone, go on with `prusik update cluster %s --yes --admin`", err, c.Name)
	}
	return nil
}

func (a *app) generate(ctx context.Context, f clusterFlags) (*manifest.Objects, error) {
	if f.sshKeyFile != "" {
		key, err := a.readFile(f.sshKeyFile)
		if err != nil {
			return nil, fmt.Errorf("--ssh-public-key: %w", err)
		}
		f.SSHPublicKey = string(key)
	}
	recommended, err := a.channelOf(ctx, &f.Options)
	if err != nil {
		return nil, err
	}
	if f.KubernetesVersion == "" {
		v, ok := recommended.Default()
		if !ok {
			v = release.Default()
		}
		f.KubernetesVersion = v.String()
	}
	objects, err := manifest.Generate(f.Options)
	if err != nil {
		return nil, err
	}
	edited, err := objects.Clusters[0].Edit(f.set, f.unset)
	if err != nil {
		return nil, err
	}
	objects.Clusters[0] = edited
	v, err := release.Parse(edited.Spec.KubernetesVersion)
	exact := err == nil
	if err = cmp.Or(err, v.Supported()); err != nil {
		a.notef("update cluster will refuse spec.kubernetesVersion: %v", err)
	}
	for i, g := range objects.Groups {
		if image := recommended.ImageFor(edited, g, v); exact && g.Spec.Image == "" && image != "" {
			if objects.Groups[i], err = g.Edit([]string{"spec.image=" + image}, nil); err != nil {
				return nil, err
			}
		}
	}
	return objects, nil
}

// channelOf reads the channel that the options name. With none at hand, it returns one that recommends nothing.
func (a *app) channelOf(ctx context.Context, o *manifest.Options) (*channel.Channel, error) {
	if o.Channel == "" {
		return &channel.Channel{}, nil
	}
	cache, err := asset.DefaultCache()
	if err != nil {
		return nil, err
	}
	if o.Channel, err = channel.Absolute(fromHome(o.Channel)); err != nil {
		return nil, err
	}
	recommended, err := channel.Load(ctx, cache, o.Channel, a.warn)
	if errors.Is(err, channel.ErrUnavailable) {
		a.notef("%v. prusik's own defaults are used.", err)
		return &channel.Channel{}, nil
	}
	return recommended, err
}
