// Package fleet is the vocabulary that the engine, the providers and the agent share for machines.
package fleet

import (
	"crypto/sha256"
	"encoding/hex"
	"net/netip"
	"slices"
	"time"
)

// State is the cloud's opinion of an instance.
type State string

// The states of an instance.
const (
	Running  State = "running"
	Impaired State = "impaired" // it runs, and fails the cloud's reachability check
	Gone     State = "terminated"
)

// Instance is one machine.
type Instance struct {
	ID           string `json:"id"`
	Group        string `json:"group"`
	ControlPlane bool   `json:"controlPlane,omitempty"`
	Bastion      bool   `json:"bastion,omitempty"`
	// Revision names the revision.Node that the instance was launched from.
	Revision      string     `json:"revision"`
	Subnet        string     `json:"subnet"`
	Zone          string     `json:"zone"`
	Address       netip.Addr `json:"address"`
	PublicAddress netip.Addr `json:"publicAddress,omitzero"`
	State         State      `json:"state"`
	// Checked says that the cloud's reachability check has passed.
	Checked bool `json:"checked,omitempty"`
	// InGroup is false while the instance is staged or held: its group does not count it,
	// would not replace it, and its load balancer sends it nothing.
	InGroup bool `json:"inGroup"`
	// Balanced says that a load balancer still has connections to an instance that has left its group.
	Balanced bool `json:"balanced,omitempty"`
	// Token is that of the Launch which made the instance, and empty if its group did.
	Token string `json:"token,omitempty"`
	// Volume is the etcd volume that is attached.
	Volume string `json:"volume,omitempty"`
	// Reclaimed says that the cloud took the instance back, through no fault of its own.
	Reclaimed bool      `json:"reclaimed,omitempty"`
	Launched  time.Time `json:"launched"`
	// PID is the instance's first process, on the local provider.
	PID int `json:"pid,omitempty"`
}

// Live reports whether the instance still exists.
func (i Instance) Live() bool { return i.State == Running || i.State == Impaired }

// Group keeps a number of instances running.
type Group struct {
	Name string `json:"name"`
	// Revision is what the group launches by itself. It is always a proven one.
	Revision string   `json:"revision"`
	Min      int      `json:"min"`
	Max      int      `json:"max"`
	Size     int      `json:"size"`
	Subnets  []string `json:"subnets"`
	// Problem is why the group's latest attempt to launch an instance failed, while it is short of one.
	Problem string `json:"problem,omitempty"`
}

// Launch asks for one instance outside its group.
type Launch struct {
	Token    string `json:"token"`
	Group    string `json:"group"`
	Revision string `json:"revision"`
	Subnet   string `json:"subnet"`
	// Volume is the etcd volume that the instance is to attach, made first if NewVolume is set.
	Volume    string `json:"volume,omitempty"`
	NewVolume bool   `json:"newVolume,omitempty"`
}

// Fleet is everything that a cluster has in its cloud. Instances that have gone stay listed for a while.
type Fleet struct {
	Groups    []Group    `json:"groups"`
	Instances []Instance `json:"instances"`
	Volumes   []string   `json:"volumes"`
}

// Group returns the group of that name.
func (f Fleet) Group(name string) (Group, bool) {
	i := slices.IndexFunc(f.Groups, func(g Group) bool { return g.Name == name })
	if i < 0 {
		return Group{}, false
	}
	return f.Groups[i], true
}

// Live returns the instances that exist and that keep accepts. A nil keep accepts all.
func (f Fleet) Live(keep func(Instance) bool) []Instance {
	var live []Instance
	for _, i := range f.Instances {
		if i.Live() && (keep == nil || keep(i)) {
			live = append(live, i)
		}
	}
	return live
}

// Members returns the live instances that a group counts as its own.
func (f Fleet) Members(group string) []Instance {
	return f.Live(func(i Instance) bool { return i.Group == group && i.InGroup })
}

// VolumeName derives a volume's name from a token. It is short and plain, since it is also a host name.
func VolumeName(token string) string {
	sum := sha256.Sum256([]byte(token))
	return "vol-" + hex.EncodeToString(sum[:6])
}
