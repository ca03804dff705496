package sim

import (
	"slices"
	"time"

	"github.com/prusik-k8s/prusik/internal/rollout"
)

// Fault is one thing that happens to a roll. It is timed by the roll's own writes, which
// lands far more often between two steps than a time of day would.
type Fault struct {
	Kind Kind
	// It strikes Delay after the Writes-th write since Stage began, once there is a victim.
	Stage  rollout.Stage
	Writes int
	Delay  time.Duration
	Victim Victim
	// For is how long it lasts, or how long the user stays away.
	For time.Duration
	// TurnBack makes the user come back with a rollback.
	TurnBack bool
}

// Kind is what a fault does.
type Kind string

// The kinds of fault.
const (
	Kill             Kind = "death"
	Reclaim          Kind = "spot loss"
	Hang             Kind = "hang"
	Partition        Kind = "partition"
	CutFromStore     Kind = "cut from the store"
	ScaleUp          Kind = "scale up"
	ScaleDown        Kind = "scale down"
	BlockBudget      Kind = "blocked budget"
	Throttle         Kind = "throttling"
	APIOutage        Kind = "API outage"
	RevokeCredential Kind = "rejected credential"
	Interrupt        Kind = "Ctrl-C"
	Crash            Kind = "the operator crashes"
	Freeze           Kind = "the operator freezes"
)

// Victim is the sort of instance that a fault picks from.
type Victim string

// The victims.
const (
	Anyone    Victim = ""
	AnySeat   Victim = "a control-plane instance"
	NewVoter  Victim = "a voter that is not in its group"
	Leader    Victim = "etcd's leader"
	AnyWorker Victim = "a worker in its group"
	Newcomer  Victim = "an instance that the roll launched"
)

type faults struct {
	pending []pendingFault
	// lastFault is when the last one so far is over.
	lastFault                                 time.Duration
	throttledUntil, outageUntil, revokedUntil time.Duration
	interrupted                               *Fault
}

type pendingFault struct {
	Fault
	begun bool
	delay timer
}

// countWrite brings the faults one write nearer.
func (w *world) countWrite() {
	for n := range w.pending {
		f := &w.pending[n]
		if f.begun {
			f.Writes--
		}
		f.begun = f.begun || f.Stage == w.record.Stage
		w.stirred = w.stirred || f.begun && f.Writes <= 0
	}
}

func (w *world) runFaults() {
	for n := len(w.pending) - 1; n >= 0; n-- {
		f := &w.pending[n]
		if !w.after(f.begun && f.Writes <= 0 && w.possible(f.Fault), &f.delay, exactly(f.Delay)) {
			continue
		}
		w.strike(f.Fault)
		w.result.Faults++
		w.lastFault = max(w.lastFault, w.now+f.For)
		w.pending = slices.Delete(w.pending, n, n+1)
	}
}

func (w *world) possible(f Fault) bool {
	switch f.Kind {
	case Interrupt, Crash, Freeze:
		return w.holder != nil && w.holder.fate == nil && w.sleeper == nil
	case Throttle, APIOutage, RevokeCredential:
		return true
	case ScaleUp:
		return len(w.Workers) > 0
	}
	return slices.ContainsFunc(w.live, func(i *instance) bool { return w.exposed(i, f) })
}

func (w *world) exposed(i *instance, f Fault) bool {
	switch {
	case f.Kind == ScaleDown:
		return !i.ControlPlane && i.InGroup
	case f.Kind == BlockBudget && i.node == nil:
		return false
	case f.Kind == Hang && i.Token == "":
		return false // the model's groups do not replace impaired instances, so nobody would
	}
	switch f.Victim {
	case AnySeat:
		return i.ControlPlane
	case NewVoter:
		m := w.etcd[0].on(i)
		return m != nil && m.voter && !i.InGroup
	case Leader:
		return w.etcd[0].ledBy(i)
	case AnyWorker:
		return !i.ControlPlane && i.InGroup
	case Newcomer:
		return i.Token != ""
	}
	return true
}

func (w *world) strike(f Fault) {
	until := w.now + f.For
	switch f.Kind {
	case Crash, Freeze:
		w.holder.fate, w.holder.moments = &f, w.rand.IntN(6)
		return
	case Interrupt:
		record := &w.holder.driver.Record
		record.Journal, w.interrupted, w.news = record.Interrupt("interrupted"), &f, true
	case Throttle:
		w.throttledUntil = max(w.throttledUntil, until)
		w.disturb(until)
	case APIOutage:
		w.outageUntil = max(w.outageUntil, until)
		w.disturb(until)
	case RevokeCredential:
		w.revokedUntil, w.excused = max(w.revokedUntil, until), true
	case ScaleUp:
		g := pick(w.rand, w.groups[w.Seats:]...)
		g.Size, w.stale = g.Size+1, true
	default:
		w.hit(pick(w.rand, slices.DeleteFunc(slices.Clone(w.live), func(i *instance) bool { return !w.exposed(i, f) })...), f)
		return
	}
	w.logf("FAULT: %s (%s)", f.Kind, f.For)
}

func (w *world) hit(i *instance, f Fault) {
	w.logf("FAULT: %s: %s (%s)", f.Kind, i.ID, f.For)
	w.seatHit = w.seatHit || i.ControlPlane
	until := w.now + f.For
	switch f.Kind {
	case Kill, Reclaim:
		// A new instance that dies for no known reason is evidence against the roll. No other death is.
		w.excused = w.excused || f.Kind == Kill && i.Token != ""
		i.Reclaimed = f.Kind == Reclaim
		w.end(i)
	case Hang:
		i.up, i.wrecked, i.hung, i.api, w.excused = false, true, true, apiServer{}, true
	case ScaleDown:
		i.group.Size--
		w.end(i)
	case BlockBudget:
		i.node.guardedUntil, i.node.stuck = until, w.chance(50)
	case Partition, CutFromStore:
		if i.unheardUntil = max(i.unheardUntil, until); f.Kind == Partition {
			i.cutUntil = max(i.cutUntil, until)
		}
		if i.Token != "" || f.For > w.goal.Pace.Timeout/3 && (i.ControlPlane || i.node == nil) {
			w.disturb(until)
		}
	}
}
