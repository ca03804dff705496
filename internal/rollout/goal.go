package rollout

import (
	"time"

	"github.com/prusik-k8s/prusik/internal/release"
)

// Goal is what one roll is to do. It is fixed when the roll begins.
type Goal struct {
	From Side `json:"from"`
	To   Side `json:"to"`
	// Groups are those that have something to replace or to prove.
	Groups []Group `json:"groups"`
	// Scouts are the workers that test a new control plane before the old one is given up.
	Scouts []Scout `json:"scouts,omitempty"`
	// Forced lists instances to replace although their revision is the right one.
	Forced []string `json:"forced,omitempty"`
	// Probes are the user's own URLs, which must keep answering.
	Probes []string `json:"probes,omitempty"`
	// CloudOnly does without the Kubernetes API: nothing is drained and no traffic is tested.
	CloudOnly bool `json:"cloudOnly,omitempty"`
	Pace      Pace `json:"pace"`
}

// Side is one end of a roll.
type Side struct {
	Revision string `json:"revision"`
	// Version is the control plane's.
	Version release.Version `json:"version"`
	Addons  string          `json:"addons"`
}

// Group is an instance group's part in a roll. From and To name node revisions.
type Group struct {
	Name         string   `json:"name"`
	ControlPlane bool     `json:"controlPlane,omitempty"`
	From         string   `json:"from"`
	To           string   `json:"to"`
	Subnets      []string `json:"subnets"`
	// Outdated is how many instances were to be replaced when the roll began. Only estimates read it.
	Outdated int `json:"outdated,omitempty"`
	// Surge is the size of a wave. With Overlap, the next wave boots while this one drains.
	Surge   int  `json:"surge,omitempty"`
	Overlap bool `json:"overlap,omitempty"`
	// Unavailable is how many instances may go before they have a replacement.
	Unavailable int `json:"unavailable,omitempty"`
}

// room is how many replacements may be on their way at once.
func (g Group) room() int {
	if g.Overlap {
		return 2 * g.Surge
	}
	return g.Surge
}

// Scout is a short-lived worker whose kubelet is of the old minor.
type Scout struct {
	Group    string `json:"group"`
	Revision string `json:"revision"`
	Subnet   string `json:"subnet"`
}

// Pace holds the one fixed wait of a roll, and the limits on waiting for conditions.
type Pace struct {
	// Soak is how long a new control plane, and then the canaries, must stay healthy.
	Soak time.Duration `json:"soak"`
	// Grace is how long something that worked may fail, or stay silent, before that counts.
	Grace time.Duration `json:"grace"`
	// Timeout limits each wait for a condition, such as a boot or a join.
	Timeout time.Duration `json:"timeout"`
	// Drain limits the draining of one node.
	Drain time.Duration `json:"drain"`
	// Typical is what to expect, where the rest is what to put up with.
	Typical Typical `json:"typical"`
}

// ChangesMinor reports whether the roll has a point of no return.
func (g Goal) ChangesMinor() bool { return g.From.Version.Minor != g.To.Version.Minor }

// Emulates reports whether the new control plane can be tried while it behaves as the old minor.
func (g Goal) Emulates() bool { return g.ChangesMinor() && g.To.Version.Has(release.Emulation) }

// SwapsControlPlane reports whether the roll replaces any control-plane instance.
func (g Goal) SwapsControlPlane() bool { return len(g.groups(true)) > 0 }

func (g Goal) groups(controlPlane bool) []Group {
	var groups []Group
	for _, group := range g.Groups {
		if group.ControlPlane == controlPlane {
			groups = append(groups, group)
		}
	}
	return groups
}
