package manifest

import (
	"cmp"
	"fmt"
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

// GenerateGroup writes the manifest of one more group. With no subnets given, it uses all that suit its role.
func GenerateGroup(set *Set, name string, role Role, subnets []string) (*Objects, error) {
	g := groupPlan{name: name, role: role, size: 1, subnets: subnets}
	if role == RoleNode {
		g.size = 2
	}
	for _, subnet := range set.Cluster.Spec.Subnets {
		if subnets == nil && (subnet.Type == SubnetUtility) == (role == RoleBastion) {
			g.subnets = append(g.subnets, subnet.Name)
		}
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
		"cloudProvider":       o.Cloud,
		"etcdClusters":        []any{etcdCluster("main", controlPlane), etcdCluster("events", controlPlane)},
		"kubelet":             block{"anonymousAuth": false},
		"kubernetesApiAccess": anys(o.AdminAccess),
		"kubernetesVersion":   o.KubernetesVersion,
		"masterPublicName":    o.APIPublicName,
		"networkCIDR":         o.NetworkCIDR,
		"networkID":           o.NetworkID,
		"networking":          block{o.Networking: block{}},
		"nonMasqueradeCIDR":   defaultNonMasqueradeCIDR,
		"sshAccess":           anys(o.SSHAccess),
		"subnets":             o.subnets(),
		"topology":            block{"dns": block{"type": o.DNS}},
	}
	doc := document{root: spec}
	for key, value := range o.CloudLabels {
		doc.put(value, "cloudLabels", key)
	}
	if o.Cloud == CloudAWS {
		spec["channel"] = "stable"
		spec["iam"] = block{"allowContainerRegistry": true, "legacy": false}
	}
	switch o.Networking {
	case "cilium": // it takes over kube-proxy's work
		doc.put(true, "networking", "cilium", "enableNodePort")
		doc.put(false, "kubeProxy", "enabled")
	case "flannel": // left out, it would mean the slow udp backend
		doc.put("vxlan", "networking", "flannel", "backend")
	}
	return withoutEmpty(spec)
}

// api uses DNS alone only where a public name can point at public instances and no option asks for more.
func (o *Options) api() block {
	byName := o.DNS != DNSNone && !strings.HasSuffix(o.Name, gossipSuffix)
	if byName && o.Topology == SubnetPublic && o.APILoadBalancerType == "" && o.APISSLCertificate == "" {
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
	for _, zone := range o.allZones() {
		subnets = append(subnets, block{"name": zone, "type": o.Topology, "zone": zone})
		// Load balancers and NAT gateways need public subnets on AWS, and bastions do anywhere.
		if o.Topology == SubnetPrivate && (o.Cloud == CloudAWS || o.Bastion) {
			utility = append(utility, block{"name": utilityPrefix + zone, "type": SubnetUtility, "zone": zone})
		}
	}
	return append(subnets, utility...)
}

const utilityPrefix = "utility-"

func etcdCluster(name string, controlPlane []groupPlan) block {
	var members []any
	for _, g := range controlPlane {
		members = append(members, block{"instanceGroup": g.name, "name": g.member})
	}
	return block{"name": name, "etcdMembers": members}
}

// A groupPlan is an instance group to generate.
type groupPlan struct {
	name, member       string // member names its etcd member, if it has one
	role               Role
	machineType, image string
	size               int
	subnets            []string
}

func (g groupPlan) spec() block {
	return withoutEmpty(block{
		"image":       g.image,
		"machineType": cmp.Or(g.machineType, g.role.defaultMachineType()),
		"maxSize":     g.size,
		"minSize":     g.size,
		"nodeLabels":  block{"kops.k8s.io/instancegroup": g.name},
		"role":        g.role.written(),
		"subnets":     anys(g.subnets),
	})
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
			role: RoleControlPlane, machineType: o.ControlPlaneSize, image: cmp.Or(o.ControlPlaneImage, o.Image),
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
			name: "nodes-" + zone, role: RoleNode, machineType: o.NodeSize, image: cmp.Or(o.NodeImage, o.Image),
			size: (o.NodeCount + len(o.NodeZones) - 1 - i) / len(o.NodeZones), subnets: []string{zone},
		})
		utility = append(utility, utilityPrefix+zone)
	}
	if o.Bastion {
		groups = append(groups, groupPlan{name: "bastions", role: RoleBastion, image: o.Image, size: 1, subnets: utility})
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
