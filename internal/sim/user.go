package sim

import (
	"context"
	"errors"
	"time"

	"github.com/prusik-k8s/prusik/internal/control"
	"github.com/prusik-k8s/prusik/internal/rollout"
)

// operators are the processes that drive the roll, and the user who starts one after another.
type operators struct {
	baseline rollout.Baseline
	// holder is the process that has the lease, and sleeper one that froze and has lost it.
	holder, sleeper *operator
	// The user starts the next process at comeback, to turn back or to resume.
	comeback time.Duration
	turnBack bool
	thaw     time.Duration
	ended    bool

	// news says that the holder has something new to see. Without any it sleeps ever longer.
	news           bool
	nextTick, idle time.Duration
	lastTick       time.Duration
	burst          int
	waiting        string

	// tamper lets a test break each process's engine.
	tamper func(*operator)
}

func (w *world) begin() {
	w.pending = make([]pendingFault, len(w.Faults))
	for n, f := range w.Faults {
		w.pending[n].Fault = f
	}
	// The cluster is older than the roll, and has its leaders.
	for c := range w.etcd {
		if w.runEtcd(c); w.etcd[c].hasQuorum(0, nil) && w.etcd[c].leader == nil {
			w.elect(c)
		}
	}
	w.settle()
	id := "roll"
	if w.LongNames {
		id = epoch.Format(control.BackupTimeLayout) + "-" + id
	}
	w.record.Journal = rollout.Begin(id, w.goal, w.baseline, w.time())
	w.takeLease(w.record.Journal)
}

func (w *world) takeLease(j rollout.Journal) {
	w.lease++
	w.record.Orders.Epoch = w.lease
	w.record.Orders.Seq++
	w.publish()
	o := &operator{
		w: w, epoch: w.lease, began: w.time(),
		reports: map[string]rollout.Report{}, probes: map[string]rollout.Probe{}, drains: map[string]*rollout.DrainStatus{},
	}
	o.driver = rollout.Driver{World: o, Record: rollout.Record{Journal: j, Orders: w.record.Orders.Clone()}}
	if o.tick = o.driver.Tick; w.tamper != nil {
		w.tamper(o)
	}
	w.holder, w.news = o, true
}

func (w *world) operate() {
	if w.holder == nil {
		if w.before(w.comeback) {
			return
		}
		w.resume()
	}
	if w.sleeper != nil && !w.before(w.thaw) {
		w.wakeSleeper()
	}
	if w.news || !w.before(w.nextTick) {
		w.tickHolder()
	}
}

func (w *world) resume() {
	j := w.record.Resume(w.time())
	w.logf("USER starts the command again; rollback: %t", w.turnBack)
	if w.turnBack {
		j, w.excused = j.TurnBack("the user asked for it", w.time()), true
	}
	w.takeLease(j)
	// Steps have a deadline, so those of a frozen process land soon after the takeover or never.
	w.thaw = w.now + w.draw(Span{0, w.goal.Pace.Grace / 2})
}

func (w *world) tickHolder() {
	o := w.holder
	if w.news {
		w.idle = 0
	}
	if w.burst++; w.lastTick != w.now {
		w.burst, w.lastTick = 0, w.now
	} else if w.burst > maxBurst {
		w.violate(Promise, "the engine spins; it waits for %s", w.waiting)
	}
	w.news = false
	progress, err := o.tick(context.Background(), w.time())
	if progress.Waiting != w.waiting && progress.Waiting != "" {
		w.waiting = progress.Waiting
		w.logf("waiting for %s", w.waiting)
	}
	w.idle = min(max(2*w.idle, w.tick), w.Platform.Idle)
	if err != nil || len(progress.Errors) > 0 {
		w.idle = w.tick
	}
	w.nextTick, w.news = w.now+w.idle, w.news || progress.Changed
	w.stirred = w.stirred || w.news
	w.before(w.nextTick)
	switch {
	case o.stopped:
		w.lose(o)
	case o.driver.Stopped():
		w.readOutcome()
	}
}

// lose is the end of a process that crashed or froze.
func (w *world) lose(o *operator) {
	w.logf("FAULT: %s", o.fate.Kind)
	if o.fate.Kind == Freeze {
		w.sleeper = o
	}
	w.leave(o.fate.For, o.fate.TurnBack)
	if w.record.Over() { // all that the next process has left to do is to publish the last orders
		w.publish()
		w.ended = true
	}
}

func (w *world) leave(away time.Duration, turnBack bool) {
	w.holder, w.comeback, w.turnBack, w.stirred = nil, w.now+away, turnBack, true
}

// wakeSleeper lands the steps that a frozen process had under way, and lets it carry on as if it held the lease.
func (w *world) wakeSleeper() {
	o := w.sleeper
	w.logf("the frozen process wakes with steps %q", o.inFlight)
	w.sleeper, o.fate, o.stopped = nil, nil, false
	for _, step := range o.inFlight {
		_ = o.apply(step) // nobody is left to care how it went
	}
	for range 3 {
		if _, err := o.driver.Tick(context.Background(), w.time()); errors.Is(err, rollout.ErrFenced) {
			return
		}
	}
}

// readOutcome is the user's answer to a roll that has stopped: put right what can be, and run it again.
func (w *world) readOutcome() {
	if w.record.Over() {
		w.ended = true
		return
	}
	w.result.Stops = append(w.result.Stops, w.record.Journal)
	w.checkStop()
	if w.hopeless() && w.interrupted == nil && !w.blocked {
		w.ended = true
		return
	}
	for _, i := range w.nodes {
		i.node.guardedUntil = 0
	}
	turnBack := w.interrupted != nil && w.interrupted.TurnBack
	w.interrupted, w.blocked = nil, false
	w.leave(w.draw(Span{0, w.goal.Pace.Timeout}), turnBack)
}
