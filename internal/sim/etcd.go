package sim

import (
	"slices"

	"github.com/prusik-k8s/prusik/internal/control"
)

type etcdCluster struct {
	members []*etcdMember
	leader  *etcdMember
	term    uint64
	// voters and learners name the members' volumes, as reports do.
	voters, learners []string
	elect, change    timer
}

type etcdMember struct {
	// name is empty until the member has started.
	name                     string
	volume                   *volume
	voter, caughtUp, running bool
	catchUp                  timer
}

func (w *world) runEtcd(c int) {
	e := &w.etcd[c]
	for _, m := range e.members {
		w.runMember(c, m)
	}
	quorum := e.hasQuorum(0, nil)
	if e.leader != nil && (!e.leader.running || !quorum) {
		w.logf("etcd %s: no leader", control.EtcdClusters[c])
		e.leader = nil
	}
	if w.after(e.leader == nil && quorum, &e.elect, w.Platform.Elect) {
		w.elect(c)
	}
	change := w.nextChange(c)
	if w.after(change != nil, &e.change, w.Platform.Reconfigure) {
		change()
		e.describe()
		w.logf("etcd %s: voters %v, learners %v", control.EtcdClusters[c], e.voters, e.learners)
	}
}

func (w *world) runMember(c int, m *etcdMember) {
	v, i := m.volume, m.volume.holder
	ordered := i != nil && i.member != nil && i.member.Role != control.Gone && i.member.Name == v.member
	// etcd never lets the data of a member that it has removed back in.
	m.running = ordered && i.works() && !v.removed[c] && (m.name == "" || m.name == v.member)
	if m.running {
		m.name = v.member
	}
	if w.after(m.running && !m.caughtUp && w.etcd[c].leader != nil, &m.catchUp, w.Platform.CatchUp) {
		m.caughtUp = true
	}
}

// hasQuorum reports whether a majority would run with newcomers, which count as down, and without one member.
func (e *etcdCluster) hasQuorum(newcomers int, without *etcdMember) bool {
	voters, up := newcomers, 0
	for _, m := range e.members {
		if m.voter && m != without {
			voters++
			if m.running {
				up++
			}
		}
	}
	return up > voters/2
}

// elect gives the lead to a running voter that does not have it.
func (w *world) elect(c int) {
	e := &w.etcd[c]
	candidates := slices.DeleteFunc(slices.Clone(e.members), func(m *etcdMember) bool { return !m.voter || !m.running || m == e.leader })
	e.leader = pick(w.rand, candidates...)
	e.term++
	w.logf("etcd %s: %s leads", control.EtcdClusters[c], e.leader.volume.holder.ID)
}

// nextChange returns what the leader's agent would do about its own copy of the orders, if etcd allows it.
func (w *world) nextChange(c int) func() {
	e := &w.etcd[c]
	if e.leader == nil {
		return nil
	}
	for n := range e.leader.volume.holder.orders.Members {
		ordered := &e.leader.volume.holder.orders.Members[n]
		m := e.find(ordered)
		switch stays := ordered.Role == control.Learner || ordered.Role == control.Voter; {
		case m == nil:
			if stays && len(e.learners) == 0 && !e.has(ordered.Volume) && (len(e.voters) == 1 || e.hasQuorum(1, nil)) {
				return func() { w.addLearner(c, ordered.Volume) }
			}
		case stays:
			if ordered.Role == control.Voter && !m.voter && m.running && m.caughtUp {
				return func() { m.voter = true }
			}
		case !m.voter || e.hasQuorum(0, m):
			return func() { w.removeMember(c, m) }
		}
	}
	return nil
}

func (w *world) addLearner(c int, name string) {
	v := w.volume(name)
	if v == nil { // etcd takes any address
		v = &volume{name: name}
	}
	w.etcd[c].members = append(w.etcd[c].members, &etcdMember{volume: v})
}

func (w *world) removeMember(c int, m *etcdMember) {
	e := &w.etcd[c]
	if m == e.leader {
		w.elect(c)
		return
	}
	if m.name == m.volume.member && m.name != "" {
		m.volume.removed[c] = true
	}
	e.members = slices.DeleteFunc(e.members, func(other *etcdMember) bool { return other == m })
}

func (e *etcdCluster) find(ordered *control.Member) *etcdMember {
	for _, m := range e.members {
		if m.name == ordered.Name || m.name == "" && m.volume.name == ordered.Volume {
			return m
		}
	}
	return nil
}

func (e *etcdCluster) has(volume string) bool {
	return slices.Contains(e.voters, volume) || slices.Contains(e.learners, volume)
}

func (e *etcdCluster) describe() {
	e.voters, e.learners = nil, nil
	for _, m := range e.members {
		if m.voter {
			e.voters = append(e.voters, m.volume.name)
		} else {
			e.learners = append(e.learners, m.volume.name)
		}
	}
}

// on returns the member on an instance's volume, or nil.
func (e *etcdCluster) on(i *instance) *etcdMember {
	for _, m := range e.members {
		if m.volume == i.volume {
			return m
		}
	}
	return nil
}

// answers reports whether an instance's member can take an API server's requests.
func (e *etcdCluster) answers(i *instance) bool {
	m := e.on(i)
	return m != nil && m.voter && m.running && e.leader != nil
}

func (e *etcdCluster) ledBy(i *instance) bool { return e.leader != nil && e.leader.volume == i.volume }

func (e *etcdCluster) view(i *instance) control.EtcdView {
	view := control.EtcdView{Seq: i.orders.Seq}
	if m := e.on(i); m != nil && m.running && m.caughtUp {
		view.Healthy, view.Leader, view.Term = e.leader != nil, e.leader == m, e.term
		view.Voters, view.Learners = e.voters, e.learners
	}
	return view
}
