package sim

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/prusik-k8s/prusik/internal/control"
	"github.com/prusik-k8s/prusik/internal/rollout"
)

var (
	errThrottled = errors.New("rate exceeded")
	errNoReply   = errors.New("the reply was lost")
	errStopped   = errors.New("the process has stopped")
)

// store is the state store.
type store struct {
	lease     uint64
	record    rollout.Record
	published *orders
}

// orders are those of the roll, with an index that thousands of agents can afford to ask.
type orders struct {
	control.Orders
	joining map[string]bool
}

func newOrders(given control.Orders) *orders {
	o := &orders{Orders: given, joining: make(map[string]bool, len(given.Joining))}
	for _, id := range given.Joining {
		o.joining[id] = true
	}
	return o
}

// operator is one process that drives the roll. It is the engine's rollout.World.
type operator struct {
	w      *world
	epoch  uint64
	began  time.Time
	driver rollout.Driver
	// tick is the driver's, unless it is being measured.
	tick func(context.Context, time.Time) (rollout.Progress, error)

	reports map[string]rollout.Report
	probes  map[string]rollout.Probe
	nodes   map[string]rollout.Node
	drains  map[string]*rollout.DrainStatus
	addons  string

	// fate is a crash or a freeze that strikes after so many more moments between two actions.
	fate    *Fault
	moments int
	stopped bool
	// inFlight holds the steps that were past the lease check when the process froze.
	inFlight []rollout.Step
}

// Observe implements rollout.World.
func (o *operator) Observe(_ context.Context, j rollout.Journal) (rollout.Observed, error) {
	w := o.w
	if w.chance(w.Flaky / 3) {
		return rollout.Observed{}, errThrottled
	}
	for n, listed := range w.listing.Instances {
		if i := w.instances[n]; i.beat != 0 && j.Listens(listed) {
			o.hear(i)
		} else {
			delete(o.reports, i.ID)
		}
	}
	if o.nodes == nil && w.endpoint.Error == "" {
		o.watchNodes()
	}
	o.probes[userProbe] = o.probe(w.shop)
	return rollout.Observed{
		Fleet: w.listing, Reports: o.reports, API: o.probe(w.endpoint), Probes: o.probes, Nodes: o.nodes, AddonProblem: o.addons,
	}, nil
}

func (o *operator) hear(i *instance) {
	heard := epoch.Add(i.beat)
	if last, known := o.reports[i.ID]; !known {
		heard = o.w.time()
	} else if last.Beat == int64(i.beat) || last.Heard.After(heard) {
		heard = last.Heard
	}
	report := rollout.Report{Report: i.report, Heard: heard}
	report.Beat = int64(i.beat)
	o.reports[i.ID] = report
}

// probe leaves out what happened before this process began.
func (o *operator) probe(p rollout.Probe) rollout.Probe {
	if p.LastSuccess.Before(o.began) {
		p.LastSuccess = o.began
	}
	if p.LastFailure.Before(o.began) {
		p.LastFailure = time.Time{}
	}
	return p
}

func (w *world) deliverNodes() {
	if w.holder != nil {
		w.holder.watchNodes()
	}
}

func (o *operator) watchNodes() {
	if o.w.CloudOnly {
		return
	}
	if o.nodes == nil {
		o.nodes = map[string]rollout.Node{}
	}
	clear(o.nodes)
	for _, i := range o.w.nodes {
		seen := i.node.Node
		if !seen.Marks.Cordoned {
			delete(o.drains, i.ID)
		}
		seen.Drain = o.drains[i.ID]
		o.nodes[i.ID] = seen
	}
	o.addons = o.w.addonProblem()
}

func (o *operator) noteDrain(id string, status *rollout.DrainStatus) {
	if last := o.drains[id]; last == status || last != nil && status != nil && *last == *status {
		return
	}
	o.drains[id], o.w.news = status, true
	if seen, known := o.nodes[id]; known {
		seen.Drain = status
		o.nodes[id] = seen
	}
}

// Console implements rollout.World.
func (o *operator) Console(_ context.Context, instance string) string {
	if !o.w.byID[instance].Live() {
		return ""
	}
	return "the console of " + instance
}

// Save implements rollout.World.
func (o *operator) Save(_ context.Context, r rollout.Record) error {
	if o.epoch != o.w.lease {
		return rollout.ErrFenced
	}
	return o.write(r)
}

func (o *operator) write(r rollout.Record) error {
	w := o.w
	if o.struck() || w.chance(w.Flaky/3) {
		return errThrottled
	}
	r.Orders.Epoch = o.epoch
	w.checkWrite(o, r)
	w.narrate(r)
	w.record = r
	w.countWrite()
	if o.struck() || w.chance(w.Flaky/3) {
		return errNoReply
	}
	w.publish()
	return nil
}

func (w *world) publish() {
	if orders := w.record.Orders; orders.Seq != w.published.Seq {
		if w.trace != nil {
			w.logf("orders %d: %v emulate %d, ceiling %d, joining %v", orders.Seq, orders.Members, orders.Emulate, orders.KubeletCeiling, orders.Joining)
		}
		w.published, w.stirred = newOrders(orders), true
	}
}

func (w *world) narrate(r rollout.Record) {
	if w.trace == nil {
		return
	}
	for _, e := range r.Events[min(len(w.record.Events), len(r.Events)):] {
		w.logf("ROLL [%s] %s", e.Stage, e.Text)
	}
}

// Take implements rollout.World.
func (o *operator) Take(_ context.Context, steps []rollout.Step) []error {
	if o.epoch == o.w.lease {
		return o.perform(steps)
	}
	errs := make([]error, len(steps))
	for n := range errs {
		errs[n] = rollout.ErrFenced
	}
	return errs
}

func (o *operator) perform(steps []rollout.Step) []error {
	errs := make([]error, len(steps))
	for _, n := range o.w.rand.Perm(len(steps)) {
		if !o.stopped {
			o.w.checkStep(o, steps[n])
		}
		if o.struck() {
			o.inFlight, errs[n] = append(o.inFlight, steps[n]), errStopped
		} else {
			errs[n] = o.call(steps[n])
		}
	}
	return errs
}

// struck marks a moment at which the process can stop, and reports whether it has.
func (o *operator) struck() bool {
	if o.fate != nil {
		o.moments--
		o.stopped = o.moments < 0
	}
	return o.stopped
}

// call is a step's way over the network and back.
func (o *operator) call(step rollout.Step) error {
	w := o.w
	if mark, ok := step.(rollout.Mark); ok && !mark.Marks.Cordoned {
		o.noteDrain(mark.Node, nil)
	}
	if w.now < w.throttledUntil || w.chance(w.Flaky/2) {
		return errThrottled
	}
	err := o.apply(step)
	if w.chance(w.Flaky) {
		err = o.apply(step)
	}
	if w.chance(w.Flaky / 2) {
		return errNoReply
	}
	return err
}

func (o *operator) apply(step rollout.Step) error {
	w := o.w
	defer w.checkAfter(step)
	w.stirred = true
	switch step := step.(type) {
	case rollout.Start:
		return w.start(step.Launch)
	case rollout.Admit:
		return w.admit(step)
	case rollout.Terminate:
		w.terminate(w.byID[step.Instance])
	case rollout.Pin:
		w.pin(w.group(step.Group), step.Revision)
	case rollout.DeleteVolume:
		return w.deleteVolume(w.volume(step.Volume))
	case rollout.Mark:
		return w.mark(w.byID[step.Node], step.Marks)
	case rollout.Evict:
		status, err := w.evict(w.byID[step.Node])
		if err == nil {
			o.noteDrain(step.Node, status)
		}
		return err
	default:
		panic(fmt.Sprintf("the model lacks the step %T", step))
	}
	return nil
}
