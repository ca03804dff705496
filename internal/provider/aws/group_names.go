package aws

import (
	"maps"

	"github.com/prusik-k8s/prusik/internal/manifest"
	"github.com/prusik-k8s/prusik/internal/provider/aws/tags"
	"github.com/prusik-k8s/prusik/internal/revision"
)

func roleOf(node revision.Node) manifest.Role {
	switch {
	case node.ControlPlane != nil:
		return manifest.RoleControlPlane
	case node.Bastion:
		return manifest.RoleBastion
	}
	return manifest.RoleNode
}

func (p *Provider) groupName(group string, role manifest.Role) string {
	return GroupName(p.name, group, role)
}

// GroupName names an instance group's Auto Scaling group and launch template.
func GroupName(cluster, group string, role manifest.Role) string {
	if role == manifest.RoleControlPlane {
		group += ".masters"
	}
	return shorten(group+"."+cluster, 128) // the template's limit
}

func (p *Provider) groupNames(set *manifest.Set) []string {
	var names []string
	for _, g := range set.Groups {
		names = append(names, p.groupName(g.Metadata.Name, g.Spec.Role))
	}
	return names
}

// From these tags the cluster autoscaler learns what the nodes of an empty group would be like.
const (
	labelTag = "k8s.io/cluster-autoscaler/node-template/label/"
	taintTag = "k8s.io/cluster-autoscaler/node-template/taint/"
)

func roleTags(role manifest.Role) map[string]string {
	all := map[string]string{"k8s.io/role/" + role.PolicyKey(): "1"}
	if role == manifest.RoleControlPlane {
		all[tags.ControlPlane] = "1"
	}
	return all
}

// identityTags are those of a group's tags that no revision changes.
func (p *Provider) identityTags(node revision.Node) map[string]string {
	all := p.tagsIn(&manifest.Set{Cluster: &manifest.Cluster{}}, p.groupName(node.Group, roleOf(node)))
	maps.Copy(all, roleTags(roleOf(node)))
	all[tags.Group] = node.Group
	return all
}

// groupTags come from the revision, not from the manifest, which may be ahead of what is proven.
func (p *Provider) groupTags(node revision.Node) map[string]string {
	all := map[string]string{}
	for key, value := range node.Labels {
		all[labelTag+key] = value
	}
	for _, taint := range node.Taints {
		all[taintTag+taint.Key] = taint.Value + ":" + taint.Effect
	}
	maps.Copy(all, node.Machine.EC2.Tags)
	maps.Copy(all, p.identityTags(node))
	return all
}

func (p *Provider) instanceTags(node revision.Node) map[string]string {
	all := p.groupTags(node)
	all[tags.Revision] = node.ID()
	return all
}
