// Package rollout decides what a roll does next, and drives it.
//
// Next is a pure function from what was written down and what is observed to what is written down
// next and the steps that are then safe. Going forward, resuming after a crash and going back are
// all the same code: each looks at the world and moves it one step towards a target.
package rollout

import (
	"reflect"
	"slices"
	"time"

	"github.com/prusik-k8s/prusik/internal/control"
	"github.com/prusik-k8s/prusik/internal/fleet"
)

// Decision is what Next returns. The record must be saved before any step is taken.
type Decision struct {
	Record
	Steps []Step
	// Waiting says what the roll is waiting for.
	Waiting string
}

// Next decides what is safe now. It does no I/O and changes none of its arguments.
func Next(record Record, seen Observed, now time.Time) Decision {
	if record.Outcome != "" {
		return Decision{Record: record}
	}
	r := newRound(record, seen, now)
	r.Orders.Watched = true
	r.watchLaunches()
	r.watchProbes()
	switch {
	case r.failed: // the next round starts from what the failure changed
	case r.Pausing != nil:
		r.comeToRest()
	default:
		r.advance()
	}
	r.deriveSteps()
	r.logCounts()
	if !r.timed {
		r.Wait = Wait{}
	}
	if !reflect.DeepEqual(r.Orders, record.Orders) {
		r.Orders.Seq++
	}
	return Decision{Record: r.Record, Steps: r.steps, Waiting: r.waiting}
}

// round is the working state of one call of Next.
type round struct {
	Record
	seen Observed
	now  time.Time

	// live has the instances that exist, doomed or not, in the cloud's order.
	live []*machine
	byID map[string]*machine
	// made has the instance of each launch that the round began with. nobody stands for any that is not listed.
	made   []*machine
	nobody machine
	groups map[string]*group

	steps    []Step
	waiting  string
	timed    bool
	failed   bool
	blocked  bool
	draining map[string]Drain
	// counted holds how many workers each act has befallen, in a roll too large to name them.
	counted []counted
}

func newRound(record Record, seen Observed, now time.Time) *round {
	r := &round{
		Record: Record{Journal: record.clone(), Orders: record.Orders.Clone()},
		seen:   seen, now: now,
		nobody: machine{Instance: &fleet.Instance{}, launch: -1},
	}
	r.index()
	return r
}

// fits reports whether an instance is what its group is to end with.
func (r *round) fits(i *machine, g Group) bool {
	if slices.Contains(r.Blamed, i.ID) {
		return false
	}
	if i.forced { // an undo leaves it as the roll found it, whatever its revision
		return !r.forward(g)
	}
	return i.Revision == r.target(g)
}

// report returns an instance's report, unless the instance has gone or fallen silent.
func (r *round) report(instance string) (control.Report, bool) {
	report, ok := r.seen.Reports[instance]
	if !ok || !r.instance(instance).Live() || r.now.Sub(report.Heard) > r.Goal.Pace.Grace {
		return control.Report{}, false
	}
	return report.Report, true
}

// apiUp reports whether what is known of Nodes is current, and steps on them can be taken.
func (r *round) apiUp() bool {
	return !r.Goal.CloudOnly && r.seen.Nodes != nil && r.seen.API.Error == "" &&
		r.now.Sub(r.seen.API.LastSuccess) <= r.Goal.Pace.Grace
}

// apiAway reports whether the roll needs the API and does not have it.
func (r *round) apiAway() bool { return !r.Goal.CloudOnly && !r.apiUp() }

func (r *round) take(step Step) { r.steps = append(r.steps, step) }
