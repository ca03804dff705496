package harness

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Shape describes a local cluster. A name in k8s.local gets gossip, and any other the load balancer.
type Shape struct {
	Name, Version string
	ControlPlanes int
	// Workers gives each group's size.
	Workers map[string]int
}

// Small is one control-plane node and six workers in four groups, which find each other by gossip.
func Small(name, version string) Shape {
	return Shape{Name: name, Version: version, ControlPlanes: 1, Workers: map[string]int{"web": 2, "api": 2, "batch": 1, "tools": 1}}
}

// ControlPlaneGroup names the group of the nth control-plane node, from 0.
func ControlPlaneGroup(n int) string { return fmt.Sprintf("control-plane-%c", 'a'+n) }

// Manifest returns the cluster and its groups. Each control-plane node has a zone, and workers use all of them.
func (s Shape) Manifest() string {
	var subnets, members, zones []string
	var groups strings.Builder
	group := func(name, role string, size int, zones ...string) {
		fmt.Fprintf(&groups, `---
apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata: {name: %s, labels: {kops.k8s.io/cluster: %s}}
spec: {role: %s, machineType: t3.medium, minSize: %d, maxSize: %[4]d, subnets: [%s]}
`, name, s.Name, role, size, strings.Join(zones, ", "))
	}
	for n := range s.ControlPlanes {
		zone := fmt.Sprintf("zone-%c", 'a'+n)
		zones = append(zones, zone)
		subnets = append(subnets, fmt.Sprintf("{name: %s, zone: %[1]s, type: Private, cidr: 10.80.%d.0/24}", zone, n))
		members = append(members, fmt.Sprintf("{name: %c, instanceGroup: %s}", 'a'+n, ControlPlaneGroup(n)))
		group(ControlPlaneGroup(n), "Master", 1, zone)
	}
	for _, name := range slices.Sorted(maps.Keys(s.Workers)) {
		group(name, "Node", s.Workers[name], zones...)
	}
	dns := "None"
	if strings.HasSuffix(s.Name, ".k8s.local") {
		dns = "Public"
	}
	return fmt.Sprintf(`apiVersion: kops.k8s.io/v1alpha2
kind: Cluster
metadata: {name: %s}
spec:
  cloudProvider: local
  kubernetesVersion: %s
  networkCIDR: 10.80.0.0/16
  subnets: [%s]
  etcdClusters: [{name: main, etcdMembers: [%s]}, {name: events, etcdMembers: [%[4]s]}]
  api: {loadBalancer: {class: Network, type: Public}}
  topology: {dns: {type: %s}}
%s`, s.Name, s.Version, strings.Join(subnets, ", "), strings.Join(members, ", "), dns, &groups)
}
