package manifest

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// InstanceGroup is a set of like instances that is kept at size.
type InstanceGroup struct {
	Metadata Metadata
	Spec     GroupSpec
	document
}

// GroupSpec is a read-only view of an InstanceGroup's spec, with defaults applied.
type GroupSpec struct {
	Role             Role
	Image            string
	MachineType      string
	MinSize, MaxSize int
	Subnets          []string
	NodeLabels       map[string]string
	CloudLabels      map[string]string
	Taints           []Taint
	RollingUpdate    RollingUpdate
	Kubelet          Flags

	SysctlParameters   []string
	Hooks              []Hook
	FileAssets         []FileAsset
	AdditionalUserData []UserData

	RootVolumeSize int // GiB
	RootVolumeType string
	// RootVolumeIOPS and RootVolumeThroughput are 0 for a type of volume that takes none.
	RootVolumeIOPS, RootVolumeThroughput int
	RootVolumeEncryption                 bool
	RootVolumeEncryptionKey              string
	RootVolumeOptimization               bool
	Volumes                              []Volume
	VolumeMounts                         []VolumeMount

	// AssociatePublicIP applies in Public and Utility subnets only.
	AssociatePublicIP        bool
	AdditionalSecurityGroups []string
	ExternalLoadBalancers    []ExternalLoadBalancer
	IAM                      GroupIAM
	InstanceMetadata         InstanceMetadata

	MaxPrice                     string
	MixedInstancesPolicy         *MixedInstancesPolicy
	InstanceInterruptionBehavior string
	CapacityRebalance            bool
	CPUCredits                   string
	Tenancy                      string
	DetailedInstanceMonitoring   bool
	SuspendProcesses             []string

	// Autoscale is nil unless it is written, which means true.
	Autoscale         *bool
	AutoscalePriority int
}

// Volume is an extra disk of each of a group's instances.
type Volume struct {
	Device string
	Size   int // GiB
	Type   string
	// IOPS and Throughput are 0 for a type of volume that takes none.
	IOPS, Throughput    int
	Encrypted           bool
	Key                 string
	DeleteOnTermination bool
}

// ExternalLoadBalancer is a target group, made by someone else, that a group's instances join.
type ExternalLoadBalancer struct {
	TargetGroupARN string
}

// GroupIAM gives a group permissions of its own.
type GroupIAM struct {
	// Profile is the ARN of an existing instance profile, used in place of that of the group's role.
	Profile string
}

// InstanceMetadata configures the instances' metadata service.
type InstanceMetadata struct {
	HTTPTokens              string // required or optional
	HTTPPutResponseHopLimit int
}

// MixedInstancesPolicy spreads a group over machine types, and over Spot and On-Demand. What is nil or empty is left to AWS.
type MixedInstancesPolicy struct {
	Instances                  []string
	OnDemandBase               *int
	OnDemandAboveBase          *int // a percentage
	OnDemandAllocationStrategy string
	SpotAllocationStrategy     string
	SpotInstancePools          *int
}

// Role says what a group's instances do.
type Role string

// The roles, as tables show them. Manifests print RoleControlPlane as Master.
const (
	RoleControlPlane Role = "ControlPlane"
	RoleNode         Role = "Node"
	RoleBastion      Role = "Bastion"
	RoleAPIServer    Role = "APIServer"
)

// ParseRole reads a role in any of the spellings that kops takes, such as Master, ControlPlane or control-plane.
func ParseRole(text string) (Role, error) {
	word := strings.ReplaceAll(text, "-", "")
	for _, role := range []Role{RoleControlPlane, RoleNode, RoleBastion, RoleAPIServer} {
		if strings.EqualFold(word, string(role)) || strings.EqualFold(word, role.written()) {
			return role, nil
		}
	}
	return "", notOneOf(text, []string{"Master", "ControlPlane", "Node", "Bastion", "APIServer"})
}

// written returns the role's name in v1alpha2.
func (r Role) written() string {
	if r == RoleControlPlane {
		return "Master"
	}
	return string(r)
}

// PolicyKey returns the role's key in additionalPolicies and externalPolicies: master, node, bastion or apiserver.
func (r Role) PolicyKey() string {
	return strings.ToLower(r.written())
}

// Taint keeps pods that do not tolerate it off a node.
type Taint struct {
	Key, Value, Effect string
}

// String returns key=value:Effect, the form that manifests and the kubelet take.
func (t Taint) String() string {
	if t.Value == "" {
		return t.Key + ":" + t.Effect
	}
	return t.Key + "=" + t.Value + ":" + t.Effect
}

func parseTaint(text string) (Taint, error) {
	pair, effect, ok := strings.Cut(text, ":")
	if !ok {
		return Taint{}, fmt.Errorf("%q has no effect; write key=value:NoSchedule, for example", text)
	}
	if effects := []string{"NoSchedule", "PreferNoSchedule", "NoExecute"}; !slices.Contains(effects, effect) {
		return Taint{}, fmt.Errorf("the effect %w", notOneOf(effect, effects))
	}
	key, value, _ := strings.Cut(pair, "=")
	return Taint{key, value, effect}, checkLabel(key, value)
}

// RollingUpdate bounds a roll. A nil field was not set.
type RollingUpdate struct {
	MaxSurge, MaxUnavailable *Amount
	DrainAndTerminate        *bool
}

// Or fills the fields that r leaves unset from fallback, as a group's settings fall back on its cluster's.
func (r RollingUpdate) Or(fallback RollingUpdate) RollingUpdate {
	return RollingUpdate{
		MaxSurge:          cmp.Or(r.MaxSurge, fallback.MaxSurge),
		MaxUnavailable:    cmp.Or(r.MaxUnavailable, fallback.MaxUnavailable),
		DrainAndTerminate: cmp.Or(r.DrainAndTerminate, fallback.DrainAndTerminate),
	}
}

// Amount is a number of instances, or a percentage of a group.
type Amount struct {
	Value   int
	Percent bool
}

func parseAmount(text string) (Amount, error) {
	digits, percent := strings.CutSuffix(text, "%")
	n, err := strconv.ParseUint(digits, 10, 31)
	if err != nil {
		return Amount{}, fmt.Errorf("%q is neither a number of instances nor a percentage such as 25%%", text)
	}
	return Amount{int(n), percent}, nil
}
