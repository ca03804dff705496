package rollout

import (
	"fmt"
	"slices"

	"github.com/prusik-k8s/prusik/internal/control"
	"github.com/prusik-k8s/prusik/internal/fleet"
)

// enlist gives a seat that has no keeper a learner.
func (r *round) enlist(g Group) bool {
	if replacement, healing := r.healing(g); healing {
		return r.await(replacement, "group %s to put a new instance on its volume", g.Name)
	}
	if surplus := r.surplus(g); surplus != nil {
		return r.dismiss(surplus)
	}
	candidate, ready := r.candidate(g)
	if !ready {
		return r.note("an instance for %s to boot and test itself", g.Name)
	}
	for _, m := range r.members(g) {
		if !r.healthy(*m) { // a dead voter counts against the quorum that adding a member needs
			r.touch(g)
			return r.dismiss(m)
		}
	}
	if !r.keepsQuorum(1, "") {
		return r.await("", "enough healthy etcd voters to add a member")
	}
	r.touch(g)
	r.Orders.Members = slices.DeleteFunc(r.Orders.Members, func(m control.Member) bool { return m.Volume == candidate.Volume })
	m := control.Member{
		Name:  fmt.Sprintf("%s-%d", candidate.Volume, r.Orders.Seq+1),
		Group: g.Name, Volume: candidate.Volume, Role: control.Learner, KubeletFrom: g.From,
	}
	r.Orders.Members = append(r.Orders.Members, m)
	if l := r.launch(candidate); l != nil {
		r.letJoin(l)
	}
	r.logAct(Joined, candidate.Group, "%s joins etcd as learner %s", candidate.ID, m.Name)
	return false
}

// surplus returns the member that must go before a seat can take another: a learner, since etcd has
// room for only one, or the less useful of two voters.
func (r *round) surplus(g Group) *control.Member {
	members := r.members(g)
	if len(members) == 0 || len(members) == 1 && members[0].Role == control.Voter {
		return nil
	}
	return slices.MinFunc(members, func(a, b *control.Member) int { return r.usefulness(*a) - r.usefulness(*b) })
}

// healing reports whether the group's own replacement for a lost instance is about to make a keeper.
func (r *round) healing(g Group) (replacement string, healing bool) {
	orphaned := r.orphaned(g.Name, control.Voter)
	i, filled := r.occupant(g)
	if !filled {
		return "", orphaned && r.pin(g) == r.target(g)
	}
	return i.ID, orphaned && i.Volume == "" && i.State == fleet.Running && r.fits(i, g)
}

// candidate returns an instance that is ready to take a seat: a staged one, or one that was held.
// If none is ready or on its way, it launches one.
func (r *round) candidate(g Group) (*machine, bool) {
	for _, i := range r.group(g.Name).instances {
		m, l := r.Orders.Member(i.Volume), r.launch(i)
		staged := l != nil && !l.Dropped && l.Purpose == ForSeat && l.Phase != Booting && i.Volume == l.Volume && m == nil
		held := m != nil && m.Role == control.Gone
		if report, heard := r.report(i.ID); heard && (staged || held) && i.State == fleet.Running && r.fits(i, g) {
			// On old orders it would start its new member under the old name, which no order would ever remove.
			return i, staged || report.API.Seq == r.Orders.Seq || r.await(i.ID, "%s to give up member %s", i.ID, m.Name)
		}
	}
	for n := range r.Launches {
		l := &r.Launches[n]
		if l.Dropped || l.Purpose != ForSeat || l.Group != g.Name || r.Orders.Member(l.Volume) != nil {
			continue
		}
		if l.Phase != Booting {
			r.await(l.Instance, "%s to report", l.Instance)
		}
		return nil, false
	}
	r.start(ForSeat, g.Name, r.target(g), g.Subnets[0], "")
	return nil, false
}
