package main

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/prusik-k8s/prusik/internal/rollout"
	"github.com/prusik-k8s/prusik/internal/sim"
)

// simulatedRoll is a cluster, the most that its upgrade may take, and its critical path on paper.
type simulatedRoll struct {
	sim.Timing
	target, paper time.Duration
}

func simulatedRolls() []simulatedRoll {
	const s = time.Second
	rolls := []simulatedRoll{{sim.Timing{Seats: 1, Workers: 6, Groups: 4}, 250 * s, 200 * s}}
	for _, t := range []sim.Timing{{Seats: 3, Workers: 20, Groups: 3}, {Seats: 3, Workers: 100, Groups: 10}} {
		t.Register, t.Deregister = 30*s, 30*s
		rolls = append(rolls, simulatedRoll{t, 600 * s, 500 * s})
		t.FullSurge = true
		rolls = append(rolls, simulatedRoll{t, 400 * s, 320 * s})
	}
	// A Network Load Balancer can take minutes to register a target. The targets do not assume that, and kops's formula ignores it.
	slow := sim.Timing{Seats: 3, Workers: 100, Groups: 10, Register: 180 * s, Deregister: 30 * s}
	return append(rolls, simulatedRoll{slow, 600 * s, 500 * s})
}

func measureRolls(context.Context, programs) error {
	t := newTable("A minor upgrade in the simulator: boot 90 s, drain 30 s, soak 30 s. kops is by its formula.",
		"CLUSTER", "BALANCER IN/OUT", "WAVES", "PRUSIK", "ESTIMATE", "ON PAPER", "PEAK EXTRA", "KOPS DEFAULT", "KOPS TUNED", "TARGET", "")
	for _, r := range simulatedRolls() {
		r.Boot, r.Drain = 90*time.Second, 30*time.Second
		result := sim.Run(r.Scenario(), nil)
		if err := unfinished(result); err != nil {
			return err
		}
		kops := kopsRoll{seats: r.Seats, groups: r.Sizes(), boot: r.Boot, drain: r.Drain, deregister: r.Deregister}
		waves := "default"
		if r.FullSurge {
			waves = "100%"
		}
		t.add(fmt.Sprintf("%d + %d in %d groups", r.Seats, r.Workers, r.Groups), fmt.Sprintf("%.0f/%.0f s", r.Register.Seconds(), r.Deregister.Seconds()),
			waves, duration(result.Took), duration(result.Journal.Goal.Estimate()), duration(r.paper), strconv.Itoa(result.PeakExtra),
			duration(kops.byDefault()), duration(kops.tuned()), duration(r.target), verdict(result.Took <= r.target))
	}
	return t.print()
}

func unfinished(result sim.Result) error {
	if result.Violation != nil {
		return fmt.Errorf("the roll violates %s", result.Violation)
	}
	if result.Journal.Outcome != rollout.Finished {
		return fmt.Errorf("the roll is %s", result.Journal.Outcome)
	}
	return nil
}
