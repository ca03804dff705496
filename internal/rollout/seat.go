package rollout

import (
	"fmt"
	"slices"

	"github.com/prusik-k8s/prusik/internal/control"
	"github.com/prusik-k8s/prusik/internal/fleet"
)

// A control-plane group is a seat: one instance, whose volume holds one etcd member.

// seats returns the groups whose seat is to be brought to its target.
func (r *round) seats() []Group {
	return slices.DeleteFunc(r.Goal.groups(true), func(g Group) bool {
		return !r.forward(g) && !slices.Contains(r.Touched, g.Name)
	})
}

// swapControlPlane settles one seat at a time: the one under way, else broken ones, else the next.
func (r *round) swapControlPlane() bool {
	seats := r.seats()
	if len(seats) == 0 {
		return true
	}
	if r.Goal.Emulates() && !r.Committed && !r.Released {
		r.Orders.Emulate = r.Goal.From.Version.Minor
	}
	r.revive()
	if g, busy := r.busySeat(); busy {
		return r.settle(g)
	}
	broken := slices.DeleteFunc(slices.Clone(seats), func(g Group) bool {
		return slices.ContainsFunc(r.members(g), func(m *control.Member) bool { return r.healthy(*m) })
	})
	for _, g := range append(broken, seats...) {
		if !r.settle(g) {
			return false
		}
	}
	return true
}

// keepSeats mends a seat that has come apart after the swap. It asks nothing of the agents while none has.
func (r *round) keepSeats() bool {
	_, busy := r.busySeat()
	vacant := slices.ContainsFunc(r.seats(), func(g Group) bool { return r.keeper(g) == nil })
	return !busy && !vacant || r.swapControlPlane()
}

// busySeat returns the seat that is in the middle of a change of membership, of which there is at most one,
// or else a seat whose group would not notice if it lost its member.
func (r *round) busySeat() (Group, bool) {
	seats := r.seats()
	for _, g := range seats {
		// A member is told to serve only once it is seen to vote, and to stop before it leaves.
		if members := r.members(g); len(members) > 1 || len(members) == 1 && !members[0].Serve {
			return g, true
		}
	}
	for _, g := range seats {
		if keeper := r.keeper(g); keeper != nil && !r.holder(*keeper).InGroup {
			return g, true
		}
	}
	return Group{}, false
}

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

// members returns a seat's members that are, or may still be, in etcd.
func (r *round) members(g Group) []*control.Member {
	var members []*control.Member
	for n := range r.Orders.Members {
		if m := &r.Orders.Members[n]; m.Group == g.Name && m.Role != control.Gone {
			members = append(members, m)
		}
	}
	return members
}

// keeper returns the member that is to stay in a seat, or nil if none of them is on an instance that fits.
func (r *round) keeper(g Group) *control.Member {
	var keeper *control.Member
	for _, m := range r.members(g) {
		holder := r.holder(*m)
		if m.Role != control.Leaving && holder.State == fleet.Running && r.fits(holder, g) && (keeper == nil || holder.InGroup) {
			keeper = m
		}
	}
	return keeper
}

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
	if l := r.launch(candidate.ID); l != nil {
		r.letJoin(l)
	}
	r.logf("%s joins etcd as learner %s", candidate.ID, m.Name)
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

func (r *round) usefulness(m control.Member) int {
	holder := r.holder(m)
	report, _ := r.report(holder.ID)
	score := 0
	for _, merit := range []bool{m.Role == control.Voter, r.healthy(m), m.Serve && report.API.Serving, m.Serve, holder.InGroup} {
		if score *= 2; merit {
			score++
		}
	}
	return score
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

// orphaned reports whether a seat has a member in one of the roles whose volume is there for an instance to attach.
func (r *round) orphaned(group string, roles ...control.Role) bool {
	return slices.ContainsFunc(r.Orders.Members, func(m control.Member) bool {
		return m.Group == group && slices.Contains(roles, m.Role) && !r.holder(m).Live() && slices.Contains(r.seen.Volumes, m.Volume)
	})
}

// occupant returns the instance that a seat's group counts as its own.
func (r *round) occupant(g Group) (fleet.Instance, bool) {
	for _, i := range r.byGroup[g.Name] {
		if i.InGroup {
			return i, true
		}
	}
	return fleet.Instance{}, false
}

// candidate returns an instance that is ready to take a seat: a staged one, or one that was held.
// If none is ready or on its way, it launches one.
func (r *round) candidate(g Group) (fleet.Instance, bool) {
	for _, i := range r.byGroup[g.Name] {
		m, l := r.Orders.Member(i.Volume), r.launch(i.ID)
		staged := l != nil && !l.Dropped && l.Purpose == ForSeat && l.Phase != Booting && i.Volume == l.Volume && m == nil
		held := m != nil && m.Role == control.Gone
		if _, heard := r.report(i.ID); heard && (staged || held) && i.State == fleet.Running && r.fits(i, g) {
			return i, true
		}
	}
	for _, l := range r.Launches {
		if l.Dropped || l.Purpose != ForSeat || l.Group != g.Name || r.Orders.Member(l.Volume) != nil {
			continue
		}
		if l.Phase != Booting {
			r.await(l.Instance, "%s to report", l.Instance)
		}
		return fleet.Instance{}, false
	}
	r.start(ForSeat, g.Name, r.target(g), g.Subnets[0], "")
	return fleet.Instance{}, false
}

func (r *round) promote(m *control.Member, holder fleet.Instance, views membership) bool {
	if m.Role == control.Learner {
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

func (r *round) serve(g Group, m *control.Member, holder fleet.Instance) bool {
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

func (r *round) admit(g Group, holder fleet.Instance) bool {
	if holder.InGroup {
		return true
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

func (r *round) touch(g Group) {
	if !slices.Contains(r.Touched, g.Name) {
		r.Touched = append(r.Touched, g.Name)
	}
}
