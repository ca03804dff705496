package manifest

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Generate writes the manifests for create cluster. Subnets get their ranges from [Merge].
func Generate(o Options) (*Objects, error) {
	if err := o.complete(); err != nil {
		return nil, err
	}
	controlPlane := o.controlPlane()
	roots := []block{o.object(KindCluster, o.Name, o.clusterSpec(controlPlane))}
	for _, g := range append(controlPlane, o.otherGroups()...) {
		g.publicIP = o.AssociatePublicIP
		roots = append(roots, o.object(KindInstanceGroup, g.name, g.spec()))
	}
	if key := strings.TrimSpace(o.SSHPublicKey); key != "" {
		roots = append(roots, o.object(KindSSHCredential, "admin", block{"publicKey": key}))
	}

	objects := &Objects{}
	var errs Errors
	for _, root := range roots {
		object, more := fromBlock(root)
		objects.Add(object)
		errs = append(errs, more...)
	}
	if errs = append(errs, newSet(objects.All()).check()...); len(errs) > 0 {
		return nil, errs.err()
	}
	return objects, nil
}

// GenerateGroup writes the manifest of one more group. With no subnets given, it uses all that suit its role, in the
// zones if those are given.
func GenerateGroup(set *Set, name string, role Role, subnets, zones []string) (*Objects, error) {
	g := groupPlan{name: name, role: role, size: 1, subnets: subnets}
	if role == RoleNode {
		g.size = 2
	}
	var covered []string
	for _, subnet := range set.Cluster.Spec.Subnets {
		inZone := zones == nil || slices.Contains(zones, subnet.Zone)
		if subnets == nil && inZone && (subnet.Type == SubnetUtility) == (role == RoleBastion) {
			g.subnets = append(g.subnets, subnet.Name)
		}
		if slices.Contains(g.subnets, subnet.Name) {
			if !inZone {
				return nil, fmt.Errorf("subnet %s is in %s, which --zone leaves out", subnet.Name, subnet.Zone)
			}
			covered = append(covered, subnet.Zone)
		}
	}
	for _, zone := range zones {
		if !slices.Contains(covered, zone) {
			return nil, fmt.Errorf("--zone: there is no subnet for this group in %s", zone)
		}
	}
	if len(g.subnets) == 0 {
		return nil, errors.New("no subnet suits the role; name one with --subnet")
	}
	o := Options{Name: set.Cluster.Name()}
	object, errs := fromBlock(o.object(KindInstanceGroup, name, g.spec()))
	objects := &Objects{}
	objects.Add(object)
	return objects, errs.err()
}

func (o *Options) object(kind, name string, spec block) block {
	metadata := block{"name": name}
	if kind != KindCluster {
		metadata["labels"] = block{ClusterLabel: o.Name}
	}
	return block{"apiVersion": apiVersion, "kind": kind, "metadata": metadata, "spec": spec}
}

func (o *Options) clusterSpec(controlPlane []groupPlan) block {
	spec := block{
		"api":                 o.api(),
		"authorization":       block{o.Authorization: block{}},
		"channel":             o.Channel,
		"cloudProvider":       o.Cloud,
		"dnsZone":             o.DNSZone,
		"etcdClusters":        o.etcdClusters(controlPlane),
		"kubelet":             block{"anonymousAuth": false},
		"kubernetesApiAccess": anys(o.AdminAccess),
		"kubernetesVersion":   o.KubernetesVersion,
		"masterPublicName":    o.APIPublicName,
		"networkID":           o.NetworkID,
		"nonMasqueradeCIDR":   defaultNonMasqueradeCIDR,
		"sshAccess":           anys(o.SSHAccess),
		"subnets":             o.subnets(),
		"topology":            block{"dns": block{"type": o.DNS}},
	}
	doc := document{root: spec}
	if len(o.NetworkCIDRs) > 0 {
		spec["networkCIDR"], spec["additionalNetworkCIDRs"] = o.NetworkCIDRs[0], anys(o.NetworkCIDRs[1:])
	}
	if o.DisableSubnetTags {
		spec["DisableSubnetTags"] = true
	}
	for key, value := range o.CloudLabels {
		doc.put(value, "cloudLabels", strings.TrimSpace(key))
	}
	if o.Cloud == CloudAWS {
		spec["channel"] = cmp.Or(o.Channel, "stable")
		spec["iam"] = block{"allowContainerRegistry": true, "legacy": false}
		if o.Bastion && o.publishesNames() {
			doc.put("bastion."+o.Name, "topology", "bastion", "bastionPublicName")
		}
	}
	o.putPodNetwork(doc)
	o.putFeatureGates(doc)
	o.putDiscovery(doc)
	return withoutEmpty(spec)
}

// networkVariants holds the words of --networking that are no field's name.
var networkVariants = map[string]block{
	"amazon-vpc-routed-eni": {"amazonvpc": block{}},
	"cilium-eni":            {"cilium": block{"enableNodePort": true, "ipam": "eni"}},
	"cilium-etcd":           {"cilium": block{"enableNodePort": true, "etcdManaged": true}},
	"flannel-udp":           {"flannel": block{"backend": "udp"}},
	"flannel-vxlan":         {"flannel": block{"backend": "vxlan"}},
	"gcp":                   {"gce": block{}},
	"kopeio-vxlan":          {"kopeio": block{}},
	"kube-router":           {"kuberouter": block{}},
}

func (o *Options) putPodNetwork(spec document) {
	network, isVariant := networkVariants[o.Networking]
	switch {
	case isVariant:
	case o.Networking == "cilium":
		network = block{"cilium": block{"enableNodePort": true}}
	case o.Networking == "flannel": // with no backend, it would mean the slow udp
		network = networkVariants["flannel-vxlan"]
	default:
		network = block{o.Networking: block{}}
	}
	spec.put(network, "networking")
	if network["cilium"] != nil || network["kuberouter"] != nil { // they take over kube-proxy's work
		spec.put(false, "kubeProxy", "enabled")
	}
}

func (o *Options) putFeatureGates(spec document) {
	for _, gate := range o.FeatureGates {
		name, off := strings.CutPrefix(strings.TrimSpace(gate), "-")
		for _, component := range []string{"kubeAPIServer", "kubeControllerManager", "kubeProxy", "kubeScheduler", "kubelet"} {
			spec.put(strconv.FormatBool(!off), component, "featureGates", strings.TrimPrefix(name, "+"))
		}
	}
}

func (o *Options) putDiscovery(spec document) {
	if o.DiscoveryStore == "" {
		return
	}
	spec.put(strings.TrimSuffix(o.DiscoveryStore, "/")+"/"+o.Name, "serviceAccountIssuerDiscovery", "discoveryStore")
	if o.Cloud == CloudAWS {
		spec.put(true, "serviceAccountIssuerDiscovery", "enableAWSOIDCProvider")
		spec.put(true, "iam", "useServiceAccountExternalPermissions")
	}
}

func (o *Options) publishesNames() bool {
	return o.DNS != DNSNone && !strings.HasSuffix(o.Name, gossipSuffix)
}

// api uses DNS alone only where a public name can point at public instances and no option asks for more.
func (o *Options) api() block {
	if o.publishesNames() && o.Topology == SubnetPublic && o.APILoadBalancerType == "" && o.APISSLCertificate == "" {
		return block{"dns": block{}}
	}
	return block{"loadBalancer": withoutEmpty(block{
		"class":          "Network",
		"type":           cmp.Or(o.APILoadBalancerType, "Public"),
		"sslCertificate": o.APISSLCertificate,
	})}
}

func (o *Options) subnets() []any {
	var subnets, utility []any
	subnet := func(name, subnetType, zone string, ids []string) block {
		values := block{"name": name, "type": subnetType, "zone": zone}
		if len(ids) > 0 {
			values["id"] = ids[slices.Index(o.GivenZones(), zone)]
		}
		return values
	}
	for _, zone := range o.allZones() {
		subnets = append(subnets, subnet(zone, o.Topology, zone, o.SubnetIDs))
		// Load balancers and NAT gateways need public subnets on AWS, and bastions do anywhere.
		if o.Topology == SubnetPrivate && (o.Cloud == CloudAWS || o.Bastion) {
			utility = append(utility, subnet(utilityPrefix+zone, SubnetUtility, zone, o.UtilitySubnetIDs))
		}
	}
	return append(subnets, utility...)
}

const utilityPrefix = "utility-"

func (o *Options) etcdClusters(controlPlane []groupPlan) []any {
	names := orElse(o.EtcdClusters, []string{"main", "events"})
	if o.Networking == "cilium-etcd" {
		names = append(slices.Clone(names), "cilium")
	}
	var members, clusters []any
	for _, g := range controlPlane {
		member := withoutEmpty(block{"instanceGroup": g.name, "name": g.member, "volumeType": o.EtcdStorageType})
		if o.EncryptEtcdStorage != nil {
			member["encryptedVolume"] = *o.EncryptEtcdStorage
		} else if o.Cloud == CloudAWS {
			member["encryptedVolume"] = true
		}
		members = append(members, member)
	}
	for _, name := range distinct(names) {
		clusters = append(clusters, block{"name": name, "etcdMembers": members})
	}
	return clusters
}

// A groupPlan is an instance group to generate.
type groupPlan struct {
	name, member string // member names its etcd member, if it has one
	role         Role
	MachineOptions
	size     int
	subnets  []string
	publicIP *bool
}

func (g groupPlan) spec() block {
	spec := block{
		"additionalSecurityGroups": anys(g.SecurityGroups),
		"image":                    g.Image,
		"machineType":              orElse(g.Sizes, []string{g.role.defaultMachineType()})[0],
		"maxSize":                  g.size,
		"minSize":                  g.size,
		"nodeLabels":               block{"kops.k8s.io/instancegroup": g.name},
		"role":                     g.role.written(),
		"rootVolumeType":           g.VolumeType,
		"subnets":                  anys(g.subnets),
		"tenancy":                  g.Tenancy,
	}
	if len(g.Sizes) > 1 {
		spec["mixedInstancesPolicy"] = block{"instances": anys(g.Sizes)}
	}
	if g.VolumeSize != 0 {
		spec["rootVolumeSize"] = g.VolumeSize
	}
	if g.publicIP != nil {
		spec["associatePublicIp"] = *g.publicIP
	}
	return withoutEmpty(spec)
}

// machines fills in the image that is common to all roles.
func (o *Options) machines(m MachineOptions) MachineOptions {
	m.Image = cmp.Or(m.Image, o.Image)
	return m
}

// controlPlane deals one group for each instance over the zones. Groups are numbered if they must share zones.
func (o *Options) controlPlane() []groupPlan {
	var groups []groupPlan
	zones := o.ControlPlaneZones
	region := commonPrefix(zones)
	for i := range o.ControlPlaneCount {
		zone, number := zones[i%len(zones)], ""
		if o.ControlPlaneCount > len(zones) {
			number = fmt.Sprintf("-%d", 1+i/len(zones))
		}
		groups = append(groups, groupPlan{
			name: "control-plane-" + zone + number, member: strings.TrimLeft(zone[len(region):], "-.") + number,
			role: RoleControlPlane, MachineOptions: o.machines(o.ControlPlane),
			size: 1, subnets: []string{zone},
		})
	}
	return groups
}

// otherGroups shares the nodes out over a group for each zone, and adds the bastions.
func (o *Options) otherGroups() []groupPlan {
	var groups []groupPlan
	var utility []string
	for i, zone := range o.NodeZones {
		groups = append(groups, groupPlan{
			name: "nodes-" + zone, role: RoleNode, MachineOptions: o.machines(o.Nodes),
			size: (o.NodeCount + len(o.NodeZones) - 1 - i) / len(o.NodeZones), subnets: []string{zone},
		})
		utility = append(utility, utilityPrefix+zone)
	}
	if o.Bastion {
		groups = append(groups, groupPlan{
			name: "bastions", role: RoleBastion, MachineOptions: o.machines(MachineOptions{Image: o.BastionImage}), size: 1, subnets: utility,
		})
	}
	return groups
}

// commonPrefix returns what all zones start with, leaving each at least a letter: us-east-1 for us-east-1a.
func commonPrefix(zones []string) string {
	prefix := zones[0]
	for _, zone := range zones {
		for !strings.HasPrefix(zone[:len(zone)-1], prefix) {
			prefix = prefix[:len(prefix)-1]
		}
	}
	return prefix
}

func withoutEmpty(values block) block {
	for key, value := range values {
		if isEmpty(value) {
			delete(values, key)
		}
	}
	return values
}

func anys(words []string) []any {
	out := make([]any, len(words))
	for i, word := range words {
		out[i] = word
	}
	return out
}
