package rollout

import (
	"slices"
)

// spendUnavailable retires instances that have no replacement yet, as far as the user's maxUnavailable
// allows; the group then launches the new revision itself.
func (r *round) spendUnavailable(g Group, outdated, unpaired []*machine) {
	if g.Unavailable == 0 || r.Baseline.NoQuorum {
		return
	}
	short := r.short(g)
	// Drains that have begun come first, and go on even if a replacement has since been launched.
	begun := slices.DeleteFunc(slices.Clone(outdated), func(i *machine) bool { return !r.drainBegun(i.ID) })
	for _, i := range append(begun, unpaired...) {
		if _, covered := r.draining[i.ID]; covered || i.doomed {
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
	group, short := r.group(g.Name), 0
	if group.listed != nil {
		short = group.listed.Size
	}
	for _, i := range group.instances {
		reprieved := i.node.Marks.Cordoned && r.fits(i, g) // an undo has yet to open it again
		if i.InGroup && r.available(i) && !reprieved {
			short--
		}
	}
	return max(short, 0)
}

// available reports whether a member counts towards its group's size. One that was broken before the roll is not its doing.
func (r *round) available(i *machine) bool { return i.Launched.Before(r.Started) || r.works(i) }

func (r *round) works(i *machine) bool {
	if r.Goal.CloudOnly {
		return r.seen.Reports[i.ID].Joined
	}
	return i.node.Ready
}
