package rollout

import (
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/prusik-k8s/prusik/internal/control"
	"github.com/prusik-k8s/prusik/internal/finding"
	"github.com/prusik-k8s/prusik/internal/fleet"
)

// Stage is how far a roll has come.
type Stage string

// The stages, in order. Any before Finish can lead to Undo, which leads to Finish.
const (
	Snapshot     Stage = "snapshot"
	Staging      Stage = "stage"
	ControlPlane Stage = "control-plane"
	Addons       Stage = "add-ons"
	Prove        Stage = "prove"
	Commit       Stage = "commit"
	Canary       Stage = "canary"
	Waves        Stage = "workers"
	Undo         Stage = "undo"
	Finish       Stage = "finish"
)

// Outcome is how a roll stopped. It is empty while the roll is under way.
type Outcome string

// The outcomes. A paused or halted roll can be resumed or undone.
const (
	Finished   Outcome = "finished"
	RolledBack Outcome = "rolled back"
	Paused     Outcome = "paused"
	Halted     Outcome = "halted" // the only way that is left has failed again and again
)

// Journal is all that a roll remembers. It is written before the steps that follow from it are taken.
type Journal struct {
	ID       string    `json:"id"`
	Goal     Goal      `json:"goal"`
	Baseline Baseline  `json:"baseline"`
	Started  time.Time `json:"started"`
	Stage    Stage     `json:"stage"`
	Outcome  Outcome   `json:"outcome,omitempty"`
	// Waivers are the findings in spite of which the roll began.
	Waivers []finding.Waiver `json:"waivers,omitempty"`

	// Resumed is when the roll last went on after a break.
	Resumed time.Time `json:"resumed,omitzero"`
	// Diverted is when the roll last changed hands or direction with steps that may have been under way.
	Diverted time.Time `json:"diverted,omitzero"`

	// Committed says that control-plane groups launch the new revision.
	Committed bool `json:"committed,omitempty"`
	// Released says that the old control-plane instances are no longer held.
	Released bool `json:"released,omitempty"`
	// Marked says that Nodes may carry cordons or taints of this roll.
	Marked bool `json:"marked,omitempty"`
	// Touched lists the control-plane groups whose seat an undo must put back.
	Touched []string `json:"touched,omitempty"`

	// Undoing is why the roll has turned back, and Pausing why it is coming to a stop.
	Undoing *Cause `json:"undoing,omitempty"`
	Pausing *Pause `json:"pausing,omitempty"`
	// Setbacks counts the failures that there was no turning back from.
	Setbacks int `json:"setbacks,omitempty"`

	// Launches is only appended to, and each token ends with its place in it.
	Launches []Launch `json:"launches,omitempty"`
	// Blamed lists instances that failed. They never count as replacements.
	Blamed []string `json:"blamed,omitempty"`
	// Doomed lists instances that are to be terminated. The decision is never taken back,
	// so it does no harm when a writer that has lost its lease acts on it late.
	Doomed []string         `json:"doomed,omitempty"`
	Drains map[string]Drain `json:"drains,omitempty"`

	// Wait is the condition that the roll waits for, and CleanSince the start of the soak.
	Wait       Wait      `json:"wait,omitzero"`
	CleanSince time.Time `json:"cleanSince,omitzero"`
	Events     []Event   `json:"events,omitempty"`
}

// Baseline is what was broken before the roll, and so is not held against it.
type Baseline struct {
	NoQuorum bool `json:"noQuorum,omitempty"`
	NoDNS    bool `json:"noDNS,omitempty"`
	// Probes lists the user's probes that failed.
	Probes []string `json:"probes,omitempty"`
	// Degraded lists the workloads that had fewer than two ready replicas although they wanted more.
	Degraded []string `json:"degraded,omitempty"`
}

// Cause says what went wrong.
type Cause struct {
	Stage   Stage  `json:"stage"`
	Message string `json:"message"`
	// Instance is the one at fault, if any, and Console the end of its console.
	Instance string `json:"instance,omitempty"`
	Console  string `json:"console,omitempty"`
}

// Pause is a request to stop at the next safe point.
type Pause struct {
	Cause
	// Shed gives up the workers that are not yet in their groups, for a pause that may last days.
	Shed bool `json:"shed,omitempty"`
	// Hurry leaves undone whatever tidying up has itself got stuck.
	Hurry bool `json:"hurry,omitempty"`
	// Halt reports the stop as a failure.
	Halt bool `json:"halt,omitempty"`
}

// Purpose is what an instance was launched for.
type Purpose string

// The purposes.
const (
	ForSeat    Purpose = "seat"
	ForRevival Purpose = "revival" // to restart a voter on its volume
	ForWorker  Purpose = "worker"
	ForScout   Purpose = "scout"
)

// Phase is how far a launched instance has come.
type Phase string

// The phases, in order.
const (
	Booting  Phase = "booting"
	Tested   Phase = "tested"
	Joining  Phase = "joining"
	Accepted Phase = "accepted" // open to workloads
)

// Launch is an instance that the roll asked for.
type Launch struct {
	fleet.Launch
	Purpose Purpose `json:"purpose"`
	Canary  bool    `json:"canary,omitempty"`
	// Replaces is the worker whose place the instance is to take.
	Replaces string `json:"replaces,omitempty"`
	// Instance is empty until the cloud has listed it.
	Instance string    `json:"instance,omitempty"`
	Phase    Phase     `json:"phase"`
	Since    time.Time `json:"since"`
	// Admitted says that the worker's group has been asked to take it.
	Admitted bool `json:"admitted,omitempty"`
	// Dropped says that the roll has no more use for the instance.
	Dropped bool `json:"dropped,omitempty"`
	// Worked says that the instance has been healthy; HealthySince and SickSince date its present state.
	Worked       bool      `json:"worked,omitempty"`
	HealthySince time.Time `json:"healthySince,omitzero"`
	SickSince    time.Time `json:"sickSince,omitzero"`
}

// Drain is the emptying of one node.
type Drain struct {
	Since time.Time `json:"since"`
	// StuckSince is when a budget was first seen that can never allow the next eviction.
	StuckSince time.Time `json:"stuckSince,omitzero"`
}

// Wait is a condition that has a time limit.
type Wait struct {
	For   string    `json:"for"`
	Since time.Time `json:"since"`
}

// Event is one line of a roll's history.
type Event struct {
	At    time.Time `json:"at"`
	Stage Stage     `json:"stage"`
	Text  string    `json:"text"`
	// Act is set on the events that a timeline draws, and Group if it befell one of a group's instances.
	Act   Act    `json:"act,omitempty"`
	Group string `json:"group,omitempty"`
}

// Act is a kind of event.
type Act string

// The acts.
const (
	Booted      Act = "booted"
	Joined      Act = "joined"
	Draining    Act = "draining"
	Terminating Act = "terminating"
	Stopped     Act = "stopped" // the roll has an outcome
)

// Begin returns the journal of a new roll.
func Begin(id string, goal Goal, baseline Baseline, now time.Time) Journal {
	return Journal{ID: id, Goal: goal, Baseline: baseline, Started: now, Stage: Snapshot}
}

// Resume returns the journal ready to go on. Time during which nobody watched proves nothing
// and is held against nobody, so every clock starts again.
func (j Journal) Resume(now time.Time) Journal {
	j = j.clone()
	if j.Outcome == "" {
		j.Diverted = now
	}
	j.Outcome, j.Pausing, j.Setbacks, j.Resumed = "", nil, 0, now
	j.Wait, j.CleanSince = Wait{}, time.Time{}
	j.Drains = maps.Clone(j.Drains)
	for id := range j.Drains {
		j.Drains[id] = Drain{Since: now}
	}
	for i := range j.Launches {
		if l := &j.Launches[i]; !l.Dropped {
			l.Since, l.HealthySince, l.SickSince = now, time.Time{}, time.Time{}
		}
	}
	return j
}

// TurnBack returns the journal of a roll that is to be undone.
func (j Journal) TurnBack(why string, now time.Time) Journal {
	j = j.clone()
	if j.Undoing == nil {
		j.turnBack(Cause{Stage: j.Stage, Message: why}, now)
	}
	return j
}

// Interrupt returns the journal of a roll that is to stop at the next safe point.
func (j Journal) Interrupt(why string) Journal {
	if j.Pausing == nil {
		j.Pausing = &Pause{Cause: Cause{Stage: j.Stage, Message: why}}
	}
	return j
}

// Over reports whether the roll has ended for good.
func (j Journal) Over() bool { return j.Outcome == Finished || j.Outcome == RolledBack }

// Cause returns why the roll did not go straight through, or nil.
func (j Journal) Cause() *Cause {
	if j.Pausing != nil && !j.Over() {
		return &j.Pausing.Cause
	}
	return j.Undoing
}

// PastReturn reports whether the control plane must stay on the new minor.
func (j Journal) PastReturn() bool { return j.Committed && j.Goal.ChangesMinor() }

// Listens reports whether the roll needs an instance's reports.
func (j Journal) Listens(i fleet.Instance) bool {
	return i.ControlPlane || !i.InGroup || j.Goal.CloudOnly && !i.Launched.Before(j.Started)
}

// Record is a journal together with the orders that it has given. They are saved as one.
type Record struct {
	Journal
	Orders control.Orders
}

// equal spares reflection the two parts that are large and new in every round.
func (r Record) equal(other Record) bool {
	if !slices.Equal(r.Launches, other.Launches) || !maps.Equal(r.Drains, other.Drains) {
		return false
	}
	r.Launches, r.Drains = other.Launches, other.Drains
	return reflect.DeepEqual(r, other)
}

// forward reports whether a group is on its way to the new revision.
func (j *Journal) forward(g Group) bool { return j.Undoing == nil || g.ControlPlane && j.PastReturn() }

// target returns the node revision that a group's instances are to end on.
func (j *Journal) target(g Group) string {
	if j.forward(g) {
		return g.To
	}
	return g.From
}

func (j *Journal) turnBack(cause Cause, now time.Time) {
	j.Undoing = &cause
	j.enter(Undo, now)
	j.log(now, "turning back: "+cause.Message)
	if j.Committed { // no pin moves before that
		j.Diverted = now
	}
	if !j.PastReturn() {
		j.Released = false
	}
	for i := range j.Launches {
		l := &j.Launches[i]
		if l.Purpose != ForRevival && (l.Purpose != ForSeat || !j.PastReturn()) {
			l.drop(now)
		}
	}
}

func (j *Journal) enter(stage Stage, now time.Time) {
	j.Stage, j.Wait, j.CleanSince = stage, Wait{}, time.Time{}
	j.log(now, "")
}

// log adds an event. One with no text marks the start of a stage.
func (j *Journal) log(now time.Time, text string) {
	j.Events = append(j.Events, Event{At: now, Stage: j.Stage, Text: text})
}

func (l *Launch) drop(now time.Time) {
	if !l.Dropped {
		l.Dropped, l.Since = true, now
	}
}

// clone returns a journal that a round may change. Drains is shared, since a round replaces it whole.
func (j Journal) clone() Journal {
	j.Launches = slices.Clone(j.Launches)
	// These are only appended to, and a clipped slice is copied by the first append.
	j.Touched, j.Blamed = slices.Clip(j.Touched), slices.Clip(j.Blamed)
	j.Doomed, j.Events = slices.Clip(j.Doomed), slices.Clip(j.Events)
	return j
}
