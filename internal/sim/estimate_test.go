package sim

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/prusik-k8s/prusik/internal/fleet"
	"github.com/prusik-k8s/prusik/internal/rollout"
)

// healthyRoll is a roll of any shape, with any times for boots and drains, and no faults.
func healthyRoll(r *rand.Rand) Scenario {
	between := func(low, high int) time.Duration { return time.Duration(low+r.IntN(high-low)) * time.Second }
	s := Timing{Seats: pick(r, 1, 3, 5), Boot: between(20, 200), Drain: between(2, 150), Deregister: 30 * time.Second}.Scenario()
	s.Change = pick(r, Minor, Minor, UnemulatedMinor, Patch, OneSeat, WorkersOnly, AddonsOnly, Force)
	s.Platform.Idle = 4 * time.Second
	for range 1 + r.IntN(3) {
		s.Workers = append(s.Workers, Workers{
			Size: r.IntN(13), Subnets: 1 + r.IntN(3), MaxSurge: pick(r, 0, 0, 0, 1, 2, 12), MaxUnavailable: pick(r, 0, 0, 0, 1, 3),
		})
	}
	return s
}

func wantNear(t *testing.T, what string, got, want, slack time.Duration) {
	t.Helper()
	if (got - want).Abs() > slack {
		t.Errorf("%s is %s, want %s give or take %s", what, got, want, slack)
	}
}

func TestEstimatesAreWithin15Percent(t *testing.T) {
	for seed := range uint64(60) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			s := healthyRoll(rand.New(rand.NewPCG(seed, 1)))
			w, ends := newWorld(s, nil), map[time.Duration]time.Duration{}
			w.tamper = deciding(func(r rollout.Record, seen rollout.Observed, now time.Time) rollout.Decision {
				if left, known := r.Left(now); known {
					ends[w.now-start] = w.now - start + left
				}
				return rollout.Next(r, seen, now)
			})
			result := w.run()
			if result.Journal.Outcome != rollout.Finished || len(ends) == 0 {
				t.Fatalf("%s is %q, and violates %v", s, result.Journal.Outcome, result.Violation)
			}
			wantNear(t, s.String()+": the estimate", w.goal.Estimate(), result.Took, result.Took*15/100)
			for at, end := range ends {
				if wantNear(t, fmt.Sprint("the end that is foreseen after ", at), end, result.Took, result.Took*15/100); t.Failed() {
					return
				}
			}
		})
	}
}

func TestOneRollCorrectsTheEstimateOfTheNext(t *testing.T) {
	first := Timing{Seats: 3, Workers: 7, Groups: 2, Boot: 200 * time.Second, Drain: 100 * time.Second}.Scenario()
	first.Platform.Pace.Typical = rollout.Typical{Errand: time.Second}
	next := first
	next.Seats, next.Workers = 1, []Workers{{Size: 9, MaxSurge: 2}}
	next.Platform.Pace.Typical = play(t, first, rollout.Finished).Journal.Measured()
	result := play(t, next, rollout.Finished)
	wantNear(t, "the estimate", result.Journal.Goal.Estimate(), result.Took, result.Took/20)

	first.Faults = []Fault{{Kind: Crash, Stage: rollout.Staging, For: time.Hour}}
	if got := play(t, first, rollout.Finished).Journal.Measured(); got != first.Platform.Pace.Typical {
		t.Errorf("a roll with a break has measured %+v", got)
	}
}

func TestTimeLeftOfARollThatIsLateOrResumed(t *testing.T) {
	s := Timing{Seats: 1, Boot: 90 * time.Second, Drain: 30 * time.Second}.Scenario()
	s.Workers = []Workers{{Size: 10, MaxSurge: 1}}
	j := rollout.Begin("roll", newWorld(s, nil).goal, rollout.Baseline{}, epoch)
	j.Stage = rollout.Waves
	if left, _ := j.Left(epoch.Add(24 * time.Hour)); left < 8*2*time.Minute {
		t.Errorf("ten instances are to go one by one in %s", left)
	}
	j.Launches = slices.Repeat([]rollout.Launch{{Launch: fleet.Launch{Group: workerPrefix + "1"}, Admitted: true}}, 9)
	if left, _ := j.Resume(epoch.Add(time.Hour)).Left(epoch.Add(time.Hour)); left > 3*time.Minute {
		t.Errorf("a roll that is resumed for its last instance has %s left", left)
	}
	if _, known := j.TurnBack("a test", epoch).Left(epoch); known {
		t.Error("the time left is known of a roll that turns back")
	}
}
