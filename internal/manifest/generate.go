package manifest

import (
	"cmp"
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
