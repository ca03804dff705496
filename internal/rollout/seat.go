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
func (r *round) occupant(g Group) (fleet.Instance, bool) {
	for _, i := range r.byGroup[g.Name] {
		if i.InGroup {
			return i, true
		}
	}
	return fleet.Instance{}, false
}

func (r *round) touch(g Group) {
	if !slices.Contains(r.Touched, g.Name) {
		r.Touched = append(r.Touched, g.Name)
	}
}
