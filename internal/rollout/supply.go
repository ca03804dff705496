package rollout

import (
	"slices"
	"time"
)

// supply keeps up to room replacements coming, each paired with an outdated instance.
// It returns their indexes in Launches, and the outdated instances that have none yet.
func (r *round) supply(g Group, outdated []*machine, room int) (fresh []int, unpaired []*machine) {
	var widowed []int
	for _, n := range r.group(g.Name).newcomers {
		l := &r.Launches[n]
		switch old := r.instance(l.Replaces); {
		case l.Dropped:
		case old.InGroup && !old.paired && !r.fits(old, g):
			fresh, old.paired = append(fresh, n), true
		default:
			widowed = append(widowed, n)
		}
	}
	unpaired = slices.DeleteFunc(inOrderOfReplacement(outdated), func(i *machine) bool { return i.paired })
	proving := r.Stage == Staging || r.Stage == Canary
	for _, n := range widowed { // the autoscaler or the spot market took the old one first
		l := &r.Launches[n]
		at := slices.IndexFunc(unpaired, func(i *machine) bool { return subnetFor(g, i) == l.Subnet })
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
	for _, i := range r.group(g.Name).instances {
		if l := r.launch(i); !g.Overlap && !i.InGroup && (l == nil || l.Dropped) {
			n++
		}
	}
	return n
}

// inOrderOfReplacement puts broken instances first, and spreads each wave over the zones.
func inOrderOfReplacement(instances []*machine) []*machine {
	ordered := make([]*machine, 0, len(instances))
	var zones [][]*machine
	for _, i := range instances {
		zone := slices.IndexFunc(zones, func(zone []*machine) bool { return zone[0].Subnet == i.Subnet })
		switch {
		case i.dead():
			ordered = append(ordered, i)
		case zone < 0:
			zones = append(zones, append(make([]*machine, 0, len(instances)), i))
		default:
			zones[zone] = append(zones[zone], i)
		}
	}
	for turn := 0; len(ordered) < len(instances); turn++ {
		for _, zone := range zones {
			if turn < len(zone) {
				ordered = append(ordered, zone[turn])
			}
		}
	}
	return ordered
}

// subnetFor keeps a replacement in the zone of the instance that it replaces, where its pods' volumes are.
func subnetFor(g Group, old *machine) string {
	if slices.Contains(g.Subnets, old.Subnet) {
		return old.Subnet
	}
	return g.Subnets[0]
}
