package sim

import (
	"errors"
	"slices"
	"time"

	"github.com/prusik-k8s/prusik/internal/rollout"
)

const (
	// The node controller's grace period, and how much longer the operator waits before it gives a node up.
	notReadyAfter = 50 * time.Second
	deadAfter     = 30 * time.Second
)

var errNoAPI = errors.New("the API does not answer")

type kube struct {
	// nodes holds the instances that have a Node, and serving those whose API server answers.
	nodes, serving []*instance
	addons         string
	// changed says that the operator's watch has something to deliver.
	changed bool
	watch   timer
	// endpoint and shop are what the operator's request to the API and the user's probe would get now.
	endpoint, shop rollout.Probe
}

type node struct {
	rollout.Node
	// tainted is the Seq of the orders under which the Node was made.
	tainted       uint64
	pods, leaving int
	// emptied says that pods have been evicted and that the node is still cordoned.
	emptied bool
	// A budget keeps the last pod until guardedUntil. With stuck, the operator can tell that it allows nothing.
	guardedUntil time.Duration
	stuck        bool

	status, death, traffic, schedule, stopping, tidy timer
}

func (w *world) startKubelet(i *instance, minor int) {
	w.logf("agent: %s runs a kubelet of 1.%d", i.ID, minor)
	i.kubelet, w.changed = minor, true
	if i.node == nil {
		i.node = &node{tainted: i.orders.Seq}
		i.node.Unproven = i.orders.joining[i.ID]
		w.nodes = append(w.nodes, i)
	}
	i.node.Version.Minor = minor
}

// findAPI works out who serves, and what a request from outside would come to.
func (w *world) findAPI() {
	w.serving = w.serving[:0]
	for _, i := range w.live {
		if w.serves(i) {
			w.serving = append(w.serving, i)
		}
	}
	var api, shop rollout.Probe
	api.Error = errNoAPI.Error()
	outage, revoked := w.before(w.outageUntil), w.before(w.revokedUntil)
	for _, i := range w.live {
		open := i.InGroup && i.api.served && i.works() && i.image.defect != Unreachable
		if open && len(w.serving) > 0 && !outage && !api.Rejected {
			api.Error = ""
			if revoked || i.api.minor != 0 && i.image.defect == RejectsCredential {
				api.Error, api.Rejected = "401 Unauthorized", true
			}
		}
		if i.image.defect == BreaksProbe && i.node != nil && i.node.pods > 0 {
			shop.Error = "502 Bad Gateway"
		}
	}
	if w.was(DeadProbe) {
		shop.Error = "404 Not Found"
	}
	w.setProbe("the API", &w.endpoint, api)
	w.setProbe("the user's probe", &w.shop, shop)
}

func (w *world) setProbe(name string, p *rollout.Probe, now rollout.Probe) {
	if p.Error != now.Error {
		w.logf("kube: %s gives %q", name, now.Error)
		p.Error, p.Rejected, w.news = now.Error, now.Rejected, true
		w.sample(p)
	}
}

func (w *world) sample(p *rollout.Probe) {
	if p.Error == "" {
		p.LastSuccess = w.time()
	} else {
		p.LastFailure = w.time()
	}
}

func (w *world) runKube() {
	for _, i := range w.nodes {
		w.runNodeStatus(i)
		w.runPods(i)
		w.runTidying(i)
	}
	w.nodes = slices.DeleteFunc(w.nodes, func(i *instance) bool { return i.node == nil })
	if w.after(w.changed && w.endpoint.Error == "", &w.watch, w.Platform.Watch) {
		w.changed, w.news = false, true
		w.deliverNodes()
	}
}

func (w *world) runNodeStatus(i *instance) {
	n, up, works := i.node, len(w.serving) > 0, i.works()
	delay := w.Platform.Join
	if !works {
		delay = exactly(notReadyAfter)
	}
	if w.after(up && n.Ready != works, &n.status, delay) {
		w.logf("kube: node %s ready: %t", i.ID, works)
		n.Ready, n.Dead, w.changed = works, false, true
	}
	if w.after(!n.Ready && !n.Dead && !works, &n.death, exactly(deadAfter)) {
		n.Dead, w.changed = true, true
	}
	probing := n.Marks.Probed && n.Ready && works
	if w.after(up && probing != (n.Traffic || n.TrafficError != ""), &n.traffic, w.Platform.Traffic) {
		n.Traffic, n.TrafficError, w.changed = probing, "", true
		if probing && (i.image.defect == DropsTraffic || w.was(DeadDNS)) {
			n.Traffic, n.TrafficError = false, "no answer from the cluster's DNS"
		}
	}
}

// runPods fills every node that is open, which is the worst that a scheduler can do to a roll.
func (w *world) runPods(i *instance) {
	n, runs := i.node, len(w.serving) > 0 && i.works()
	if w.after(runs && n.Ready && !n.Unproven && !n.Marks.Cordoned && n.pods == 0, &n.schedule, w.Platform.Schedule) {
		n.pods = w.Pods
	}
	if w.after(runs && n.leaving > 0, &n.stopping, w.Platform.Drain) {
		n.leaving, w.news = 0, true
	}
}

// runTidying is the serving agents' care of Nodes.
func (w *world) runTidying(i *instance) {
	n := i.node
	released := n.Unproven && slices.ContainsFunc(w.serving, func(s *instance) bool {
		return s.orders.Seq > n.tainted && !s.orders.joining[i.ID]
	})
	if !w.after(released || !i.Live() && len(w.serving) > 0, &n.tidy, w.Platform.Job) {
		return
	}
	n.Unproven, w.changed = false, true
	if !i.Live() {
		i.node = nil
	}
}

func (w *world) addonProblem() string {
	if w.Defect == AddonsCrash && w.addons != w.goal.From.Addons || w.was(DeadDNS) {
		return "pod coredns is not ready"
	}
	return ""
}

func (w *world) mark(i *instance, marks rollout.Marks) error {
	if w.endpoint.Error != "" {
		return errNoAPI
	}
	if n := i.node; n != nil && n.Marks != marks {
		w.logf("kube: node %s is marked %+v", i.ID, marks)
		n.Marks, n.emptied, w.changed = marks, n.emptied && marks.Cordoned, true
	}
	return nil
}

// evict is one pass over a node. It returns nil for a node that is not cordoned.
func (w *world) evict(i *instance) (*rollout.DrainStatus, error) {
	if w.endpoint.Error != "" {
		return nil, errNoAPI
	}
	n := i.node
	if n == nil || !n.Marks.Cordoned {
		return nil, nil
	}
	var status rollout.DrainStatus
	if w.now < n.guardedUntil && n.pods > 0 {
		status = rollout.DrainStatus{Pods: 1, Blocker: "pod db-0 is kept by budget db", Stuck: n.stuck}
		w.blocked = true
	}
	if evicted := n.pods - status.Pods; evicted > 0 {
		w.logf("kube: %d pods are evicted from %s", evicted, i.ID)
		w.checkReplacement(i, "drained")
		n.pods, n.leaving, n.emptied = status.Pods, n.leaving+evicted, true
	}
	status.Leaving = n.leaving
	return &status, nil
}
