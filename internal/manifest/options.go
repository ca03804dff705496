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
	Networking        string   // kubenet by default
	Authorization     string   // RBAC (default) or AlwaysAllow

	ControlPlaneZones []string // Zones by default
	ControlPlaneCount int      // by default one for each of ControlPlaneZones if those are given, else one
	ControlPlaneSize  string
	ControlPlaneImage string
	NodeZones         []string // Zones by default
	NodeCount         int      // in all; by default one for each zone
	NodeSize          string
	NodeImage         string
	Image             string // for groups that have none of their own
	Bastion           bool

	Topology    string // public (default on aws) or private (default on local)
	DNS         string // public, private or none; by default none, or gossip for a name in k8s.local
	NetworkCIDR string
	NetworkID   string
	AdminAccess []string // on aws, everywhere by default
	SSHAccess   []string // AdminAccess by default

	APILoadBalancerType string // public or internal
	APISSLCertificate   string
	APIPublicName       string
	CloudLabels         map[string]string
	SSHPublicKey        string // the key itself, not its file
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
	if err := errors.Join(o.completeMachines(), o.spellWords()); err != nil {
		return err
	}
	if o.Bastion && o.Topology != SubnetPrivate {
		return errors.New("--bastion needs --topology private")
	}
	return nil
}

func (o *Options) allZones() []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(o.Zones, o.ControlPlaneZones, o.NodeZones))))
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
		o.Zones = zones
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
	o.NodeZones = distinct(orElse(o.NodeZones, o.Zones))
	o.NodeCount = cmp.Or(o.NodeCount, len(o.NodeZones))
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
		o.NetworkCIDR = cmp.Or(o.NetworkCIDR, defaultNetworkCIDR)
	}
	if strings.HasSuffix(o.Name, gossipSuffix) {
		o.DNS = cmp.Or(o.DNS, DNSPublic)
	}
	o.DNS = cmp.Or(o.DNS, DNSNone)
}

func (o *Options) spellWords() error {
	o.Networking = cmp.Or(o.Networking, defaultNetworking)
	o.Authorization = cmp.Or(o.Authorization, "rbac")
	return errors.Join(
		spell("--networking", &o.Networking, schema()["Networking"].fieldNames()...),
		spell("--authorization", &o.Authorization, schema()["Authorization"].fieldNames()...),
		spell("--topology", &o.Topology, SubnetPublic, SubnetPrivate),
		spell("--dns", &o.DNS, DNSPublic, DNSPrivate, DNSNone),
		spell("--api-loadbalancer-type", &o.APILoadBalancerType, "Public", "Internal"),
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
