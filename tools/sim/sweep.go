package main

import (
	"cmp"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prusik-k8s/prusik/internal/rollout"
	"github.com/prusik-k8s/prusik/internal/sim"
)

// maxShown bounds the violations that are printed, since one fault in the engine can fail thousands of seeds.
const maxShown = 40

type tally struct {
	sync.Mutex
	outcomes      map[string]int
	violations    map[uint64]*sim.Violation
	faults, stops int
}

func sweep(from, seeds uint64) bool {
	began := time.Now()
	t := tally{outcomes: map[string]int{}, violations: map[uint64]*sim.Violation{}}
	var taken atomic.Uint64
	var workers sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for n := taken.Add(1); n <= seeds; n = taken.Add(1) {
				t.add(from+n-1, sim.Run(sim.Random(from+n-1), nil))
			}
		})
	}
	workers.Wait()

	for _, seed := range slices.Sorted(maps.Keys(t.violations))[:min(len(t.violations), maxShown)] {
		fmt.Printf("seed %d violates %s\n", seed, t.violations[seed])
	}
	byCount := func(a, b string) int { return cmp.Or(t.outcomes[b]-t.outcomes[a], cmp.Compare(a, b)) }
	for _, outcome := range slices.SortedFunc(maps.Keys(t.outcomes), byCount) {
		fmt.Printf("%8d %s\n", t.outcomes[outcome], outcome)
	}
	fmt.Printf("%d seeds, %d faults, %d pauses and halts, %d violations, in %s\n",
		seeds, t.faults, t.stops, len(t.violations), time.Since(began).Round(time.Millisecond))
	if len(t.violations) > 0 {
		fmt.Println("replay one with: go run ./tools/sim -seed SEED -v")
	}
	return len(t.violations) == 0
}

func (t *tally) add(seed uint64, result sim.Result) {
	t.Lock()
	defer t.Unlock()
	outcome := string(result.Journal.Outcome)
	switch {
	case result.Violation != nil:
		outcome, t.violations[seed] = "violated "+result.Violation.Invariant.String(), result.Violation
	case result.Journal.PastReturn() && result.Journal.Outcome != rollout.Finished:
		outcome += ", past the point of no return"
	}
	t.outcomes[outcome]++
	t.faults += result.Faults
	t.stops += len(result.Stops)
}
