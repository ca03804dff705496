package rollout

import "slices"

// replaceWorkers rolls all worker groups at once, in waves.
func (r *round) replaceWorkers() bool {
	if !r.pinned(false) {
		return false
	}
	done := true
	for _, g := range r.Goal.groups(false) {
		done = r.replaceGroup(g) && done
	}
	return done
}

func (r *round) replaceGroup(g Group) bool {
	outdated := r.outdated(g)
	if (len(outdated) > 0 || r.short(g) > 0) && r.apiAway() {
		return r.awaitAPI()
	}
	fresh, unpaired := r.supply(g, outdated, g.room())
	for _, i := range outdated {
		i.avoided = true
	}
	r.swapPairs(g, fresh)
	r.spendUnavailable(g, outdated, unpaired)
	if len(outdated) > 0 && len(fresh) > 0 || len(r.draining) > 0 && len(outdated) > 0 {
		return r.note("%d instances of %s to be replaced", len(outdated), g.Name)
	}
	if len(outdated) > 0 || r.short(g) > 0 {
		return r.await("", "group %s to make up its size with %d instances to go", g.Name, len(outdated))
	}
	return true
}

// outdated returns the members of a group that are to be replaced.
func (r *round) outdated(g Group) []*machine {
	return slices.DeleteFunc(slices.Clone(r.group(g.Name).instances), func(i *machine) bool { return !i.InGroup || r.fits(i, g) })
}

// swapPairs drains, a wave at a time, the old instances whose replacements are healthy, and swaps the two.
func (r *round) swapPairs(g Group, fresh []int) {
	var begun, ready []*Launch
	for _, n := range fresh {
		l := &r.Launches[n]
		r.letJoin(l)
		if l.HealthySince.IsZero() {
			continue
		}
		l.Phase = Accepted
		if r.made[n].node.Unproven && !r.Goal.CloudOnly {
			r.await(l.Instance, "node %s to be opened to workloads", l.Instance)
		} else if r.drainBegun(l.Replaces) {
			begun = append(begun, l)
		} else {
			ready = append(ready, l)
		}
	}
	ready = append(begun, ready...)
	for _, l := range ready[:min(len(ready), max(g.Surge, 1))] {
		if r.drain(r.instance(l.Replaces)) {
			l.Admitted = true
			r.take(Admit{New: l.Instance, Old: l.Replaces})
			r.await("", "%s to enter group %s", l.Instance, g.Name)
		}
	}
}
