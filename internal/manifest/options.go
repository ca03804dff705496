package manifest

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Options holds the flags of create cluster. Only Name is required. Words such as "private" may be in any letter case.
type Options struct {
	Name string
	// Cloud is aws or local. If empty, it is aws for zones named like AWS's, and local for none or local-*.
	Cloud             string
	Zones             []string // on local, local-a by default
	KubernetesVersion string   // left out of the manifest if empty
	Channel           string   // on aws, stable by default
	Networking        string   // kubenet by default
	Authorization     string   // RBAC (default) or AlwaysAllow
	FeatureGates      []string // NAME or +NAME turns a gate on in every component, and -NAME off
	DiscoveryStore    string

	ControlPlaneZones   []string // Zones by default
	ControlPlaneCount   int      // by default one for each of ControlPlaneZones if those are given, else one
	NodeCount           int      // in all; by default one for each zone
	ControlPlane, Nodes MachineOptions
	Image               string // for groups that have none of their own
	Bastion             bool
	BastionImage        string
	AssociatePublicIP   *bool

	Topology     string // public (default on aws) or private (default on local)
	DNS          string // public, private or none; by default none, public with DNSZone, or gossip for a name in k8s.local
	DNSZone      string
	NetworkCIDRs []string // the network's own range, then further ones
	NetworkID    string
	// SubnetIDs and UtilitySubnetIDs name existing subnets: one for each zone, in the order in which those were given.
	SubnetIDs, UtilitySubnetIDs []string
	DisableSubnetTags           bool
	AdminAccess                 []string // on aws, everywhere by default
	SSHAccess                   []string // AdminAccess by default

	APILoadBalancerType string // public or internal
	APISSLCertificate   string
	APIPublicName       string
	CloudLabels         map[string]string
	SSHPublicKey        string // the key itself, not its file

	EtcdClusters       []string // main and events by default
	EtcdStorageType    string
	EncryptEtcdStorage *bool // on aws, true by default
}

// MachineOptions describes the instances of one role.
type MachineOptions struct {
	Sizes          []string // several make a mixed instances policy
	Image          string
	VolumeSize     int
	VolumeType     string
	SecurityGroups []string
	Tenancy        string
}

var isAWSZone = matcher(`^[a-z]{2,4}(-[a-z]+)+-\d+(-[a-z0-9-]+)?[a-z]$`)

// complete checks the options and fills in their defaults.
func (o *Options) complete() error {
	if o.Name == "" {
		return errors.New("--name is required")
	}
	if err := checkName(o.Name); err != nil {
		return fmt.Errorf("--name: %w", err)
	}
	if err := o.completeCloud(); err != nil {
		return err
	}
	o.completeNetwork()
	if err := errors.Join(o.completeMachines(), o.spellWords(), o.checkFeatureGates()); err != nil {
		return err
	}
	if o.Bastion && o.Topology != SubnetPrivate {
		return errors.New("--bastion needs --topology private")
	}
	return o.checkSharedSubnets()
}

func (o *Options) checkFeatureGates() error {
	for _, gate := range o.FeatureGates {
		if !isFeatureGate(gate) {
			return fmt.Errorf("--kubernetes-feature-gates: %q is not NAME, +NAME or -NAME", gate)
		}
	}
	return nil
}

var isFeatureGate = matcher(`^\s*[-+]?\w+\s*$`)

func (o *Options) checkSharedSubnets() error {
	zones, private := o.GivenZones(), o.Topology == SubnetPrivate
	switch {
	case len(o.SubnetIDs)+len(o.UtilitySubnetIDs) == 0:
		return nil
	case o.Cloud != CloudAWS:
		return errors.New("--subnets and --utility-subnets are for aws")
	case o.NetworkID == "":
		return errors.New("--subnets needs --network-id: prusik does not ask AWS which VPC they are in")
	case len(o.SubnetIDs) != len(zones):
		return fmt.Errorf("--subnets needs one ID for each of the zones %s, in that order", strings.Join(zones, ", "))
	case !private && len(o.UtilitySubnetIDs) > 0:
		return errors.New("--utility-subnets needs --topology private")
	case private && len(o.UtilitySubnetIDs) != len(zones):
		return fmt.Errorf("--utility-subnets needs one ID for each of the zones %s, in that order", strings.Join(zones, ", "))
	}
	return nil
}

// GivenZones lists the zones in the order in which the options first name them.
func (o *Options) GivenZones() []string {
	return distinct(slices.Concat(o.Zones, o.ControlPlaneZones))
}

func (o *Options) allZones() []string {
	return slices.Sorted(slices.Values(o.GivenZones()))
}

func (o *Options) completeCloud() error {
	zones := o.allZones()
	for _, zone := range zones {
		if err := checkName(zone); err != nil {
			return fmt.Errorf("--zones: %w", err)
		}
	}
	switch {
	case o.Cloud != "":
	case len(zones) == 0 || strings.HasPrefix(zones[0], CloudLocal):
		o.Cloud = CloudLocal
	case isAWSZone(zones[0]):
		o.Cloud = CloudAWS
	default:
		return fmt.Errorf("cannot tell the cloud from the zone %q; give --cloud aws or --cloud local", zones[0])
	}
	if err := spell("--cloud", &o.Cloud, CloudAWS, CloudLocal); err != nil {
		return err
	}
	switch {
	case len(o.Zones) > 0:
	case len(zones) > 0:
		o.Zones = o.GivenZones()
	case o.Cloud == CloudLocal:
		o.Zones = []string{"local-a"}
	default:
		return errors.New("--zones is required on aws")
	}
	return nil
}

func (o *Options) completeMachines() error {
	if o.ControlPlaneCount < 0 || o.NodeCount < 0 {
		return errors.New("--control-plane-count and --node-count cannot be negative")
	}
	o.ControlPlaneCount = cmp.Or(o.ControlPlaneCount, len(o.ControlPlaneZones), 1)
	o.ControlPlaneZones = distinct(orElse(o.ControlPlaneZones, o.Zones))
	o.Zones = distinct(o.Zones)
	o.NodeCount = cmp.Or(o.NodeCount, len(o.Zones))
	if o.ControlPlaneCount%2 == 0 {
		return fmt.Errorf("etcd needs an odd number of control-plane instances, not %d; set --control-plane-count", o.ControlPlaneCount)
	}
	return nil
}

func (o *Options) completeNetwork() {
	if o.Cloud == CloudLocal {
		o.Topology = cmp.Or(o.Topology, SubnetPrivate)
	} else {
		o.Topology = cmp.Or(o.Topology, SubnetPublic)
		o.AdminAccess = orElse(o.AdminAccess, []string{"0.0.0.0/0", "::/0"})
	}
	o.SSHAccess = orElse(o.SSHAccess, o.AdminAccess)
	if o.NetworkID == "" {
		o.NetworkCIDRs = orElse(o.NetworkCIDRs, []string{defaultNetworkCIDR})
	}
	if o.DNSZone != "" || strings.HasSuffix(o.Name, gossipSuffix) {
		o.DNS = cmp.Or(o.DNS, DNSPublic)
	}
	o.DNS = cmp.Or(o.DNS, DNSNone)
}

func (o *Options) spellWords() error {
	o.Networking = cmp.Or(o.Networking, defaultNetworking)
	o.Authorization = cmp.Or(o.Authorization, "rbac")
	tenancies := schema()["GroupSpec"].at("tenancy").words
	return errors.Join(
		spell("--networking", &o.Networking, append(schema()["Networking"].fieldNames(), sortedKeys(networkVariants)...)...),
		spell("--authorization", &o.Authorization, schema()["Authorization"].fieldNames()...),
		spell("--topology", &o.Topology, SubnetPublic, SubnetPrivate),
		spell("--dns", &o.DNS, DNSPublic, DNSPrivate, DNSNone),
		spell("--api-loadbalancer-type", &o.APILoadBalancerType, "Public", "Internal"),
		spell("--control-plane-tenancy", &o.ControlPlane.Tenancy, tenancies...),
		spell("--node-tenancy", &o.Nodes.Tenancy, tenancies...),
	)
}

// spell gives a flag's value, if it has one, the spelling that manifests use.
func spell(flag string, value *string, words ...string) error {
	if *value == "" {
		return nil
	}
	word, err := parseWord(*value, words)
	if err != nil {
		return fmt.Errorf("%s: %w", flag, err)
	}
	*value = word
	return nil
}

func orElse(list, fallback []string) []string {
	if len(list) == 0 {
		return fallback
	}
	return list
}

// distinct drops repeats and keeps the order.
func distinct(list []string) []string {
	var out []string
	for _, s := range list {
		if !slices.Contains(out, s) {
			out = append(out, s)
		}
	}
	return out
}
