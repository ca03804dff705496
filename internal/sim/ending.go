package sim

import (
	"slices"

	"github.com/prusik-k8s/prusik/internal/control"
	"github.com/prusik-k8s/prusik/internal/rollout"
)

// checkEnding holds the cluster, once at rest, to what the outcome says of it.
func (w *world) checkEnding() {
	j := w.record.Journal
	if !j.Over() {
		if len(w.serving) == 0 && !w.seatHit {
			w.violate(Promise, "the roll is %s with the cluster down", j.Outcome)
		}
		return
	}
	broken, side := Promise, w.goal.To
	if j.Outcome == rollout.RolledBack {
		if broken = WayBackIsStated; !j.PastReturn() {
			side = w.goal.From
		}
		if j.Undoing == nil || j.Undoing.Message == "" {
			w.violate(broken, "the roll was undone and does not say why")
		}
	}
	for _, g := range w.groups {
		want := g.from
		if j.Outcome == rollout.Finished || g.controlPlane && j.PastReturn() {
			want = g.to
		}
		w.checkGroup(broken, g, want)
	}
	w.checkSeats(broken)
	orders := w.published
	if w.addons != side.Addons || orders.Addons != side.Addons || orders.KubeletCeiling != side.Version.Minor {
		w.violate(broken, "the add-ons are %s and the kubelet ceiling is 1.%d", w.addons, orders.KubeletCeiling)
	}
	if orders.Emulate != 0 || len(orders.Joining) > 0 || orders.Snapshot != "" || orders.Watched {
		w.violate(broken, "orders are left over: %+v", orders.Orders)
	}
}

func (w *world) checkGroup(broken Invariant, g *group, want *image) {
	if g.Revision != want.name {
		w.violate(broken, "%s is left pinned to %s", g.Name, g.Revision)
	}
	finished := w.record.Outcome == rollout.Finished
	if finished && w.catchable(want) {
		w.violate(JudgeRegressions, "the roll finished on %s, which has the defect: %s", want.name, want.defect)
	}
	for _, i := range g.instances {
		switch forced := slices.Contains(w.goal.Forced, i.ID); {
		case !i.Live():
		case !i.InGroup:
			w.violate(broken, "%s is left outside its group", i.ID)
		case forced && finished || !forced && i.image != want:
			w.violate(broken, "%s is left on %s", i.ID, i.Revision)
		case i.wrecked || i.image.defect != "" || w.leftDown():
		case i.node == nil && w.Defect == LosesName && w.hopeless(): // there was no way back from what keeps it out
		case i.node == nil || !i.node.Ready:
			w.violate(broken, "%s is left without a ready node", i.ID)
		case !w.CloudOnly && i.node.Marks != rollout.Marks{} || i.node.Unproven:
			w.violate(broken, "node %s is left as %+v", i.ID, i.node.Node)
		}
	}
}

// leftDown reports whether the API is down with good reason: the roll was to cure that and was undone,
// or a control-plane instance has hung and the cloud had not noticed when the roll ended.
func (w *world) leftDown() bool {
	unnoticed := func(i *instance) bool {
		return i.ControlPlane && i.hung && i.impaired >= start+w.result.Took-w.Platform.Listing.Max
	}
	return len(w.serving) == 0 && (w.baseline.NoQuorum && w.record.Outcome == rollout.RolledBack || slices.ContainsFunc(w.live, unnoticed))
}

// catchable reports whether a roll has the means to see an image's defect in time.
func (w *world) catchable(m *image) bool {
	everySeat := w.Seats == 1 || w.DefectIn == seatPrefix && w.Change != OneSeat
	switch m.defect {
	case "", FailsLater, BreaksProbe:
		return false // the last two can begin after the roll has ended
	case DropsTraffic:
		return !w.CloudOnly && !w.baseline.NoDNS
	case RejectsCredential:
		return !w.CloudOnly
	case Unreachable:
		return !w.CloudOnly && everySeat
	case LosesName:
		return len(w.goal.Scouts) > 0 && everySeat
	}
	return true
}

func (w *world) checkSeats(broken Invariant) {
	for c := range w.etcd {
		if e := &w.etcd[c]; len(e.voters) != w.Seats || len(e.learners) > 0 {
			w.violate(broken, "etcd is left with voters %v and learners %v", e.voters, e.learners)
		}
	}
	for _, v := range w.volumes {
		m := w.published.Member(v.name)
		switch i := v.holder; {
		case m == nil || m.Role != control.Voter:
			w.violate(broken, "volume %s is left over", v.name)
		case i == nil || !i.wrecked && !w.serves(i) && !w.leftDown():
			w.violate(broken, "member %s is left without an API server", m.Name)
		}
	}
}
