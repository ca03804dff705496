package rollout

import (
	"time"

	"github.com/prusik-k8s/prusik/internal/control"
	"github.com/prusik-k8s/prusik/internal/fleet"
	"github.com/prusik-k8s/prusik/internal/release"
)

// Observed is what is known of the world at one moment. Any part may be a little out of date.
type Observed struct {
	fleet.Fleet
	// LaunchErrors holds, by token, why the latest attempt at a launch failed.
	LaunchErrors map[string]string
	// Reports holds the latest report of the instances that the journal listens to.
	Reports map[string]Report
	// API is the operator's own path to the API: the real endpoint, with the real credential.
	API Probe
	// Probes holds the user's probes, by URL.
	Probes map[string]Probe
	// Nodes is by instance, and nil until the API has been reached.
	Nodes map[string]Node
	// AddonProblem says which add-on pod is not ready.
	AddonProblem string
}

// Report is an agent's report, and when it was first seen.
type Report struct {
	control.Report
	Heard time.Time
}

// Probe is the state of a request that is made over and over.
type Probe struct {
	// Error is that of the latest request, if it failed.
	Error string
	// Rejected says that the latest request was answered 401 or 403.
	Rejected bool
	// LastSuccess starts as the time when probing began.
	LastSuccess time.Time
	LastFailure time.Time
}

// Node is an instance as Kubernetes sees it.
type Node struct {
	Ready bool
	// Dead says that the node has not been ready for so long that its pods cannot be waited for.
	Dead     bool
	Unproven bool
	Version  release.Version
	Marks    Marks
	// Traffic is true while the node's probe pod passes its test traffic. TrafficError is why it gave up.
	Traffic      bool
	TrafficError string
	// Drain is the result of the latest Evict since the node was cordoned.
	Drain *DrainStatus
}

// Marks is what a roll puts on a node, and takes off again.
type Marks struct {
	Cordoned bool
	// Avoided asks the scheduler to prefer other nodes, so that pods move only once.
	Avoided bool
	// Probed runs the probe pod there.
	Probed bool
}

// DrainStatus is what is still on a node.
type DrainStatus struct {
	// Pods counts those not yet evicted; Leaving, those that are stopping and the volumes still attached.
	Pods, Leaving int
	// Blocker names a pod that could not be evicted, and why. Stuck says that waiting will not change it.
	Blocker string
	Stuck   bool
}
