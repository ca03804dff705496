// Package manifest decodes, defaults, validates and prints kops's kinds.
package manifest

import "time"

const ClusterLabel = "kops.k8s.io/cluster"

type document struct{}

func (document) MarshalJSON() ([]byte, error) { panic("unimplemented") }
func (document) Kind() string                 { panic("unimplemented") }
func (document) Name() string                 { panic("unimplemented") }

type Metadata struct {
	Name                string
	Labels, Annotations map[string]string
	CreationTimestamp   time.Time
	Generation          int64
}
type SSHCredential struct {
	Metadata Metadata
	Spec     CredentialSpec
	document
}
type CredentialSpec struct{ PublicKey string }
type Object interface {
	Kind() string
	Name() string
	MarshalJSON() ([]byte, error)
}
type Objects struct {
	Clusters    []*Cluster
	Groups      []*InstanceGroup
	Credentials []*SSHCredential
}
type Set struct {
	Cluster     *Cluster
	Groups      []*InstanceGroup
	Credentials []*SSHCredential
}
type Error struct {
	File          string
	Line          int
	Path, Message string
}
type Errors []Error
type Notice struct {
	Object, Path, Reason string
	Refuse               bool
}
type Mode int

const (
	Create Mode = iota
	Replace
	ForceReplace
)

type Options struct {
	Name, Cloud, KubernetesVersion, Networking, Authorization       string
	Zones, ControlPlaneZones, NodeZones                             []string
	ControlPlaneCount, NodeCount                                    int
	ControlPlaneSize, ControlPlaneImage, NodeSize, NodeImage, Image string
	Bastion                                                         bool
	Topology, DNS, NetworkCIDR, NetworkID                           string
	AdminAccess, SSHAccess                                          []string
	APILoadBalancerType, APISSLCertificate, APIPublicName           string
	CloudLabels                                                     map[string]string
	SSHPublicKey                                                    string
}

func (Errors) Error() string                                            { panic("unimplemented") }
func Decode(file string, data []byte) (*Objects, error)                 { panic("unimplemented") }
func (*Objects) Append(*Objects)                                        { panic("unimplemented") }
func (*Objects) ClusterNames() []string                                 { panic("unimplemented") }
func (*Objects) All() []Object                                          { panic("unimplemented") }
func (*Set) All() []Object                                              { panic("unimplemented") }
func (*Set) Marshal() []byte                                            { panic("unimplemented") }
func UnmarshalSet(data []byte) (*Set, error)                            { panic("unimplemented") }
func (*Set) Group(name string) *InstanceGroup                           { panic("unimplemented") }
func (*Set) WithoutGroup(name string) *Set                              { panic("unimplemented") }
func (*Set) Zone(subnet string) string                                  { panic("unimplemented") }
func (*Set) Validate() error                                            { panic("unimplemented") }
func (*Set) ValidateComplete() error                                    { panic("unimplemented") }
func (*Set) Unhonoured() []Notice                                       { panic("unimplemented") }
func (*Cluster) Edit(set, unset []string) (*Cluster, error)             { panic("unimplemented") }
func (*InstanceGroup) Edit(set, unset []string) (*InstanceGroup, error) { panic("unimplemented") }
func YAML(objects ...Object) []byte                                     { panic("unimplemented") }
func Generate(Options) (*Objects, error)                                { panic("unimplemented") }
func (Taint) String() string                                            { panic("unimplemented") }
func Merge(stored map[string]*Set, in *Objects, mode Mode, now time.Time) (map[string]*Set, error) {
	panic("unimplemented")
}
