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
	MaxPrice         string
	MinSize, MaxSize int
	Subnets          []string
	NodeLabels       map[string]string
	CloudLabels      map[string]string
	Taints           []Taint
	RollingUpdate    RollingUpdate
	SysctlParameters []string
	Kubelet          Flags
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
