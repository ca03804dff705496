package manifest

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"
)

// twinGroups bounds a twin's workers, each of which costs the host a real node.
const twinGroups = 3

var (
	// What a twin takes from a Cluster and from an InstanceGroup. The rest describes the cloud, or runs the user's commands.
	mirroredOfCluster = []string{
		"kubernetesVersion", "assets", "authorization", "clusterDNSDomain", "fileAssets", "kubeDNS",
		"nonMasqueradeCIDR", "podCIDR", "serviceClusterIPRange",
		"kubeAPIServer", "kubeControllerManager", "kubeScheduler", "kubeProxy", "kubelet", "masterKubelet",
	}
	mirroredOfGroup = []string{"role", "kubelet", "fileAssets", "nodeLabels", "taints"}
	// hostBound are the component settings that speak of a cloud, or of a machine that the instance would have to itself.
	hostBound = []string{
		"cloudProvider", "configureCloudRoutes", "externalCloudVolumePlugin", "conntrackMaxPerCore", "conntrackMin", "proxyMode",
		"cgroupDriver", "cgroupRoot", "kubeletCgroups", "runtimeCgroups", "systemCgroups", "kubeReservedCgroup", "systemReservedCgroup",
		"enforceNodeAllocatable", "kubeReserved", "systemReserved", "cpuManagerPolicy", "topologyManagerPolicy",
		"evictionHard", "evictionSoft", "evictionSoftGracePeriod", "imageGCHighThresholdPercent", "imageGCLowThresholdPercent",
		"failSwapOn", "protectKernelDefaults", "resolvConf", "rootDir", "hostnameOverride",
	}
)

// Twin returns a small local cluster with the Set's version and component settings, and what it leaves out.
// Its groups are the first of the control plane, and a worker for each of the first few groups that differ.
func (s *Set) Twin(name string, now time.Time) (twin *Set, omitted []string, err error) {
	t := twinner{name: name}
	spec := t.mirror(s.Cluster.document, mirroredOfCluster)
	if s.Cluster.Spec.Networking == "amazonvpc" { // its pods are in the VPC's range
		delete(spec, "nonMasqueradeCIDR")
	}
	if s.Cluster.Gossip() {
		t.name += gossipSuffix
	} else {
		spec["topology"] = block{"dns": block{"type": DNSNone}}
	}
	members := []any{block{"name": "a", "instanceGroup": t.addGroups(s.Groups)}}
	spec["cloudProvider"] = CloudLocal
	// RFC 2544's range is one that no cluster gives its pods.
	spec["networkCIDR"] = "198.18.0.0/16"
	spec["subnets"] = []any{block{"name": "twin", "zone": "twin", "type": SubnetPrivate, "cidr": "198.18.0.0/24"}}
	spec["etcdClusters"] = []any{block{"name": "main", "etcdMembers": members}, block{"name": "events", "etcdMembers": members}}
	t.add(KindCluster, t.name, spec)
	if err := t.errs.err(); err != nil {
		return nil, nil, err
	}
	sets, err := Merge(nil, &t.objects, Create, now)
	return sets[t.name], t.omitted, err
}

type twinner struct {
	name    string
	objects Objects
	omitted []string
	errs    Errors
}

func (t *twinner) add(kind, name string, spec block) {
	object, errs := fromBlock(block{"apiVersion": apiVersion, "kind": kind, "metadata": block{"name": name}, "spec": spec})
	t.objects.Add(object)
	t.errs = append(t.errs, errs...)
}

// addGroups returns the name of the control-plane group.
func (t *twinner) addGroups(groups []*InstanceGroup) (controlPlane string) {
	var workers []block
	var left []string
	for _, g := range groups {
		omitted := len(t.omitted)
		spec := t.mirror(g.document, mirroredOfGroup)
		alike := func(other block) bool {
			return !slices.ContainsFunc([]string{"kubelet", "fileAssets", "taints"}, func(key string) bool { return !reflect.DeepEqual(other[key], spec[key]) })
		}
		switch role := g.Spec.Role; {
		case role == RoleControlPlane && controlPlane == "":
			controlPlane = g.Name()
		case role == RoleNode && len(workers) < twinGroups && !slices.ContainsFunc(workers, alike):
			workers = append(workers, spec)
		default:
			t.omitted, left = t.omitted[:omitted], append(left, g.Name())
			continue
		}
		t.addGroup(g.Name(), spec)
	}
	if left != nil {
		t.omitted = append(t.omitted, "instance groups "+strings.Join(left, ", "))
	}
	if controlPlane == "" {
		controlPlane = "twin-control-plane"
		t.addGroup(controlPlane, block{"role": RoleControlPlane.written()})
	}
	if !slices.ContainsFunc(workers, func(spec block) bool { return spec["taints"] == nil }) { // DNS needs a node
		t.addGroup("twin-nodes", block{"role": string(RoleNode)})
	}
	return controlPlane
}

func (t *twinner) addGroup(name string, spec block) {
	spec["minSize"], spec["maxSize"], spec["subnets"] = int64(1), int64(1), []any{"twin"}
	t.add(KindInstanceGroup, name, spec)
}

// mirror returns those of a spec's fields that are wanted, without what the local provider would not honour.
func (t *twinner) mirror(d document, wanted []string) block {
	spec := d.clone().get("spec").(block)
	var left []string
	for _, key := range sortedKeys(spec) {
		f := schema()[d.Kind()].field("spec").typ.field(key)
		if !slices.Contains(wanted, key) {
			delete(spec, key)
			left = append(left, key)
		}
		values, _ := spec[key].(block)
		for _, inner := range sortedKeys(values) {
			if f.typ.shape != blockShape {
				break
			}
			field := f.typ.field(inner)
			if v, judged := field.verdicts[CloudLocal]; judged && v.appliesTo(values[inner], field.typ) || f.typ.flags && slices.Contains(hostBound, inner) {
				delete(values, inner)
				left = append(left, child(key, inner))
			}
		}
	}
	if left != nil {
		t.omitted = append(t.omitted, fmt.Sprintf("%s: %s", d.id(), strings.Join(left, ", ")))
	}
	return spec
}
