// Package manifest decodes, defaults, validates and prints kops's kinds: Cluster, InstanceGroup and SSHCredential.
//
// An object keeps its document as written and offers a typed view of it with defaults applied. Printing uses only the
// document, so it loses no value and adds no default. Objects are never modified: [Merge] and the Edit methods return
// new ones. One table, schema.txt, drives decoding, editing, component flags and [Set.Unhonoured].
//
// The package does no I/O.
package manifest

import (
	"slices"
	"time"
)

// ClusterLabel is the label that names the cluster of a group or a credential.
const ClusterLabel = "kops.k8s.io/cluster"

// The kinds of object.
const (
	KindCluster       = "Cluster"
	KindInstanceGroup = "InstanceGroup"
	KindSSHCredential = "SSHCredential"
)

const apiVersion = "kops.k8s.io/v1alpha2"

// Object is a *Cluster, an *InstanceGroup or an *SSHCredential.
type Object interface {
	Kind() string
	Name() string
	MarshalJSON() ([]byte, error)
	written() document
}

// Metadata identifies an object.
type Metadata struct {
	Name              string
	Labels            map[string]string
	Annotations       map[string]string
	CreationTimestamp time.Time
	// Generation rises each time the spec changes.
	Generation int64
}

// SSHCredential is a public key that may log in to a cluster's instances.
type SSHCredential struct {
	Metadata Metadata
	Spec     CredentialSpec
	document
}

// CredentialSpec is a read-only view of an SSHCredential's spec.
type CredentialSpec struct {
	PublicKey string
}

// Objects is the content of one or more files. It may span clusters.
type Objects struct {
	Clusters    []*Cluster
	Groups      []*InstanceGroup
	Credentials []*SSHCredential
}

// Append adds the objects of more.
func (o *Objects) Append(more *Objects) {
	for _, object := range more.All() {
		o.Add(object)
	}
}

// Add adds one object.
func (o *Objects) Add(object Object) {
	switch object := object.(type) {
	case *Cluster:
		o.Clusters = append(o.Clusters, object)
	case *InstanceGroup:
		o.Groups = append(o.Groups, object)
	case *SSHCredential:
		o.Credentials = append(o.Credentials, object)
	}
}

// All lists the clusters, then the groups, then the credentials.
func (o *Objects) All() []Object {
	var all []Object
	for _, c := range o.Clusters {
		all = append(all, c)
	}
	for _, g := range o.Groups {
		all = append(all, g)
	}
	for _, c := range o.Credentials {
		all = append(all, c)
	}
	return all
}

// ClusterNames lists the clusters that the objects belong to, sorted. Every name is safe to use in a path.
func (o *Objects) ClusterNames() []string {
	var names []string
	for _, object := range o.All() {
		if name := o.owner(object); name != "" {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// CheckOwners returns an [Errors] for the objects whose cluster is unknown, which [Objects.ClusterNames] passes over.
func (o *Objects) CheckOwners() error {
	var errs Errors
	for _, object := range o.All() {
		if o.owner(object) == "" {
			errs.add(object.written(), clusterLabelPath, noOwner)
		}
	}
	return errs.err()
}

const noOwner = "is required, to say which cluster this belongs to"

// owner names an object's cluster, or returns "" if that is unknown.
// An object without the label belongs to the cluster that it came with, if there is just one.
func (o *Objects) owner(object Object) string {
	if object.Kind() == KindCluster {
		return object.Name()
	}
	label := object.written().clusterLabel()
	switch {
	case label == "" && len(o.Clusters) == 1:
		return o.Clusters[0].Name()
	case checkName(label) != nil:
		return ""
	}
	return label
}
