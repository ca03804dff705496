package rollout

import (
	"github.com/prusik-k8s/prusik/internal/control"
)

// settle takes the next step towards a seat with one member, on an instance that fits, serving and in its group.
func (r *round) settle(g Group) bool {
	views, _, current := r.leaders()
	if !current {
		return r.await("", "etcd to have a leader that has the latest orders")
	}
	for _, m := range r.members(g) {
		if m.Role == control.Leaving {
			return r.awaitRemoval(m, views)
		}
	}
	keeper := r.keeper(g)
	if keeper == nil {
		return r.enlist(g)
	}
	holder := r.holder(*keeper)
	return r.promote(keeper, holder, views) && r.serve(g, keeper, holder) && r.admit(g, holder) && r.dismissOthers(g, keeper)
}

func (r *round) promote(m *control.Member, holder *machine, views membership) bool {
	if m.Role == control.Learner {
		if !views.learns(*m) && !r.keepsQuorum(1, "") {
			return r.dismiss(m) // a voter has failed since the order was given, and must be seen to first
		}
		if !views.learns(*m) || !r.healthy(*m) {
			return r.await(holder.ID, "learner %s to copy the data", m.Name)
		}
		m.Role = control.Voter
		return false
	}
	if !views.votes(*m) {
		return r.await(holder.ID, "learner %s to be promoted", m.Name)
	}
	return true
}

func (r *round) serve(g Group, m *control.Member, holder *machine) bool {
	if !m.Serve {
		// Without emulation, the first new API server may write what the old one cannot read.
		if r.Goal.ChangesMinor() && !r.Goal.Emulates() && r.forward(g) {
			if !r.Committed {
				r.passReturn()
			}
			if !r.pinned(true) {
				return false
			}
		}
		m.Serve = true
		r.logf("%s is a voter; starting its API server", holder.ID)
		return false
	}
	if report, _ := r.report(holder.ID); !report.API.Serving || report.API.Seq != r.Orders.Seq {
		return r.await(holder.ID, "the API server on %s", holder.ID)
	}
	return true
}

func (r *round) admit(g Group, holder *machine) bool {
	if holder.InGroup {
		return true
	}
	if l := r.launch(holder); l != nil && l.Purpose == ForRevival {
		l.Phase = Accepted // it served before it was listed as joining, so its Node may have no taint
	}
	old, _ := r.occupant(g)
	r.take(Admit{New: holder.ID, Old: old.ID})
	return r.await("", "%s to enter group %s", holder.ID, g.Name)
}

func (r *round) dismissOthers(g Group, keeper *control.Member) bool {
	for _, m := range r.members(g) {
		if m != keeper {
			return r.dismiss(m)
		}
	}
	return true
}

// dismiss stops a member's API server, whose requests would hang without it, and then has it removed.
func (r *round) dismiss(m *control.Member) bool {
	if m.Role == control.Voter && !r.keepsQuorum(0, m.Volume) {
		return r.await("", "enough healthy etcd voters to remove member %s", m.Name)
	}
	if m.Serve {
		m.Serve = false
		return false
	}
	holder := r.holder(*m)
	if report, heard := r.report(holder.ID); heard && (report.API.Running || report.API.Seq != r.Orders.Seq) {
		if !r.overdue("the API server on " + holder.ID + " to stop") {
			return false
		}
	}
	m.Role = control.Leaving
	return false
}

func (r *round) awaitRemoval(m *control.Member, views membership) bool {
	if !views.lacks(*m) {
		return r.await("", "member %s to leave etcd", m.Name)
	}
	m.Role = control.Gone
	r.logf("member %s has left etcd", m.Name)
	return false
}
