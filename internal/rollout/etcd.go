package rollout

import (
	"slices"

	"github.com/prusik-k8s/prusik/internal/control"
	"github.com/prusik-k8s/prusik/internal/fleet"
)

// membership is what the leaders of the etcd clusters say, one view a cluster.
type membership [len(control.EtcdClusters)]control.EtcdView

func (views membership) all(holds func(control.EtcdView) bool) bool {
	return !slices.ContainsFunc(views[:], func(v control.EtcdView) bool { return !holds(v) })
}

func (views membership) votes(m control.Member) bool {
	return views.all(func(v control.EtcdView) bool { return slices.Contains(v.Voters, m.Volume) })
}

func (views membership) learns(m control.Member) bool {
	return views.all(func(v control.EtcdView) bool { return slices.Contains(v.Learners, m.Volume) })
}

func (views membership) lacks(m control.Member) bool {
	return views.all(func(v control.EtcdView) bool {
		return !slices.Contains(v.Voters, m.Volume) && !slices.Contains(v.Learners, m.Volume)
	})
}

// leaders returns the views of the newest leaders. led is false if a cluster has none,
// and current says that they have all acted on the latest orders.
func (r *round) leaders() (views membership, led, current bool) {
	for _, m := range r.Orders.Members {
		report, _ := r.report(r.holder(m).ID)
		for c, view := range report.Etcd {
			if view.Leader && view.Term >= views[c].Term {
				views[c] = view
			}
		}
	}
	led = views.all(func(v control.EtcdView) bool { return v.Leader })
	return views, led, led && views.all(func(v control.EtcdView) bool { return v.Seq == r.Orders.Seq })
}

// holder returns the instance that has a member's volume, or the zero Instance.
func (r *round) holder(m control.Member) fleet.Instance {
	for _, i := range r.byGroup[m.Group] {
		if i.Volume == m.Volume {
			return i
		}
	}
	return fleet.Instance{}
}

// healthy reports whether a member answers in every etcd cluster.
func (r *round) healthy(m control.Member) bool {
	report, _ := r.report(r.holder(m).ID)
	return membership(report.Etcd).all(func(v control.EtcdView) bool { return v.Healthy })
}

// keepsQuorum reports whether the voters would have a healthy majority with newcomers added
// and without the member on the volume leaving. A newcomer counts as down, as it does for etcd,
// which makes one exception: a lone voter could otherwise never be joined.
func (r *round) keepsQuorum(newcomers int, leaving string) bool {
	voters, up := 0, 0
	for _, m := range r.Orders.Members {
		if m.Role == control.Voter && m.Volume != leaving {
			voters++
			if r.healthy(m) {
				up++
			}
		}
	}
	return up > (voters+newcomers)/2 || voters == 1 && up == 1
}

// revive restarts lost voters on their volumes when etcd has no quorum. That is the one way back
// that cannot lose a write; forcing a smaller cluster can.
func (r *round) revive() {
	if _, led, _ := r.leaders(); led {
		r.Baseline.NoQuorum = false // from here on, a loss of quorum is news
		return
	}
	for _, g := range r.seats() {
		for _, m := range r.members(g) {
			if m.Role != control.Learner && slices.Contains(r.seen.Volumes, m.Volume) {
				r.reviveMember(g, *m)
			}
		}
	}
}

func (r *round) reviveMember(g Group, m control.Member) {
	if holder := r.holder(m); holder.Live() {
		if r.beyondHope(holder) {
			r.doom(holder, "it is dead and holds a volume that etcd needs")
		}
		return
	}
	if r.count(func(l Launch) bool { return l.Purpose == ForRevival && l.Volume == m.Volume }) > 0 {
		return
	}
	revision := r.pin(g)
	if r.Baseline.NoQuorum {
		revision = r.target(g) // the proven revision may be what is broken
	}
	r.touch(g)
	r.start(ForRevival, g.Name, revision, g.Subnets[0], m.Volume)
	r.logf("etcd has no quorum: restarting member %s on its volume", m.Name)
}

// beyondHope reports whether a voter's instance is known not to run it. Silence alone shows nothing:
// the instance may have lost only the state store, and be all that keeps the cluster up.
func (r *round) beyondHope(holder fleet.Instance) bool {
	if holder.State == fleet.Impaired {
		return true
	}
	report, _ := r.report(holder.ID)
	answers := len(report.Etcd[0].Voters) > 0
	return r.Baseline.NoQuorum && holder.Launched.Before(r.Started) && !answers
}
