package manifest

import (
	"iter"
	"slices"
)

// members yields each member of each etcd cluster, with the path of its instanceGroup field.
func (s *ClusterSpec) members() iter.Seq2[string, EtcdMember] {
	return func(yield func(string, EtcdMember) bool) {
		for i, etcd := range s.EtcdClusters {
			for j, member := range etcd.EtcdMembers {
				if !yield(item(membersPath(i), j)+".instanceGroup", member) {
					return
				}
			}
		}
	}
}

func membersPath(etcdCluster int) string {
	return item("spec.etcdClusters", etcdCluster) + ".etcdMembers"
}

func (e *Errors) checkEtcd(c *Cluster) {
	var names []string
	for i, etcd := range c.Spec.EtcdClusters {
		if slices.Contains(names, etcd.Name) {
			e.add(c.document, item("spec.etcdClusters", i)+".name", "there is already an etcd cluster %q", etcd.Name)
		}
		names = append(names, etcd.Name)
		e.checkEtcdMembers(c, membersPath(i), etcd.EtcdMembers)
	}
	for _, name := range []string{"main", "events"} {
		if !slices.Contains(names, name) {
			e.add(c.document, "spec.etcdClusters", "needs an etcd cluster named %s", name)
		}
	}
}

func (e *Errors) checkEtcdMembers(c *Cluster, path string, members []EtcdMember) {
	if n := len(members); n%2 == 0 {
		e.add(c.document, path, "needs an odd number of members: %d survive no more failures than %d", n, n-1)
	}
	for i, member := range members {
		for _, earlier := range members[:i] {
			if member.Name == earlier.Name {
				e.add(c.document, item(path, i)+".name", "there is already a member %q", member.Name)
			}
			if member.InstanceGroup == earlier.InstanceGroup {
				e.add(c.document, item(path, i)+".instanceGroup", "%q already holds member %q", member.InstanceGroup, earlier.Name)
			}
		}
	}
}

func (e *Errors) checkEtcdRoles(s *Set) {
	for path, member := range s.Cluster.Spec.members() {
		if g := s.Group(member.InstanceGroup); g != nil && g.Spec.Role != RoleControlPlane && !g.flawed("spec.role") {
			e.add(s.Cluster.document, path, "%q has the role %s; etcd runs on control-plane groups", g.Name(), g.Spec.Role)
		}
	}
}

// checkEtcdIsPlaced checks that etcd's members and the control-plane groups match one to one.
func (e *Errors) checkEtcdIsPlaced(s *Set) {
	var controlPlane []string
	for _, g := range s.Groups {
		if g.Spec.Role == RoleControlPlane {
			controlPlane = append(controlPlane, g.Metadata.Name)
		}
	}
	for path, member := range s.Cluster.Spec.members() {
		if name := member.InstanceGroup; s.Group(name) == nil {
			e.add(s.Cluster.document, path, "there is no instance group %q%s", name, didYouMean(nearest(name, controlPlane)))
		}
	}
	for i, etcd := range s.Cluster.Spec.EtcdClusters {
		for _, name := range controlPlane {
			if !slices.ContainsFunc(etcd.EtcdMembers, func(m EtcdMember) bool { return m.InstanceGroup == name }) {
				e.add(s.Cluster.document, membersPath(i), "has no member on the control-plane group %q", name)
			}
		}
	}
}
