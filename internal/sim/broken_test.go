package sim

import (
	"context"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/prusik-k8s/prusik/internal/control"
	"github.com/prusik-k8s/prusik/internal/rollout"
)

// Each engine here breaks one invariant. The first of the ordinary seeds that notices must name that one.
func TestBrokenEnginesAreCaught(t *testing.T) {
	for invariant, tamper := range map[Invariant]func(*operator){
		ProveFirst:         deciding(drainsAtOnce),
		OnlyProvenLaunches: deciding(pinsWhileStaging),
		EtcdKeepsQuorum:    ordering(skipsLearning),
		SkewHolds:          ordering(func(o *control.Orders) { o.KubeletCeiling = 99 }),
		BudgetsHold:        deciding(forcesDrains),
		WriteThenTake:      func(o *operator) { o.driver.World = &takesFirst{operator: o} },
		OneWriter:          func(o *operator) { o.driver.World = ignoresLease{o} },
		JudgeRegressions:   deciding(forgetsBaseline),
		WayBackIsStated:    ordering(func(o *control.Orders) { o.Emulate = 0 }),
	} {
		t.Run(invariant.String(), func(t *testing.T) {
			for seed := uint64(1); seed <= seeds; seed++ {
				w := newWorld(Random(seed), nil)
				w.tamper = tamper
				if caught := w.run().Violation; caught != nil {
					if caught.Invariant != invariant {
						t.Fatalf("seed %d violates %s", seed, caught)
					}
					t.Logf("seed %d: %s", seed, caught.Detail)
					return
				}
			}
			t.Fatal("no seed noticed")
		})
	}
}

func deciding(decide func(rollout.Record, rollout.Observed, time.Time) rollout.Decision) func(*operator) {
	return func(o *operator) { o.driver.Decide = decide }
}

// ordering changes every order that the engine gives.
func ordering(change func(*control.Orders)) func(*operator) {
	return deciding(func(r rollout.Record, seen rollout.Observed, now time.Time) rollout.Decision {
		d := rollout.Next(r, seen, now)
		change(&d.Orders)
		if d.Orders.Seq = r.Orders.Seq; !reflect.DeepEqual(d.Orders, r.Orders) {
			d.Orders.Seq++
		}
		return d
	})
}

func drainsAtOnce(r rollout.Record, seen rollout.Observed, now time.Time) rollout.Decision {
	r.Goal.Groups = slices.Clone(r.Goal.Groups)
	for n := range r.Goal.Groups {
		r.Goal.Groups[n].Unavailable = 100
	}
	return rollout.Next(r, seen, now)
}

func pinsWhileStaging(r rollout.Record, seen rollout.Observed, now time.Time) rollout.Decision {
	d := rollout.Next(r, seen, now)
	for _, g := range r.Goal.Groups {
		if d.Stage == rollout.Staging {
			d.Steps = append(d.Steps, rollout.Pin{Group: g.Name, Revision: g.To})
		}
	}
	return d
}

func skipsLearning(o *control.Orders) {
	for n, m := range o.Members {
		if m.Role == control.Learner {
			o.Members[n].Role = control.Voter
		}
	}
}

func forcesDrains(r rollout.Record, seen rollout.Observed, now time.Time) rollout.Decision {
	for id, node := range seen.Nodes {
		if node.Drain != nil && node.Drain.Blocker != "" {
			node.Drain = &rollout.DrainStatus{}
			seen.Nodes[id] = node
		}
	}
	return rollout.Next(r, seen, now)
}

func forgetsBaseline(r rollout.Record, seen rollout.Observed, now time.Time) rollout.Decision {
	r.Baseline.Probes, r.Baseline.NoDNS = nil, false
	return rollout.Next(r, seen, now)
}

// takesFirst writes a record only after the steps that follow from it.
type takesFirst struct {
	*operator
	unwritten *rollout.Record
}

func (w *takesFirst) Save(_ context.Context, r rollout.Record) error {
	w.unwritten = &r
	return nil
}

func (w *takesFirst) Take(ctx context.Context, steps []rollout.Step) []error {
	errs := w.operator.Take(ctx, steps)
	if w.unwritten != nil && w.operator.Save(ctx, *w.unwritten) == nil {
		w.unwritten = nil
	}
	return errs
}

// ignoresLease goes on writing and acting after a takeover.
type ignoresLease struct{ *operator }

func (w ignoresLease) Save(_ context.Context, r rollout.Record) error { return w.write(r) }

func (w ignoresLease) Take(_ context.Context, steps []rollout.Step) []error { return w.perform(steps) }
