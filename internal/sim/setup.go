package sim

import (
	"cmp"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/prusik-k8s/prusik/internal/control"
	"github.com/prusik-k8s/prusik/internal/fleet"
	"github.com/prusik-k8s/prusik/internal/release"
	"github.com/prusik-k8s/prusik/internal/rollout"
)

const (
	seatPrefix   = "seat"
	workerPrefix = "nodes"
	userProbe    = "https://shop.example"
)

// newWorld builds a running cluster, and the goal that the planner would make for it.
func newWorld(s Scenario, trace io.Writer) *world {
	w := &world{Scenario: s}
	w.Pods = cmp.Or(s.Pods, 2)
	w.clock = clock{now: start / 2, tick: s.Platform.Tick, rand: rand.New(rand.NewPCG(s.Seed, 2)), trace: trace}
	w.images, w.byID, w.tokens = map[string]*image{}, map[string]*instance{}, map[string]bool{}
	w.goal = rollout.Goal{CloudOnly: s.CloudOnly, Pace: s.Platform.Pace, Probes: []string{userProbe}}
	w.goal.From, w.goal.To = s.Change.sides()
	w.addons = w.goal.From.Addons
	w.record.Orders = control.Orders{Seq: 1, KubeletCeiling: w.goal.From.Version.Minor, Addons: w.addons}

	for n := range s.Seats {
		w.addSeat(n)
	}
	for n, workers := range s.Workers {
		w.addWorkers(n, workers)
	}
	w.published = newOrders(w.record.Orders.Clone())
	for _, i := range w.live {
		w.establish(i)
	}
	w.breakThings()
	w.plan()
	w.now, w.lastFault = start, start
	w.listGroups()
	w.listInstances()
	return w
}

func (c Change) sides() (from, to rollout.Side) {
	from = rollout.Side{Revision: "old", Version: release.Version{Minor: 33, Patch: 4}, Addons: "old"}
	to = rollout.Side{Revision: "new", Version: from.Version, Addons: "old"}
	switch c {
	case Minor:
		to.Version.Minor, to.Addons = 34, "new"
	case UnemulatedMinor:
		from.Version.Minor, to.Version.Minor, to.Addons = 30, 31, "new"
	case Patch:
		to.Version.Patch++
	case AddonsOnly:
		to.Addons = "new"
	}
	return from, to
}

func (w *world) addSeat(n int) {
	changes := slices.Contains([]Change{Minor, UnemulatedMinor, Patch}, w.Change) || w.Change == OneSeat && n == 0
	g := w.addGroup(fmt.Sprint(seatPrefix, n+1), 1, 1, changes)
	g.controlPlane, g.balanced = true, true
	i := w.launch(g, g.from, g.Subnets[0], true)
	v := &volume{name: "vol-" + g.Name, member: g.Name + "-0"}
	w.volumes = append(w.volumes, v)
	w.attach(i, v)
	w.record.Orders.Members = append(w.record.Orders.Members,
		control.Member{Name: v.member, Group: g.Name, Volume: v.name, Role: control.Voter, Serve: true})
	for c := range w.etcd {
		w.etcd[c].members = append(w.etcd[c].members, &etcdMember{name: v.member, volume: v, voter: true, caughtUp: true})
		w.etcd[c].describe()
	}
}

func (w *world) addWorkers(n int, workers Workers) {
	changes := slices.Contains([]Change{Minor, UnemulatedMinor, Patch, WorkersOnly}, w.Change)
	g := w.addGroup(fmt.Sprint(workerPrefix, n+1), workers.Size, max(workers.Subnets, 1), changes)
	g.settings, g.balanced = workers, workers.Balanced
	for n := range g.Size {
		w.launch(g, g.from, g.Subnets[n%len(g.Subnets)], true)
	}
}

func (w *world) addGroup(name string, size, subnets int, changes bool) *group {
	g := &group{Group: fleet.Group{Name: name, Size: size, Max: 2*size + 2, Subnets: []string{"a", "b", "c"}[:subnets]}}
	g.from = w.addImage(name+"/old", w.goal.From.Version.Minor)
	g.from.proven = true
	g.to, g.Revision = g.from, g.from.name
	if changes {
		g.to = w.addImage(name+"/new", w.goal.To.Version.Minor)
		if w.DefectIn != "" && strings.HasPrefix(name, w.DefectIn) {
			g.to.defect, g.to.lasts = w.Defect, w.draw(Span{w.tick, 3 * w.goal.Pace.Soak})
		}
	}
	w.groups = append(w.groups, g)
	return g
}

func (w *world) addImage(name string, minor int) *image {
	w.images[name] = &image{name: name, minor: minor}
	return w.images[name]
}

// establish makes an instance one that has been working for a while.
func (w *world) establish(i *instance) {
	i.up, i.orders, i.kubelet, i.passed = true, w.published, i.image.minor, true
	i.node = &node{Node: rollout.Node{Ready: true, Version: w.goal.From.Version}, pods: w.Pods}
	w.nodes = append(w.nodes, i)
	if i.ControlPlane {
		i.member = i.orders.Member(i.Volume)
		i.api = apiServer{running: true, minor: i.image.minor, served: true}
		i.addons.ID, i.registered = w.addons, true
	}
}

func (w *world) was(b Breakage) bool { return slices.Contains(w.Broken, b) }

func (w *world) breakThings() {
	workers := w.live[w.Seats:]
	if w.was(DeadWorker) && len(workers) > 0 {
		w.wreck(pick(w.rand, workers...))
	}
	if w.was(StrayWorker) && len(workers) > 0 {
		i := pick(w.rand, workers...)
		i.image = w.addImage("stray", i.image.minor)
		i.Revision = i.image.name
	}
	switch {
	case w.was(NoQuorum):
		for _, n := range w.rand.Perm(w.Seats)[:w.Seats/2+1] {
			w.wreck(w.live[n])
		}
		w.baseline.NoQuorum, w.seatHit = true, true
	case w.was(DeadSeat) && w.Seats > 1:
		w.wreck(pick(w.rand, w.live[:w.Seats]...))
	}
	if w.was(DeadProbe) {
		w.baseline.Probes = []string{userProbe}
	}
	w.baseline.NoDNS = w.was(DeadDNS)
}

// wreck makes an instance one that stopped working long ago, whether or not the cloud can tell.
func (w *world) wreck(i *instance) {
	i.up, i.wrecked, i.api = false, true, apiServer{}
	i.node.Ready, i.node.Dead = false, true
	if w.chance(50) {
		i.State = fleet.Impaired
	}
}

// plan fills in the goal's groups and scouts.
func (w *world) plan() {
	swaps := w.Change != WorkersOnly && w.Change != AddonsOnly
	for _, g := range w.groups {
		forced := len(w.goal.Forced)
		for _, i := range w.live {
			if i.group == g && (w.Change == Force || i.image != g.from || i.wrecked && i.ControlPlane && swaps) {
				w.goal.Forced = append(w.goal.Forced, i.ID)
			}
		}
		if g.from != g.to || len(w.goal.Forced) > forced {
			planned := g.plan()
			if planned.Outdated = g.Size; g.from == g.to {
				planned.Outdated = len(w.goal.Forced) - forced
			}
			w.goal.Groups = append(w.goal.Groups, planned)
		}
		// Only the defects that lie in the machine image reach a scout, and they make the image a distinct one.
		distinct := slices.Contains([]Defect{CannotLaunch, DoesNotBoot, NeverReports}, g.to.defect)
		if !g.controlPlane && w.Change != WorkersOnly && (len(w.goal.Scouts) == 0 || distinct) {
			scout := w.addImage(g.Name+"/scout", g.from.minor)
			if distinct {
				scout.defect = g.to.defect
			}
			w.goal.Scouts = append(w.goal.Scouts, rollout.Scout{Group: g.Name, Revision: scout.name, Subnet: g.Subnets[0]})
		}
		if g.to.defect != "" {
			w.excused = true
		}
	}
	rollout.NarrowWaves(w.goal.Groups)
	if w.Defect == CannotSave || w.goal.From.Addons != w.goal.To.Addons && (w.Defect == AddonsRefused || w.Defect == AddonsCrash) {
		w.excused = true
	}
}

func (g *group) plan() rollout.Group {
	planned := rollout.Group{Name: g.Name, ControlPlane: g.controlPlane, From: g.from.name, To: g.to.name, Subnets: g.Subnets}
	if g.controlPlane {
		return planned
	}
	planned.Surge, planned.Unavailable = g.settings.MaxSurge, g.settings.MaxUnavailable
	if planned.Surge == 0 && planned.Unavailable == 0 {
		planned.Surge, planned.Overlap = max(2, (g.Size+2)/3, len(g.Subnets)), true
	}
	return planned
}
