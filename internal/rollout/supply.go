package rollout

import (
	"cmp"
	"slices"
	"time"

	"github.com/prusik-k8s/prusik/internal/fleet"
)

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
