package main

import (
	"flag"
	"fmt"
	"time"

	"github.com/prusik-k8s/prusik/internal/sim"
)

var (
	boot     = flag.Duration("boot", 90*time.Second, "with -timing, how long an instance takes to boot")
	drain    = flag.Duration("drain", 30*time.Second, "with -timing, how long a node takes to drain")
	balancer = flag.Duration("balancer", 30*time.Second, "with -timing, the load balancer's deregistration delay")
)

func printTimings() bool {
	fmt.Printf("%-22s %-9s %8s %11s\n", "CLUSTER", "WAVES", "ROLL", "PEAK EXTRA")
	for _, t := range []sim.Timing{
		{Seats: 1, Workers: 6, Groups: 4},
		{Seats: 3, Workers: 20, Groups: 3, Balancer: *balancer},
		{Seats: 3, Workers: 20, Groups: 3, Balancer: *balancer, FullSurge: true},
		{Seats: 3, Workers: 100, Groups: 10, Balancer: *balancer},
		{Seats: 3, Workers: 100, Groups: 10, Balancer: *balancer, FullSurge: true},
	} {
		t.Boot, t.Drain = *boot, *drain
		result := sim.Run(t.Scenario(), nil)
		if result.Violation != nil {
			fmt.Printf("%+v violates %s\n", t, result.Violation)
			return false
		}
		waves := "default"
		if t.FullSurge {
			waves = "100%"
		}
		cluster := fmt.Sprintf("%d + %d in %d groups", t.Seats, t.Workers, t.Groups)
		fmt.Printf("%-22s %-9s %6.0f s %11d\n", cluster, waves, result.Took.Seconds(), result.PeakExtra)
	}
	return true
}
