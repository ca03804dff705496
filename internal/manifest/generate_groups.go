package manifest

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// GenerateGroup writes the manifest of one more group. With no subnets given, it uses all that suit its role, in the
// zones if those are given.
func GenerateGroup(set *Set, name string, role Role, subnets, zones []string) (*Objects, error) {
	g := groupPlan{name: name, role: role, size: 1, subnets: subnets}
	if role == RoleNode {
		g.size = 2
	}
	for _, name := range subnets {
		if findSubnet(set.Cluster.Spec.Subnets, name) == nil {
			return nil, fmt.Errorf("--subnet: "+noSuchSubnet, name, strings.Join(set.Cluster.Spec.subnetNames(), ", "))
		}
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
	for i, zone := range o.Zones {
		groups = append(groups, groupPlan{
			name: "nodes-" + zone, role: RoleNode, MachineOptions: o.machines(o.Nodes),
			size: (o.NodeCount + len(o.Zones) - 1 - i) / len(o.Zones), subnets: []string{zone},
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
