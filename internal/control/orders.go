// Package control is what the operator and the agents say to each other through the state store:
// orders one way, reports the other. Both describe a state, not an event, so either may be read
// late, twice or by an instance that has taken over from another.
package control

import (
	"crypto/ed25519"
	"encoding/json"
	"errors"
	"slices"
)

// Role is an etcd member's place in its life. A member only ever moves down this list,
// which is what makes an old order harmless.
type Role string

// The roles of a member.
const (
	Learner Role = "learner"
	Voter   Role = "voter"
	Leaving Role = "leaving" // to be removed; it keeps running, since its vote may be needed for that
	Gone    Role = "gone"
)

// Member is a seat in both etcd clusters. It belongs to a volume, not to an instance:
// whichever instance attaches the volume carries on with the member's duties.
type Member struct {
	// Name is never used twice: a volume that rejoins does so empty and under a new name.
	Name   string `json:"name"`
	Group  string `json:"group"`
	Volume string `json:"volume"`
	Role   Role   `json:"role"`
	// Serve makes the instance run an API server and the controllers.
	Serve bool `json:"serve,omitempty"`
	// KubeletFrom names the revision whose kubelet the instance runs while its own is above the ceiling.
	KubeletFrom string `json:"kubeletFrom,omitempty"`
}

// Origin says how the etcd clusters began.
type Origin struct {
	Token string `json:"token"`
	// Backup is what the founders start from. Without one they start empty.
	Backup string `json:"backup,omitempty"`
	// Founders may each create their data once. Any other member copies its data from its peers.
	Founders []Member `json:"founders"`
}

// Orders is the state that the agents are to reach.
type Orders struct {
	// Epoch is that of the lease under which the orders were given.
	Epoch uint64 `json:"epoch"`
	// Seq rises with every change. Reports quote it.
	Seq     uint64   `json:"seq"`
	Origin  Origin   `json:"origin"`
	Members []Member `json:"members"`
	// Emulate is the minor that newer control-plane binaries behave as, or 0.
	Emulate int `json:"emulate,omitempty"`
	// KubeletCeiling is the newest minor that a kubelet or kube-proxy may have.
	KubeletCeiling int `json:"kubeletCeiling"`
	// Addons names the revision.Addons that are to be in the cluster.
	Addons string `json:"addons"`
	// Snapshot names a backup to take, which staged control-plane instances then try.
	Snapshot string `json:"snapshot,omitempty"`
	// Joining lists the staged instances that may join. They do so tainted as unproven.
	Joining []string `json:"joining,omitempty"`
	// Held keeps the scheduler and most controllers from running, so that restored workloads do not start.
	Held bool `json:"held,omitempty"`
	// Watched asks for frequent reports, because an operator is waiting on them.
	Watched bool `json:"watched,omitempty"`
}

// Member returns the member on a volume, or nil.
func (o *Orders) Member(volume string) *Member {
	i := slices.IndexFunc(o.Members, func(m Member) bool { return m.Volume == volume })
	if i < 0 {
		return nil
	}
	return &o.Members[i]
}

// Clone returns orders that can be changed without changing o.
func (o Orders) Clone() Orders {
	o.Members = slices.Clone(o.Members)
	o.Joining = slices.Clone(o.Joining)
	return o
}

// Signed is orders as they are published.
type Signed struct {
	Orders    []byte `json:"orders"`
	Signature []byte `json:"signature"`
}

// Sign prepares orders for publishing.
func Sign(o Orders, key ed25519.PrivateKey) (Signed, error) {
	body, err := json.Marshal(o)
	return Signed{Orders: body, Signature: ed25519.Sign(key, body)}, err
}

// Accept returns the orders if they are genuine and not older than those in force.
func (s Signed) Accept(key ed25519.PublicKey, inForce Orders) (Orders, error) {
	if !ed25519.Verify(key, s.Orders, s.Signature) {
		return inForce, errors.New("the orders are not signed with the cluster's key")
	}
	var o Orders
	if err := json.Unmarshal(s.Orders, &o); err != nil {
		return inForce, err
	}
	if o.Epoch < inForce.Epoch || o.Seq < inForce.Seq {
		return inForce, errors.New("the orders are older than those in force")
	}
	return o, nil
}
