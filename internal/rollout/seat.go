package rollout

import (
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

// swapControlPlane settles one seat at a time: the one under way, else the one in the worst state.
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
	slices.SortStableFunc(seats, func(a, b Group) int { return r.soundness(a) - r.soundness(b) })
	for _, g := range seats {
		if !r.settle(g) {
			return false
		}
	}
	return true
}

// soundness ranks a seat that has at most one member.
func (r *round) soundness(g Group) int {
	if members := r.members(g); len(members) > 0 {
		return r.usefulness(*members[0])
	}
	return 0
}

// usefulness ranks a member by its merits, each of which outweighs all that follow it.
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

// keepSeats mends a seat that has come apart after the swap. It asks nothing of the agents while none has.
func (r *round) keepSeats() bool {
	_, busy := r.busySeat()
	return !busy && !r.vacancy() || r.swapControlPlane()
}

// vacancy reports whether some seat has no keeper.
func (r *round) vacancy() bool {
	return slices.ContainsFunc(r.seats(), func(g Group) bool { return r.keeper(g) == nil })
}

// busySeat returns the seat that is in the middle of a change of membership, of which there is at most one,
// or else a seat whose keeper has yet to serve and to enter its group.
func (r *round) busySeat() (Group, bool) {
	seats := r.seats()
	views, _, _ := r.leaders()
	for _, g := range seats {
		members := r.members(g)
		// A member that has been told to serve has been seen to vote.
		changing := func(m *control.Member) bool { return !m.Serve && (m.Role != control.Voter || !views.votes(*m)) }
		if len(members) > 1 || slices.ContainsFunc(members, changing) {
			return g, true
		}
	}
	for _, g := range seats {
		if keeper := r.keeper(g); keeper != nil && (!keeper.Serve || !r.holder(*keeper).InGroup) {
			return g, true
		}
	}
	return Group{}, false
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

// orphaned reports whether a seat has a member in one of the roles whose volume is there for an instance to attach.
func (r *round) orphaned(group string, roles ...control.Role) bool {
	return slices.ContainsFunc(r.Orders.Members, func(m control.Member) bool {
		return m.Group == group && slices.Contains(roles, m.Role) && !r.holder(m).Live() && slices.Contains(r.seen.Volumes, m.Volume)
	})
}

// occupant returns the instance that a seat's group counts as its own.
func (r *round) occupant(g Group) (*machine, bool) {
	for _, i := range r.group(g.Name).instances {
		if i.InGroup {
			return i, true
		}
	}
	return &r.nobody, false
}

func (r *round) touch(g Group) {
	if !slices.Contains(r.Touched, g.Name) {
		r.Touched = append(r.Touched, g.Name)
	}
}
