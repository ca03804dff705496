package rollout

import (
	"slices"

	"github.com/prusik-k8s/prusik/internal/control"
	"github.com/prusik-k8s/prusik/internal/fleet"
)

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
	if r.count(func(l *Launch) bool { return l.Purpose == ForRevival && l.Volume == m.Volume }) > 0 {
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
func (r *round) beyondHope(holder *machine) bool {
	if holder.State == fleet.Impaired {
		return true
	}
	// A last word that knew of a leader dates from before the quorum was lost.
	view := r.seen.Reports[holder.ID].Etcd[0]
	_, heard := r.report(holder.ID)
	answers := len(view.Voters) > 0 && (heard || !view.Healthy)
	return r.Baseline.NoQuorum && holder.Launched.Before(r.Started) && !answers
}
