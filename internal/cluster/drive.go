package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/prusik-k8s/prusik/internal/progress"
	"github.com/prusik-k8s/prusik/internal/rollout"
)

// quietFor is how long a wait or an error may last before the operator is told of it.
const quietFor = 10 * time.Second

// drive ticks the engine until the roll stops. The end of ctx asks it to stop at a safe point.
func (w *world) drive(ctx context.Context, j rollout.Journal) (*rollout.Journal, error) {
	c := w.cluster
	w.prepare(j)
	d := &rollout.Driver{World: w, Record: rollout.Record{Journal: j, Orders: c.State.Orders}}
	narrator := narrator{say: c.Tell, roll: j.ID, began: j.Started, spoke: time.Now(), events: len(j.Events), said: map[string]time.Time{}}
	asked, lastGood := len(j.Doomed), time.Now()
	for interrupted := false; !d.Stopped(); {
		if ctx.Err() != nil && !interrupted {
			interrupted, d.Record.Journal = true, d.Record.Interrupt("interrupted")
			c.Say("Stopping at the next safe point. Interrupt again to stop at once; the roll can be resumed either way.")
		}
		troubled := d.Record.Undoing != nil || d.Record.Pausing != nil
		ticked, err := w.tick(ctx, d)
		if !troubled && d.Record.Cause() != nil && !interrupted {
			w.failed, w.diagnosis = true, w.postmortem(w.ctx, d.Record.Journal)
			c.State.Postmortem = w.diagnosis // it is saved with the roll's next step
		}
		switch {
		case errors.Is(err, rollout.ErrFenced):
			return nil, fmt.Errorf("%w; this command has taken no step since", err)
		case err != nil && time.Since(lastGood) > j.Goal.Pace.Timeout:
			return nil, fmt.Errorf("%w. %s", err, c.WaysOn())
		case err != nil:
			narrator.repeatRarely("will try again: " + err.Error())
		default:
			lastGood = time.Now()
			narrator.tell(d.Record.Journal, ticked)
		}
		c.Watch(w.status(d.Record.Journal, ticked.Waiting))
		for ; w.confirm != nil && asked < len(d.Record.Doomed) && d.Record.Pausing == nil && !d.Stopped(); asked++ {
			if doomed := d.Record.Doomed[asked]; !slices.ContainsFunc(d.Record.Launches, func(l rollout.Launch) bool { return l.Instance == doomed }) {
				proceed := w.confirm(doomed)
				if d.Record.Journal = d.Record.Resume(time.Now()); !proceed {
					d.Record.Journal = d.Record.Interrupt("the operator did not go on")
				}
			}
		}
		if !ticked.Changed {
			time.Sleep(c.Tick())
		}
	}
	c.forgetReports(w.ctx, w.fleet, d.Record.Journal)
	return &d.Record.Journal, nil
}

func (w *world) tick(ctx context.Context, d *rollout.Driver) (rollout.Progress, error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	// A writer that was paused learns here that it has lost the lease, before it judges anything.
	if err := w.cluster.writer.Check(ctx); err != nil {
		return rollout.Progress{}, err
	}
	return d.Tick(ctx, time.Now())
}

func (w *world) status(j rollout.Journal, waiting string) progress.Status {
	s := progress.OfRoll(j, w.fleet, time.Now())
	s.Began, s.Waiting = w.began, waiting
	if w.api != nil {
		s.Probes = append(s.Probes, w.api.Score())
	}
	for _, url := range slices.Sorted(maps.Keys(w.probes)) {
		s.Probes = append(s.Probes, w.probes[url].Score())
	}
	return s
}

// narrator tells the operator what happens, and what takes long.
type narrator struct {
	say    func(progress.Event)
	roll   string
	began  time.Time
	events int
	stage  rollout.Stage

	spoke time.Time
	said  map[string]time.Time
}

func (n *narrator) tell(j rollout.Journal, ticked rollout.Progress) {
	for _, event := range j.Events[n.events:] {
		if event.Text != "" {
			n.pass(event)
		}
	}
	n.events, n.stage = len(j.Events), j.Stage
	for _, err := range ticked.Errors {
		n.repeatRarely("will try again: " + err.Error())
	}
	if ticked.Waiting != "" && time.Since(n.spoke) > quietFor {
		n.remark("waiting for " + ticked.Waiting)
	}
}

func (n *narrator) repeatRarely(text string) {
	if time.Since(n.said[text]) > quietFor {
		n.said[text] = time.Now()
		n.remark(text)
	}
}

// remark tells of something that the journal does not keep.
func (n *narrator) remark(text string) {
	n.pass(rollout.Event{At: time.Now(), Stage: n.stage, Text: text})
}

func (n *narrator) pass(e rollout.Event) {
	n.spoke = time.Now()
	n.say(progress.Event{Event: e, Roll: n.roll, Into: e.At.Sub(n.began)})
}
