package rollout

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// World is everything outside the engine.
type World interface {
	// Observe looks at the cloud, the agents' reports and the cluster. It reads groups before
	// instances, so that whatever a group launched under its last pin is seen with the new one.
	Observe(ctx context.Context, j Journal) (Observed, error)
	// Save writes the record and then publishes its orders. It returns an error that wraps
	// ErrFenced once somebody else has taken the lease.
	Save(ctx context.Context, r Record) error
	// Take takes the steps, in any order, and returns each one's error. It takes none without the lease,
	// and gives up on one that takes half the grace: a successor watches for late steps no longer than the grace.
	Take(ctx context.Context, steps []Step) []error
	// Console returns the end of an instance's console.
	Console(ctx context.Context, instance string) string
}

// ErrFenced ends a roll whose lease has gone to another writer.
var ErrFenced = errors.New("the lease on the cluster was lost")

// repeatAfter is how long a step waits to be taken again, if it has failed or has had no effect on a Node.
const repeatAfter = time.Second

// Driver is the loop around Next. All that it knows beyond Record may be lost at any moment.
type Driver struct {
	World  World
	Record Record
	// Decide is Next, unless a test wants to see a broken engine caught.
	Decide func(Record, Observed, time.Time) Decision

	// saved is the record that the store is known to have.
	saved *Record
	// again holds when a step that is still asked for may next be taken.
	again        map[Step]time.Time
	launchErrors map[string]string
}

// Progress is what one tick did.
type Progress struct {
	// Changed says that the record moved on, so another tick is worth taking at once.
	Changed bool
	Waiting string
	// Errors are those of steps, which will be tried again.
	Errors []error
}

// Tick observes, decides, writes the decision down, and only then acts on it.
// After any error but ErrFenced it can be called again.
func (d *Driver) Tick(ctx context.Context, now time.Time) (Progress, error) {
	seen, err := d.World.Observe(ctx, d.Record.Journal)
	if err != nil {
		return Progress{}, fmt.Errorf("observing the cluster: %w", err)
	}
	seen.LaunchErrors = d.launchErrors
	decide := d.Decide
	if decide == nil {
		decide = Next
	}
	decision := decide(d.Record, seen, now)
	d.quoteConsole(ctx, &decision.Journal)

	// A save that fails may still have landed, so the decision stands and is saved again.
	d.Record = decision.Record
	progress := Progress{Waiting: decision.Waiting}
	if d.saved == nil || !d.saved.equal(d.Record) {
		d.saved = nil
		if err := d.World.Save(ctx, d.Record); err != nil {
			return Progress{}, fmt.Errorf("writing the journal: %w", err)
		}
		d.saved, progress.Changed = &decision.Record, true
	}
	progress.Errors = d.take(ctx, decision.Steps, now)
	for _, err := range progress.Errors {
		if errors.Is(err, ErrFenced) {
			return Progress{}, err
		}
	}
	return progress, nil
}

// Stopped reports whether the roll has an outcome that the store knows.
func (d *Driver) Stopped() bool { return d.saved != nil && d.saved.Outcome != "" }

func (d *Driver) take(ctx context.Context, steps []Step, now time.Time) []error {
	again := make(map[Step]time.Time, len(d.again))
	due, budget := make([]Step, 0, len(steps)), tickBudget{}
	for _, step := range steps {
		if at := d.again[step]; now.Before(at) {
			again[step] = at
		} else if budget.allows(step) {
			due = append(due, step)
		}
	}
	d.again = again
	if d.launchErrors == nil {
		d.launchErrors = map[string]string{}
	}
	var errs []error
	for n, err := range d.World.Take(ctx, due) {
		if rest := d.rest(due[n], err); rest > 0 {
			again[due[n]] = now.Add(rest)
		}
		start, isStart := due[n].(Start)
		delete(d.launchErrors, start.Token)
		if err == nil {
			continue
		}
		if isStart {
			d.launchErrors[start.Token] = err.Error()
		}
		errs = append(errs, fmt.Errorf("%s: %w", due[n], err))
	}
	return errs
}

// rest returns how long a step that was taken gets to show its effect before it is taken again.
func (d *Driver) rest(step Step, err error) time.Duration {
	switch step.(type) {
	case Evict: // a pass is also how a drain is watched, and costs nothing while pods are stopping
		return 0
	case Mark:
		return repeatAfter
	}
	if err != nil {
		return repeatAfter
	}
	// The cloud has agreed, and its listings trail by seconds. Asking again would only use up its rate limits.
	return d.Record.Goal.Pace.Grace / 4
}

// quoteConsole saves the evidence against an instance before anything terminates it.
func (d *Driver) quoteConsole(ctx context.Context, j *Journal) {
	if cause := j.Undoing; cause != nil && d.Record.Undoing == nil && cause.Instance != "" {
		cause.Console = d.World.Console(ctx, cause.Instance)
	}
	if pause := j.Pausing; pause != nil && d.Record.Pausing == nil && pause.Instance != "" {
		pause.Console = d.World.Console(ctx, pause.Instance)
	}
}
