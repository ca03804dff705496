package sim

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/prusik-k8s/prusik/internal/rollout"
)

func TestCostsGrowNoFasterThanTheCluster(t *testing.T) {
	const few, many = 25, 250
	costs := map[int]Cost{}
	var last rollout.Journal
	for _, workers := range []int{few, many} {
		s := Large(workers, workers/25)
		s.Platform.Tick, s.Platform.Idle = 2*time.Second, 10*time.Second
		result, cost := Measure(s, func() time.Duration { return 0 })
		if result.Violation != nil || result.Journal.Outcome != rollout.Finished {
			t.Fatalf("%d workers: the roll is %q, and violates %v", workers, result.Journal.Outcome, result.Violation)
		}
		costs[workers], last = cost, result.Journal
		// A launch, an admission and a termination for each worker, and a little for the groups and the seats.
		if most := 4*workers + 20; cost.CloudCalls < 3*workers || cost.CloudCalls > most {
			t.Errorf("%d workers take %d steps in the cloud, want at most %d", workers, cost.CloudCalls, most)
		}
	}
	if a, b := costs[few], costs[many]; a.Journal == 0 || b.Journal > 10*a.Journal || b.Writes > 10*a.Writes {
		t.Errorf("the journal grows from %d to %d bytes, and the writes from %d to %d", a.Journal, b.Journal, a.Writes, b.Writes)
	}

	// A roll this large counts workers in its events, and still accounts for each.
	drained := 0
	for _, e := range last.Events {
		n := 1
		if _, err := fmt.Sscanf(e.Text, "draining %d workers", &n); err == nil || strings.HasPrefix(e.Text, "draining") && strings.Contains(e.Text, workerPrefix) {
			drained += n
		}
	}
	if drained != many || len(last.Events) > 3*many {
		t.Errorf("%d events tell of %d drains", len(last.Events), drained)
	}
}
