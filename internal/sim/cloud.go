package sim

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/prusik-k8s/prusik/internal/fleet"
	"github.com/prusik-k8s/prusik/internal/rollout"
)

type cloud struct {
	// launchesDone is when all launches so far would have been made, at the limit's steady rate.
	launchesDone time.Duration

	images map[string]*image
	groups []*group
	// instances holds all that there have ever been.
	instances, live []*instance
	byID            map[string]*instance
	volumes         []*volume
	// tokens are those that have launched an instance.
	tokens map[string]bool

	// listing is what the cloud tells, which trails what is so.
	listing            fleet.Fleet
	stale, groupsTrail bool
	relist             timer
}

// image is a node revision.
type image struct {
	name   string
	minor  int
	defect Defect
	// lasts is how long an instance works, if the defect is that it fails later.
	lasts time.Duration
	// proven says that an instance has shown what a pin needs.
	proven bool
}

type group struct {
	fleet.Group
	controlPlane, balanced bool
	settings               Workers
	from, to               *image
	// instances holds all that the group has ever had, inside or outside it, and members counts those inside now.
	instances []*instance
	members   int
	relaunch  timer
	// vacated counts the working members that the roll has terminated and that have no successor yet.
	vacated int
}

type volume struct {
	name   string
	holder *instance
	freed  time.Duration
	// member names the etcd member whose data is on the volume, and removed says which clusters have put it out.
	member  string
	removed [2]bool
}

type instance struct {
	fleet.Instance
	group *group
	image *image
	// wants is the volume that the instance was launched for.
	wants  string
	volume *volume
	// queued is how long the cloud's rate limit has held its launch up.
	queued time.Duration
	// hung is what the cloud's reachability check is about to find.
	hung bool
	// offered says that the API's load balancer has been given the instance, and registered that it uses it.
	offered, registered         bool
	register, deregister, check timer
	agent
	node *node
	history
}

func (w *world) runCloud() {
	for _, g := range w.groups {
		if w.after(g.members < g.Size, &g.relaunch, w.Platform.Relaunch) {
			i := w.launch(g, w.images[g.Revision], pick(w.rand, g.Subnets...), true)
			w.logf("cloud: group %s launches %s from %s", g.Name, i.ID, i.Revision)
		}
	}
	for _, i := range w.live {
		if w.after(i.ControlPlane && (i.InGroup || i.offered) && !i.registered, &i.register, w.Platform.Register) {
			i.registered, w.news = true, true
		}
		if w.after(i.Balanced, &i.deregister, w.Platform.Deregister) {
			i.Balanced, w.stale = false, true
		}
		if w.after(i.hung && i.State == fleet.Running, &i.check, Span{0, w.goal.Pace.Timeout / 4}) {
			i.State, i.impaired, w.stale = fleet.Impaired, w.now, true
		}
	}
	if w.after(w.stale, &w.relist, w.Platform.Listing) {
		// Groups are read before instances, so they may be the older part of a listing.
		if w.listInstances(); w.groupsTrail || !w.chance(25) {
			w.listGroups()
		} else {
			w.groupsTrail = true
		}
	}
}

func (w *world) listGroups() {
	w.listing.Groups = w.listing.Groups[:0]
	for _, g := range w.groups {
		w.listing.Groups = append(w.listing.Groups, g.Group)
	}
	w.stale, w.groupsTrail = false, false
}

func (w *world) listInstances() {
	l := &w.listing
	l.Instances, l.Volumes = l.Instances[:0], l.Volumes[:0]
	for _, i := range w.instances {
		l.Instances = append(l.Instances, i.Instance)
	}
	for _, v := range w.volumes {
		l.Volumes = append(l.Volumes, v.name)
	}
	w.news = true
}

func (w *world) launch(g *group, from *image, subnet string, inGroup bool) *instance {
	digits := 1
	if w.LongNames {
		digits = 17
	}
	i := &instance{group: g, image: from, Instance: fleet.Instance{
		ID: fmt.Sprintf("i-%0*d", digits, len(w.instances)+1), Group: g.Name, ControlPlane: g.controlPlane,
		Revision: from.name, Subnet: subnet, State: fleet.Running, Launched: w.time(),
	}}
	w.instances, w.live, w.byID[i.ID] = append(w.instances, i), append(w.live, i), i
	g.instances = append(g.instances, i)
	w.setInGroup(i, inGroup)
	extra := len(w.live)
	for _, g := range w.groups {
		extra -= g.Size
	}
	w.result.PeakExtra = max(w.result.PeakExtra, extra)
	return i
}

func (w *world) setInGroup(i *instance, in bool) {
	switch {
	case in && !i.InGroup:
		i.group.members++
	case !in && i.InGroup:
		i.group.members--
	}
	i.InGroup, w.stale = in, true
}

func (w *world) attach(i *instance, v *volume) {
	v.holder, i.volume, i.Volume, w.stale = i, v, v.name, true
}

func (w *world) volume(name string) *volume {
	if n := slices.IndexFunc(w.volumes, func(v *volume) bool { return v.name == name }); n >= 0 {
		return w.volumes[n]
	}
	return nil
}

func (w *world) group(name string) *group {
	return w.groups[slices.IndexFunc(w.groups, func(g *group) bool { return g.Name == name })]
}

// end is the death of an instance, by whatever hand.
func (w *world) end(i *instance) {
	if i.volume != nil {
		i.volume.holder, i.volume.freed = nil, w.now
	}
	w.setInGroup(i, false)
	i.State, i.Volume, i.Balanced = fleet.Gone, "", false
	i.volume, i.member, i.up, i.api, i.kubelet, i.ended = nil, nil, false, apiServer{}, 0, w.now
	w.live = slices.DeleteFunc(w.live, func(other *instance) bool { return other == i })
}

func (w *world) start(l fleet.Launch) error {
	if w.tokens[l.Token] {
		return nil
	}
	if l.NewVolume && w.volume(l.Volume) == nil {
		w.volumes, w.stale = append(w.volumes, &volume{name: l.Volume}), true
	}
	if w.images[l.Revision].defect == CannotLaunch {
		return errors.New("no such machine type in this zone")
	}
	i := w.launch(w.group(l.Group), w.images[l.Revision], l.Subnet, false)
	i.Token, i.wants, w.tokens[l.Token] = l.Token, l.Volume, true
	every := w.Platform.LaunchEvery
	w.launchesDone = max(w.launchesDone, w.now) + every
	i.queued = max(w.launchesDone-w.now-launchBurst*every, 0)
	w.logf("cloud: %s is launched from %s %s", i.ID, i.Revision, l.Volume)
	return nil
}

func (w *world) admit(step rollout.Admit) error {
	newcomer, old := w.byID[step.New], w.byID[step.Old]
	switch {
	case !newcomer.Live():
		return errors.New("the instance has gone")
	case newcomer.InGroup:
		return nil
	case old == nil && newcomer.group.members >= newcomer.group.Size:
		return errors.New("the group has no free place")
	case old != nil && !old.InGroup:
		return errors.New("the old instance is no longer in the group")
	}
	w.checkAdmission(newcomer)
	if newcomer.offered = true; !newcomer.registered && w.Platform.Register != (Span{}) && w.lastTarget(old) {
		return errors.New("the load balancer has yet to register it")
	}
	w.setInGroup(newcomer, true)
	newcomer.Balanced = false
	if old != nil {
		w.setInGroup(old, false)
		old.Balanced, old.offered, old.registered = old.group.balanced, false, false
	}
	w.logf("cloud: %s enters %s in the place of %q", newcomer.ID, newcomer.Group, step.Old)
	return nil
}

// lastTarget reports whether the API's load balancer has no other instance to use. The provider then keeps it there.
func (w *world) lastTarget(i *instance) bool {
	used := func(i *instance) bool { return i.registered && i.works() }
	return i != nil && used(i) && !slices.ContainsFunc(w.live, func(other *instance) bool { return other != i && used(other) })
}

func (w *world) terminate(i *instance) {
	if i.Live() {
		w.logf("cloud: %s is terminated", i.ID)
		w.checkTermination(i)
		w.end(i)
	}
}

func (w *world) pin(g *group, revision string) {
	if g.Revision != revision {
		w.logf("cloud: %s is pinned to %s", g.Name, revision)
		g.Revision, w.stale = revision, true
	}
}

func (w *world) deleteVolume(v *volume) error {
	if v == nil {
		return nil
	}
	if v.holder != nil {
		return errors.New("the volume is attached")
	}
	w.logf("cloud: %s is deleted", v.name)
	w.checkDataLoss(v, "deleted")
	w.volumes, w.stale = slices.DeleteFunc(w.volumes, func(other *volume) bool { return other == v }), true
	return nil
}
