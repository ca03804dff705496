package rollout

import (
	"slices"
	"strconv"
	"strings"

	"github.com/prusik-k8s/prusik/internal/fleet"
)

// machine is a listed instance, with all that a round knows of it. A round looks at each several
// times, and in a large cluster it would spend most of its time looking these up.
type machine struct {
	*fleet.Instance
	// node is set if the instance has joined.
	node   Node
	joined bool
	// launch is the index in Launches of the one that made it, or -1.
	launch         int
	forced, doomed bool
	// paired says that its replacement is on the way, and avoided that new pods are to prefer other nodes.
	paired, avoided bool
}

// spared reports whether the instance exists and is not about to be terminated.
func (i *machine) spared() bool { return i.Live() && !i.doomed }

// dead reports whether the instance is known to do no work.
func (i *machine) dead() bool { return i.State == fleet.Impaired || i.node.Dead }

// index joins the listing with the journal and the Nodes. Of the instances that have gone, it keeps the roll's own.
func (r *round) index() {
	size := len(r.seen.Instances)
	r.byID, r.live, r.groups = make(map[string]*machine, size), make([]*machine, 0, size), make(map[string]*group, len(r.seen.Groups))
	r.made = slices.Repeat([]*machine{&r.nobody}, len(r.Launches))
	machines := make([]machine, size)
	for n := range machines {
		listed := &r.seen.Instances[n]
		if launch := r.launchOf(listed.Token); launch >= 0 || listed.Live() {
			machines[n].Instance, machines[n].launch = listed, launch
			r.add(&machines[n])
		}
	}
	for _, id := range r.Goal.Forced {
		if i := r.byID[id]; i != nil {
			i.forced = true
		}
	}
	for _, id := range r.Doomed {
		if i := r.byID[id]; i != nil {
			i.doomed = true
		}
	}
	for n := range r.seen.Groups {
		r.group(r.seen.Groups[n].Name).listed = &r.seen.Groups[n]
	}
	for _, g := range r.groups {
		g.instances = slices.DeleteFunc(g.instances, func(i *machine) bool { return i.doomed })
	}
	for n := range r.Launches {
		if l, i := &r.Launches[n], r.made[n]; !l.Dropped && l.Purpose == ForWorker && (!i.InGroup || !i.spared()) {
			g := r.group(l.Group)
			g.newcomers = append(g.newcomers, n)
		}
	}
}

func (r *round) add(i *machine) {
	r.byID[i.ID] = i
	if l := r.launch(i); l != nil {
		l.Instance, r.made[i.launch] = i.ID, i
	}
	if i.Live() {
		i.node, i.joined = r.seen.Nodes[i.ID]
		g := r.group(i.Group)
		r.live, g.instances = append(r.live, i), append(g.instances, i)
	}
}

// group is what an instance group had when the round began.
type group struct {
	// listed is nil if the cloud has no such group.
	listed *fleet.Group
	// instances are the spared ones, in the cloud's order.
	instances []*machine
	// newcomers are the indexes in Launches of the workers that have yet to enter it.
	newcomers []int
}

func (r *round) group(name string) *group {
	g := r.groups[name]
	if g == nil {
		g = &group{}
		r.groups[name] = g
	}
	return g
}

// listed returns an instance in any state. One that is not known is like one that has gone.
func (r *round) listed(id string) *machine {
	if i := r.byID[id]; i != nil {
		return i
	}
	return &r.nobody
}

// instance returns a spared instance, or one that is not live and in no group.
func (r *round) instance(id string) *machine {
	if i := r.listed(id); i.spared() {
		return i
	}
	return &r.nobody
}

// launch returns the launch that made an instance, or nil. The pointer is good until the next launch is added.
func (r *round) launch(i *machine) *Launch {
	if i.launch < 0 {
		return nil
	}
	return &r.Launches[i.launch]
}

// token names the launch that is to have an index in Launches.
func (r *round) token(index int) string { return r.ID + "-" + strconv.Itoa(index+1) }

// launchOf returns the index of a token's launch, or -1.
func (r *round) launchOf(token string) int {
	if token == "" {
		return -1
	}
	n, _ := strconv.Atoi(token[strings.LastIndexByte(token, '-')+1:])
	if n < 1 || n > len(r.Launches) || r.Launches[n-1].Token != token {
		return -1
	}
	return n - 1
}
