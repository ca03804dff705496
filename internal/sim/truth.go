package sim

import (
	"slices"
	"time"

	"github.com/prusik-k8s/prusik/internal/rollout"
)

// truth is what the invariants need to remember of a run.
type truth struct {
	// excused says that something has happened for which a roll may turn back or stop.
	excused bool
	// seatHit says that a fault has struck the control plane, and blocked that a budget has refused an eviction.
	seatHit, blocked bool
	// saved says that the store has a backup from before the roll touched anything.
	saved bool
	// The latest stretch of disturbances, which run together unless there is a clear gap between them.
	disturbedFrom, disturbedUntil time.Duration
}

// history is what the invariants need to remember of an instance.
type history struct {
	// passed says that it has been a ready node, or a serving API server.
	passed bool
	// soundSince is when a worker began to be healthy and to pass traffic.
	soundSince                        time.Duration
	lastDead, impaired, doomed, ended time.Duration
}

// disturb notes trouble that no roll could tell from a regression, once it has lasted half the grace.
func (w *world) disturb(until time.Duration) {
	half := w.goal.Pace.Grace / 2
	if w.now > w.disturbedUntil+half {
		w.disturbedFrom = w.now
	}
	w.disturbedUntil = max(w.disturbedUntil, until)
	w.excused = w.excused || w.disturbedUntil-w.disturbedFrom > half
}

// passTime accounts for the time since the last moment, during which nothing changed.
func (w *world) passTime() {
	w.sample(&w.endpoint)
	w.sample(&w.shop)
	if w.seatHit && !w.CloudOnly && w.time().Sub(w.endpoint.LastSuccess) > w.goal.Pace.Grace {
		w.excused = true
	}
	for _, i := range w.live {
		w.heartbeat(i)
	}
	for _, g := range w.groups {
		w.keepHistory(g)
	}
}

func (w *world) keepHistory(g *group) {
	for _, i := range g.instances {
		if i.node == nil {
			continue
		}
		if i.node.Dead {
			i.lastDead = w.now
		}
		if !i.ControlPlane {
			w.keepWorkerHistory(i)
		}
	}
}

func (w *world) keepWorkerHistory(i *instance) {
	n := i.node
	if !i.passed && (n.Ready || w.CloudOnly) {
		i.passed = true
		if i.InGroup {
			i.group.vacated = max(i.group.vacated-1, 0)
		}
	}
	i.group.vacated = min(i.group.vacated, w.shortfall(i.group))
	// A short partition is not the image's doing, and proves nothing against it.
	if sound := i.up && !i.sick && (w.CloudOnly || n.Ready && (n.Traffic || w.baseline.NoDNS)); !sound {
		i.soundSince = 0
	} else if i.soundSince == 0 {
		i.soundSince = w.now
	}
	// The word that ends the soak may be a moment old.
	if i.soundSince != 0 && w.now-i.soundSince >= w.goal.Pace.Soak-w.Platform.Report.Max.Round(w.tick) {
		i.image.proven = true
	}
}

// shortfall counts the places in a group that no proven instance fills, if the roll has vacated any.
func (w *world) shortfall(g *group) int {
	if g.vacated == 0 {
		return 0
	}
	short := g.Size
	for _, i := range g.instances {
		if i.InGroup && i.passed {
			short--
		}
	}
	return max(short, 0)
}

// hopeless reports whether the only way left leads to something broken: a defect that shows only
// after the point of no return.
func (w *world) hopeless() bool {
	if !w.record.PastReturn() {
		return false
	}
	return w.Defect == AddonsRefused || w.Defect == AddonsCrash ||
		slices.ContainsFunc(w.groups, func(g *group) bool { return g.controlPlane && g.to.defect != "" })
}

// checkStop is called when a roll has paused or halted.
func (w *world) checkStop() {
	j := w.record.Journal
	switch {
	case j.Pausing == nil || j.Pausing.Message == "":
		w.violate(WayBackIsStated, "the roll is %s and does not say why", j.Outcome)
	case !w.excused && (j.Outcome == rollout.Halted || !w.blocked && w.interrupted == nil):
		w.violate(JudgeRegressions, "a sound roll is %s: %s", j.Outcome, j.Pausing.Message)
	case !w.hopeless() && w.interrupted == nil && !w.blocked && w.holder.began.After(epoch.Add(w.lastFault)):
		w.violate(Promise, "the roll is %s although every fault was over before it was resumed: %s", j.Outcome, j.Pausing.Message)
	}
	if w.excused {
		return // an outage can keep the roll from tidying up
	}
	for _, i := range w.live {
		if i.node != nil && i.node.Marks.Cordoned && w.sleeper == nil {
			w.violate(BudgetsHold, "the roll is paused with node %s cordoned", i.ID)
		}
	}
}
