package rollout

import (
	"slices"

	"github.com/prusik-k8s/prusik/internal/fleet"
)

// spendUnavailable retires instances that have no replacement yet, as far as the user's maxUnavailable
// allows; the group then launches the new revision itself.
func (r *round) spendUnavailable(g Group, outdated, unpaired []fleet.Instance) {
	if g.Unavailable == 0 || r.Baseline.NoQuorum {
		return
	}
	short := r.short(g)
	// Drains that have begun come first, and go on even if a replacement has since been launched.
	begun := slices.DeleteFunc(slices.Clone(outdated), func(i fleet.Instance) bool { return !r.drainBegun(i.ID) })
	for _, i := range append(begun, unpaired...) {
		if _, covered := r.draining[i.ID]; covered || !r.instances[i.ID].Live() {
			continue
		}
		if r.available(i) {
			if short >= g.Unavailable {
				continue
			}
			short++
		}
		if r.drain(i) {
			r.doom(i, "it is drained")
		}
	}
}

// short counts the instances that a group lacks, if it is one whose instances go before they are replaced.
func (r *round) short(g Group) int {
	if g.Unavailable == 0 || r.Baseline.NoQuorum { // without etcd nobody can join
		return 0
	}
	group, _ := r.seen.Group(g.Name)
	short := group.Size
	for _, i := range r.byGroup[g.Name] {
		reprieved := r.seen.Nodes[i.ID].Marks.Cordoned && r.fits(i, g) // an undo has yet to open it again
		if i.InGroup && r.available(i) && !reprieved {
			short--
		}
	}
	return max(short, 0)
}

// available reports whether a member counts towards its group's size. One that was broken before the roll is not its doing.
func (r *round) available(i fleet.Instance) bool { return i.Launched.Before(r.Started) || r.works(i) }

func (r *round) works(i fleet.Instance) bool {
	if r.Goal.CloudOnly {
		return r.seen.Reports[i.ID].Joined
	}
	return r.seen.Nodes[i.ID].Ready
}
