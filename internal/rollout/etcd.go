package rollout

import (
	"slices"

	"github.com/prusik-k8s/prusik/internal/control"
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

// holder returns the instance that has a member's volume, or one that is not live.
func (r *round) holder(m control.Member) *machine {
	for _, i := range r.group(m.Group).instances {
		if i.Volume == m.Volume {
			return i
		}
	}
	return &r.nobody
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
