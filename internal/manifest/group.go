package manifest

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

// Taint keeps pods that do not tolerate it off a node.
type Taint struct {
	Key, Value, Effect string
}

// RollingUpdate bounds a roll. A nil field was not set.
type RollingUpdate struct {
	MaxSurge, MaxUnavailable *Amount
	DrainAndTerminate        *bool
}

// Amount is a number of instances, or a percentage of a group.
type Amount struct {
	Value   int
	Percent bool
}
