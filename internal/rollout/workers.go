package rollout

import (
	"cmp"
	"slices"
	"time"

	"github.com/prusik-k8s/prusik/internal/fleet"
)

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
	room := g.Surge
	if g.Overlap {
		room *= 2
	}
	fresh, unpaired := r.supply(g, room)
	for _, i := range outdated {
		r.avoided[i.ID] = true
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
func (r *round) outdated(g Group) []fleet.Instance {
	var outdated []fleet.Instance
	for _, i := range r.byGroup[g.Name] {
		if i.InGroup && !r.fits(i, g) {
			outdated = append(outdated, i)
		}
	}
	return outdated
}

// supply keeps up to room replacements coming, each paired with an outdated instance.
// It returns their indexes in Launches, and the outdated instances that have none yet.
func (r *round) supply(g Group, room int) (fresh []int, unpaired []fleet.Instance) {
	unpaired = r.inOrderOfReplacement(r.outdated(g))
	var widowed []int
	for n, l := range r.Launches {
		if l.Dropped || l.Purpose != ForWorker || l.Group != g.Name || r.instances[l.Instance].InGroup {
			continue
		}
		if at := slices.IndexFunc(unpaired, func(i fleet.Instance) bool { return i.ID == l.Replaces }); at >= 0 {
			fresh, unpaired = append(fresh, n), slices.Delete(unpaired, at, at+1)
		} else {
			widowed = append(widowed, n)
		}
	}
	proving := r.Stage == Staging || r.Stage == Canary
	for _, n := range widowed { // the autoscaler or the spot market took the old one first
		l := &r.Launches[n]
		at := slices.IndexFunc(unpaired, func(i fleet.Instance) bool { return subnetFor(g, i) == l.Subnet })
		switch {
		case at >= 0:
			l.Replaces = unpaired[at].ID
			fresh, unpaired = append(fresh, n), slices.Delete(unpaired, at, at+1)
		case proving && l.Canary:
			fresh = append(fresh, n)
		default:
			l.drop(r.now)
		}
	}
	if proving {
		room = max(room, 1) // even a group that may not surge launches nothing unproven by itself
	} else {
		room -= r.departing(g)
	}
	for len(fresh) < room && len(unpaired) > 0 {
		r.start(ForWorker, g.Name, r.target(g), subnetFor(g, unpaired[0]), "").Replaces = unpaired[0].ID
		fresh, unpaired = append(fresh, len(r.Launches)-1), unpaired[1:]
	}
	if proving && !slices.ContainsFunc(fresh, func(n int) bool { return r.Launches[n].Canary }) {
		if len(fresh) == 0 { // an empty group may scale up one day
			r.start(ForWorker, g.Name, r.target(g), g.Subnets[0], "")
			fresh = append(fresh, len(r.Launches)-1)
		}
		canary := &r.Launches[fresh[0]]
		canary.Canary, canary.HealthySince = true, time.Time{} // so far it has passed no traffic
	}
	return fresh, unpaired
}

// departing counts the instances that are on their way out but still count against a user's maxSurge.
func (r *round) departing(g Group) int {
	n := 0
	for _, i := range r.byGroup[g.Name] {
		if l := r.launch(i.ID); !g.Overlap && !i.InGroup && (l == nil || l.Dropped) {
			n++
		}
	}
	return n
}

// inOrderOfReplacement puts broken instances first, and spreads each wave over the zones.
func (r *round) inOrderOfReplacement(instances []fleet.Instance) []fleet.Instance {
	rank, seen := make(map[string]int, len(instances)), map[string]int{}
	for _, i := range instances {
		if !r.dead(i) {
			seen[i.Subnet]++
			rank[i.ID] = seen[i.Subnet]
		}
	}
	slices.SortStableFunc(instances, func(a, b fleet.Instance) int { return cmp.Compare(rank[a.ID], rank[b.ID]) })
	return instances
}

// subnetFor keeps a replacement in the zone of the instance that it replaces, where its pods' volumes are.
func subnetFor(g Group, old fleet.Instance) string {
	if slices.Contains(g.Subnets, old.Subnet) {
		return old.Subnet
	}
	return g.Subnets[0]
}

// swapPairs drains, a wave at a time, the old instances whose replacements are healthy, and swaps the two.
func (r *round) swapPairs(g Group, fresh []int) {
	var ready []*Launch
	for _, n := range fresh {
		l := &r.Launches[n]
		r.letJoin(l)
		if l.HealthySince.IsZero() {
			continue
		}
		l.Phase = Accepted
		if r.seen.Nodes[l.Instance].Unproven && !r.Goal.CloudOnly {
			r.await(l.Instance, "node %s to be opened to workloads", l.Instance)
		} else if r.drainBegun(l.Replaces) {
			ready = slices.Insert(ready, 0, l)
		} else {
			ready = append(ready, l)
		}
	}
	for _, l := range ready[:min(len(ready), max(g.Surge, 1))] {
		if r.drain(r.instances[l.Replaces]) {
			l.Admitted = true
			r.take(Admit{New: l.Instance, Old: l.Replaces})
			r.await("", "%s to enter group %s", l.Instance, g.Name)
		}
	}
}

// spendUnavailable retires instances that have no replacement yet, as far as the user's maxUnavailable
// allows; the group then launches the new revision itself.
func (r *round) spendUnavailable(g Group, outdated, unpaired []fleet.Instance) {
	if g.Unavailable == 0 {
		return
	}
	short := r.short(g)
	// Drains that have begun come first, and go on even if a replacement has since been launched.
	begun := slices.DeleteFunc(slices.Clone(outdated), func(i fleet.Instance) bool { return !r.drainBegun(i.ID) })
	for _, i := range append(begun, unpaired...) {
		if _, covered := r.draining[i.ID]; covered || r.instances[i.ID].ID == "" || r.available(i) && short >= g.Unavailable {
			continue
		}
		if r.available(i) {
			short++
		}
		if r.drain(i) {
			r.doom(i, "it is drained")
		}
	}
}

// short counts the instances that a group lacks, if it is one whose instances go before they are replaced.
func (r *round) short(g Group) int {
	if g.Unavailable == 0 {
		return 0
	}
	group, _ := r.seen.Group(g.Name)
	short := group.Size
	for _, i := range r.byGroup[g.Name] {
		if i.InGroup && r.available(i) {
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
