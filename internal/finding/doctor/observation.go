// Package doctor traces what is wrong with a cluster to its causes. It needs no API and no
// instance to have joined, and does no I/O.
package doctor

import (
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/prusik-k8s/prusik/internal/control"
	"github.com/prusik-k8s/prusik/internal/fleet"
)

// Observation is what is known of a cluster at one moment.
type Observation struct {
	Now time.Time
	// Held says that no pod is meant to run yet.
	Held bool
	// Youth is how long a new instance may take to join.
	Youth   time.Duration
	Fleet   fleet.Fleet
	Reports map[string]control.Report
	// Machines describes the image and the machine type of each node revision.
	Machines map[string]string
	// Consoles need hold only those of the Mute instances.
	Consoles map[string]string
	// Nodes is nil if the API could not be used.
	Nodes map[string]*v1.Node
	// Pods are the critical ones that are not ready.
	Pods []Pod
	// Paths are the operator's ways to the API that were tried.
	Paths []Path
	// Authorities holds when each one ends.
	Authorities map[string]time.Time
}

// Pod is a critical pod that is not ready.
type Pod struct {
	Name, Why string
	// Unplaced says that the scheduler finds no node for it.
	Unplaced bool
}

// Path is one attempt at the API from the operator's machine.
type Path struct {
	// Credential says whose it is, and URL where it was presented.
	Credential, URL string
	Err             error
	// Rejected says that the answer was 401 or 403.
	Rejected bool
	// Expires is when the client certificate ends. It is zero for any other credential.
	Expires time.Time
	// Stranger is the issuer of the server's certificate, if that is not the cluster's authority.
	Stranger string
	// AsksForCertificate says that the server asks clients for one, as an API server does.
	AsksForCertificate bool
}

// Members returns the instances that should be nodes now. Those outside their groups are a roll's to judge.
func (o Observation) Members() []fleet.Instance {
	return o.Fleet.Live(func(i fleet.Instance) bool { return i.InGroup && !i.Bastion })
}

// Mute returns the members of which only a console can tell.
func (o Observation) Mute() []fleet.Instance {
	return slices.DeleteFunc(o.Members(), func(i fleet.Instance) bool {
		_, reported := o.Reports[i.ID]
		return reported && i.State != fleet.Impaired && o.silence(i) == 0
	})
}

// silence returns for how long an agent that has a pulse has missed it. While the API works, the operator's
// clock and another agent's must both say so, so that one wrong clock finds no fault.
func (o Observation) silence(i fleet.Instance) time.Duration {
	report, now := o.Reports[i.ID], o.Now.UnixNano()
	if report.Pulse == 0 {
		return 0
	}
	limit := 2 * report.Pulse
	if o.Nodes != nil {
		var latest int64
		for _, other := range o.Reports {
			latest = max(latest, other.Beat)
		}
		now, limit = min(now, latest), 3*report.Pulse
	}
	if quiet := time.Duration(now - report.Beat); quiet > limit {
		return quiet.Round(time.Second)
	}
	return 0
}

// anyControlPlane reports whether the word of some control-plane agent that still speaks satisfies holds.
func (o Observation) anyControlPlane(holds func(control.Report) bool) bool {
	return slices.ContainsFunc(o.Fleet.Instances, func(i fleet.Instance) bool {
		return i.ControlPlane && i.State == fleet.Running && o.silence(i) == 0 && holds(o.Reports[i.ID])
	})
}

// Serving reports whether an agent says that its API server serves.
func (o Observation) Serving() bool {
	return o.anyControlPlane(func(r control.Report) bool { return r.API.Serving })
}
