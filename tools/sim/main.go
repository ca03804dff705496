// Command sim runs the rollout simulator: a sweep of seeds, or the replay of one.
package main

import (
	"flag"
	"fmt"
	"io"
	"os"
	"runtime/debug"

	"github.com/prusik-k8s/prusik/internal/sim"
)

func main() {
	seeds := flag.Uint64("seeds", 1000, "how many seeds to run")
	from := flag.Uint64("from", 1, "the first seed")
	seed := flag.Uint64("seed", 0, "run only this seed")
	verbose := flag.Bool("v", false, "with -seed, print the trace")
	flag.Parse()
	// A run keeps next to nothing, so the default would collect garbage all the time.
	debug.SetGCPercent(1000)

	var held bool
	if *seed != 0 {
		held = replay(*seed, *verbose)
	} else {
		held = sweep(*from, *seeds)
	}
	if !held {
		os.Exit(1)
	}
}

func replay(seed uint64, verbose bool) bool {
	var trace io.Writer
	if verbose {
		trace = os.Stdout
	}
	result := sim.Run(sim.Random(seed), trace)
	if result.Violation != nil {
		fmt.Printf("seed %d violates %s\n", seed, result.Violation)
		return false
	}
	fmt.Printf("seed %d holds: %s after %s\n", seed, result.Journal.Outcome, result.Took)
	return true
}
