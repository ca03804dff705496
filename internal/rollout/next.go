// Package rollout decides what a roll does next, and drives it.
//
// Next is a pure function from what was written down and what is observed to what is written down
// next and the steps that are then safe. Going forward, resuming after a crash and going back are
// all the same code: each looks at the world and moves it one step towards a target.
package rollout

import (
	"fmt"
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

	// instances holds the live ones that are not doomed; byGroup has them in the cloud's order.
	instances map[string]fleet.Instance
	byGroup   map[string][]fleet.Instance
	// launchOf gives an instance's index in Launches.
	launchOf map[string]int
	forced   map[string]bool

	steps    []Step
	waiting  string
	timed    bool
	failed   bool
	blocked  bool
	draining map[string]Drain
	avoided  map[string]bool
}

func newRound(record Record, seen Observed, now time.Time) *round {
	r := &round{
		Record: Record{Journal: record.clone(), Orders: record.Orders.Clone()},
		seen:   seen, now: now,
		instances: make(map[string]fleet.Instance, len(seen.Instances)),
		byGroup:   map[string][]fleet.Instance{},
		launchOf:  make(map[string]int, len(record.Launches)),
		forced:    setOf(record.Goal.Forced),
		avoided:   map[string]bool{},
	}
	byToken := make(map[string]int, len(r.Launches))
	for n, l := range r.Launches {
		byToken[l.Token] = n
	}
	doomed := setOf(r.Doomed)
	for _, i := range seen.Instances {
		if n, ours := byToken[i.Token]; ours {
			r.Launches[n].Instance = i.ID
			r.launchOf[i.ID] = n
		}
		if i.Live() && !doomed[i.ID] {
			r.instances[i.ID] = i
			r.byGroup[i.Group] = append(r.byGroup[i.Group], i)
		}
	}
	return r
}

// launch returns the launch that made an instance, or nil. The pointer is good until the next launch is added.
func (r *round) launch(instance string) *Launch {
	if n, ours := r.launchOf[instance]; ours {
		return &r.Launches[n]
	}
	return nil
}

// fits reports whether an instance is what its group is to end with.
func (r *round) fits(i fleet.Instance, g Group) bool {
	if slices.Contains(r.Blamed, i.ID) {
		return false
	}
	if r.forced[i.ID] { // an undo leaves it as the roll found it, whatever its revision
		return !r.forward(g)
	}
	return i.Revision == r.target(g)
}

// report returns an instance's report, unless the instance has gone or fallen silent.
func (r *round) report(instance string) (control.Report, bool) {
	report, ok := r.seen.Reports[instance]
	if _, live := r.instances[instance]; !ok || !live || r.now.Sub(report.Heard) > r.Goal.Pace.Grace {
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

func (r *round) logf(format string, args ...any) { r.log(r.now, fmt.Sprintf(format, args...)) }

func (r *round) logAct(act Act, group, format string, args ...any) {
	r.Events = append(r.Events, Event{At: r.now, Stage: r.Stage, Text: fmt.Sprintf(format, args...), Act: act, Group: group})
}

func setOf(items []string) map[string]bool {
	set := make(map[string]bool, len(items))
	for _, item := range items {
		set[item] = true
	}
	return set
}
