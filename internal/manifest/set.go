package manifest

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"github.com/prusik-k8s/prusik/internal/input"
)

// Set is the objects of one cluster. The state store keeps it as a single file.
type Set struct {
	Cluster     *Cluster
	Groups      []*InstanceGroup // sorted by name
	Credentials []*SSHCredential // sorted by name
}

// newSet takes objects that include exactly one Cluster.
func newSet(objects []Object) *Set {
	slices.SortStableFunc(objects, func(a, b Object) int { return cmp.Compare(a.Name(), b.Name()) })
	var sorted Objects
	for _, object := range objects {
		sorted.Add(object)
	}
	return &Set{sorted.Clusters[0], sorted.Groups, sorted.Credentials}
}

// UnmarshalSet reads what [Set.Marshal] wrote. It neither validates nor limits its size, so that a Set stays
// readable, and can be corrected, when it has grown from many files or a later release has stricter rules.
func UnmarshalSet(data []byte) (*Set, error) {
	nodes, errs := parse("", data, input.Unlimited(bytes.NewReader(data)))
	objects, err := decodeObjects("", nodes, errs)
	if err != nil {
		return nil, fmt.Errorf("reading stored manifests: %w", err)
	}
	if n := len(objects.Clusters); n != 1 {
		return nil, fmt.Errorf("reading stored manifests: found %d clusters, want one", n)
	}
	return newSet(objects.All()), nil
}

// Marshal prints the Set as YAML.
func (s *Set) Marshal() []byte {
	return YAML(s.All()...)
}

// All lists the cluster, then its groups, then its credentials.
func (s *Set) All() []Object { return s.Objects().All() }

// Objects returns the Set as [Decode] would.
func (s *Set) Objects() *Objects { return &Objects{[]*Cluster{s.Cluster}, s.Groups, s.Credentials} }

// Group returns the group of that name, or nil.
func (s *Set) Group(name string) *InstanceGroup {
	for _, g := range s.Groups {
		if g.Metadata.Name == name {
			return g
		}
	}
	return nil
}

// WithoutGroup returns a Set that lacks the group of that name.
func (s *Set) WithoutGroup(name string) *Set {
	groups := slices.DeleteFunc(slices.Clone(s.Groups), func(g *InstanceGroup) bool { return g.Metadata.Name == name })
	return &Set{s.Cluster, groups, s.Credentials}
}

// Zone returns the zone of the named subnet, or "" if there is no such subnet.
func (s *Set) Zone(subnetName string) string {
	if subnet := findSubnet(s.Cluster.Spec.Subnets, subnetName); subnet != nil {
		return subnet.Zone
	}
	return ""
}

// find returns the member with the kind and name of object, or nil. A nil Set has no members.
func (s *Set) find(object Object) Object {
	if s == nil {
		return nil
	}
	all := s.All()
	if i := slices.IndexFunc(all, sameAs(object)); i >= 0 {
		return all[i]
	}
	return nil
}

// with returns a Set in which object is added or replaces its namesake. A nil Set takes only a Cluster.
func (s *Set) with(object Object) *Set {
	var others []Object
	if s != nil {
		others = slices.DeleteFunc(s.All(), sameAs(object))
	}
	return newSet(append(others, object))
}

func sameAs(a Object) func(Object) bool {
	return func(b Object) bool { return a.Kind() == b.Kind() && a.Name() == b.Name() }
}
