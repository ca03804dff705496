package sim

import (
	"strings"
	"testing"
	"time"

	"github.com/prusik-k8s/prusik/internal/rollout"
)

const seeds = 1000

func TestSeedsHold(t *testing.T) {
	outcomes := map[rollout.Outcome]int{}
	for seed := uint64(1); seed <= seeds; seed++ {
		result := Run(Random(seed), nil)
		if result.Violation != nil {
			t.Errorf("violated %s\nreplay with: go run ./tools/sim -seed %d -v", result.Violation, seed)
		}
		outcomes[result.Journal.Outcome]++
	}
	if outcomes[rollout.Finished] < seeds/4 || outcomes[rollout.RolledBack] < seeds/4 {
		t.Errorf("the seeds no longer try both ways out of a roll: %v", outcomes)
	}
}

func TestSeedReplays(t *testing.T) {
	for seed := uint64(1); seed <= 50; seed++ {
		var first, second strings.Builder
		Run(Random(seed), &first)
		traced := Run(Random(seed), &second)
		if first.String() != second.String() {
			t.Fatalf("seed %d has two different traces", seed)
		}
		if quiet := Run(Random(seed), nil); quiet.Took != traced.Took {
			t.Fatalf("seed %d takes %s with a trace and %s without", seed, traced.Took, quiet.Took)
		}
	}
}

// These are virtual seconds, so the figures are the same on every machine.
func TestHealthyRollsMeetTheirTargets(t *testing.T) {
	for _, tc := range []struct {
		Timing
		target time.Duration
	}{
		{Timing{Seats: 1, Workers: 6, Groups: 4}, 250 * time.Second},
		{Timing{Seats: 3, Workers: 20, Groups: 3, Register: 30 * time.Second, Deregister: 30 * time.Second}, 600 * time.Second},
		{Timing{Seats: 3, Workers: 20, Groups: 3, Register: 30 * time.Second, Deregister: 30 * time.Second, FullSurge: true}, 400 * time.Second},
	} {
		tc.Boot, tc.Drain = 90*time.Second, 30*time.Second
		if result := play(t, tc.Scenario(), rollout.Finished); result.Took > tc.target {
			t.Errorf("%+v takes %s, more than %s", tc.Timing, result.Took, tc.target)
		}
	}
}
