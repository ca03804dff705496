package sim

import (
	"fmt"
	"slices"
	"time"

	"github.com/prusik-k8s/prusik/internal/control"
	"github.com/prusik-k8s/prusik/internal/rollout"
)

// Invariant is one of the nine rules of a roll, or the promise that they serve.
type Invariant int

// The invariants, numbered as in docs/architecture.md.
const (
	Promise Invariant = iota
	ProveFirst
	OnlyProvenLaunches
	EtcdKeepsQuorum
	SkewHolds
	BudgetsHold
	WriteThenTake
	OneWriter
	JudgeRegressions
	WayBackIsStated
)

func (v Invariant) String() string {
	return [...]string{
		"the promise", "prove first", "only proven revisions launch", "etcd keeps quorum and data", "skew holds",
		"budgets hold", "write the step, then take it", "one writer", "judge regressions", "the way back is stated",
	}[v]
}

// Violation is an invariant that did not hold.
type Violation struct {
	Invariant Invariant
	Detail    string
}

func (v *Violation) String() string { return v.Invariant.String() + ": " + v.Detail }

func (w *world) violate(v Invariant, format string, args ...any) {
	if w.result.Violation == nil {
		w.result.Violation = &Violation{Invariant: v, Detail: fmt.Sprintf(format, args...)}
		w.logf("VIOLATION of %s", w.result.Violation)
	}
}

// checkState holds at every moment.
func (w *world) checkState() {
	for _, g := range w.groups {
		w.checkPin(g)
	}
	w.checkVoters()
	w.checkSkew()
	if len(w.serving) == 0 && !w.seatHit {
		w.violate(Promise, "no API server answers, and no fault explains it")
	}
}

// checkAfter checks the one group whose state a step can have changed. The rest changes when the model next settles.
func (w *world) checkAfter(step rollout.Step) {
	switch step := step.(type) {
	case rollout.Pin:
		w.checkPin(w.group(step.Group))
	case rollout.Admit:
		w.checkPin(w.byID[step.New].group)
	case rollout.Terminate:
		w.checkPin(w.byID[step.Instance].group)
	}
}

func (w *world) checkPin(g *group) {
	w.keepHistory(g)
	if g.Revision != g.from.name && !w.images[g.Revision].proven {
		w.violate(OnlyProvenLaunches, "%s is pinned to %s, which has not been proven", g.Name, g.Revision)
	}
}

func (w *world) checkVoters() {
	for c := range w.etcd {
		e := &w.etcd[c]
		if len(e.voters) > w.Seats+1 {
			w.violate(EtcdKeepsQuorum, "%d seats have the voters %v", w.Seats, e.voters)
		}
		for _, m := range e.members {
			if i := m.volume.holder; m.voter && i != nil && i.member != nil && i.member.Role == control.Gone && i.member.Name == m.name {
				w.violate(EtcdKeepsQuorum, "%s is told to stop while it still has a vote", m.name)
			}
		}
	}
}

func (w *world) checkSkew() {
	var oldest, newest *instance
	for _, i := range w.live {
		if i.api.minor != 0 && (oldest == nil || i.api.minor < oldest.api.minor) {
			oldest = i
		}
		if newest == nil || i.kubelet > newest.kubelet {
			newest = i
		}
	}
	// An API server whose member has left etcd answers nobody.
	if oldest != nil && newest.kubelet > oldest.api.minor && w.etcd[0].on(oldest) != nil {
		w.violate(SkewHolds, "the kubelet of %s is at 1.%d and the API server of %s at 1.%d", newest.ID, newest.kubelet, oldest.ID, oldest.api.minor)
	}
}

// checkNewData is called when an API server has started on live data.
func (w *world) checkNewData(i *instance) {
	if i.api.minor > w.goal.From.Version.Minor && !w.record.PastReturn() {
		w.violate(WayBackIsStated, "%s writes as 1.%d before the point of no return", i.ID, i.api.minor)
	}
}

func (w *world) checkDataLoss(v *volume, how string) {
	for c := range w.etcd {
		if slices.Contains(w.etcd[c].voters, v.name) {
			w.violate(EtcdKeepsQuorum, "%s is %s while it holds a voter", v.name, how)
		}
	}
}

func (w *world) checkAdmission(i *instance) {
	if !i.passed {
		w.violate(ProveFirst, "%s takes a place in %s before it has worked", i.ID, i.Group)
	}
}

func (w *world) checkTermination(i *instance) {
	for c := range w.etcd {
		if m := w.etcd[c].on(i); m != nil && m.voter && m.running && !w.lookedDead(i) && !w.inherited(i) {
			w.violate(EtcdKeepsQuorum, "%s is terminated while it runs a voter", i.ID)
		}
	}
	if old := i.Launched.Before(w.record.Started); old && i.works() && !w.lookedDead(i) && !w.record.Committed && w.record.Undoing == nil {
		w.violate(WayBackIsStated, "%s is terminated while the roll may still need it to go back", i.ID)
	}
	if i.InGroup && i.passed {
		w.checkReplacement(i, "terminated")
		if i.works() {
			i.group.vacated++
		}
	}
	if i.node != nil && i.node.pods > 0 && i.works() && !w.CloudOnly && !w.lookedDead(i) {
		w.violate(BudgetsHold, "%s is terminated with pods that were never evicted", i.ID)
	}
}

// checkReplacement is called when the roll takes an instance's work away.
func (w *world) checkReplacement(i *instance, how string) {
	if !i.InGroup || !i.works() || w.CloudOnly || w.lookedDead(i) {
		return
	}
	g := i.group
	missing := 1 + g.vacated
	for _, other := range g.instances {
		switch emptied := other.node != nil && other.node.emptied; {
		case other == i:
		case other.InGroup && emptied && other.works():
			missing++
		case !other.InGroup && other.passed && (other.Live() || w.now-other.ended <= w.goal.Pace.Grace) && !emptied:
			missing-- // the news of a replacement's death takes a moment to arrive
		}
	}
	if missing > g.settings.MaxUnavailable {
		w.violate(ProveFirst, "%s is %s, which leaves %s short of %d instances", i.ID, how, g.Name, missing)
	}
}

// checkStep is called when a process has checked its lease and sends a step.
func (w *world) checkStep(o *operator, step rollout.Step) {
	if o.epoch != w.lease {
		w.violate(OneWriter, "a process that has lost the lease is %s", step)
	}
	written := true
	switch j := &w.record; step := step.(type) {
	case rollout.Start:
		if !w.saved && !w.baseline.NoQuorum {
			w.violate(EtcdKeepsQuorum, "the roll is %s before etcd has been saved", step)
		}
		written = slices.ContainsFunc(j.Launches, func(l rollout.Launch) bool { return l.Launch == step.Launch })
	case rollout.Terminate:
		written = slices.Contains(j.Doomed, step.Instance)
	case rollout.Evict:
		_, written = j.Drains[step.Node]
	case rollout.DeleteVolume:
		m := j.Orders.Member(step.Volume)
		written = m == nil || m.Role == control.Gone
	}
	if !written {
		w.violate(WriteThenTake, "the store does not know of %s", step)
	}
}

// checkWrite is called before a record replaces the one in the store.
func (w *world) checkWrite(o *operator, next rollout.Record) {
	if o.epoch != w.lease {
		w.violate(OneWriter, "a process that has lost the lease writes the journal")
	}
	for _, id := range next.Doomed[min(len(w.record.Doomed), len(next.Doomed)):] {
		w.byID[id].doomed = w.now
	}
	w.checkMembers(&w.record.Orders, &next.Orders)
	if next.Committed && !w.record.Committed && w.Change != UnemulatedMinor {
		w.checkCommit()
	}
	if cause := next.Undoing; cause != nil && w.record.Undoing == nil {
		switch i := w.byID[cause.Instance]; {
		case i != nil && i.Live() && cause.Console == "":
			w.violate(WayBackIsStated, "the roll blames %s and does not quote its console", i.ID)
		case w.excused:
		case w.blocked:
			w.violate(BudgetsHold, "a blocked drain turns the roll back: %s", cause.Message)
		default:
			w.violate(JudgeRegressions, "a sound roll turns back: %s", cause.Message)
		}
	}
}

// checkCommit is called when a roll that has had the chance to try its control plane gives up the old one.
func (w *world) checkCommit() {
	for _, g := range w.groups {
		if g.controlPlane && w.catchable(g.to) {
			w.violate(JudgeRegressions, "the roll commits to %s, which has the defect: %s", g.to.name, g.to.defect)
		}
	}
	watched := !w.CloudOnly && !w.baseline.NoDNS
	if w.goal.From.Addons != w.goal.To.Addons && (w.Defect == AddonsRefused || w.Defect == AddonsCrash && watched) {
		w.violate(JudgeRegressions, "the roll commits although the %s", w.Defect)
	}
}

// checkMembers holds the orders to one change at a time, learner first.
func (w *world) checkMembers(before, after *control.Orders) {
	roles := []control.Role{control.Learner, control.Voter, control.Leaving, control.Gone}
	changing := 0
	for _, m := range after.Members {
		was := before.Member(m.Volume)
		switch fresh := was == nil || was.Name != m.Name; {
		case fresh && m.Role == control.Voter && !slices.Contains(w.etcd[0].learners, m.Volume):
			w.violate(EtcdKeepsQuorum, "%s is to vote without having been a learner", m.Name)
		case !fresh && slices.Index(roles, m.Role) < slices.Index(roles, was.Role):
			w.violate(EtcdKeepsQuorum, "%s goes back from %s to %s", m.Name, was.Role, m.Role)
		}
		if m.Role == control.Learner || m.Role == control.Leaving {
			changing++
		}
	}
	if changing > 1 {
		w.violate(EtcdKeepsQuorum, "%d members change at once", changing)
	}
}

// inherited reports whether an instance has its volume from one that was lost too late for the roll
// to know of it when it doomed this one. Its termination then prolongs that loss, and is not a new one.
func (w *world) inherited(i *instance) bool {
	return i.doomed != 0 && i.volume.freed >= i.doomed-w.Platform.Listing.Max
}

// lookedDead reports whether an instance had been out of touch for long when the roll gave it up.
func (w *world) lookedDead(i *instance) bool {
	decided := w.now
	if i.doomed != 0 {
		decided = i.doomed
	}
	return i.lastDead != 0 && decided-i.lastDead <= 5*time.Second
}
