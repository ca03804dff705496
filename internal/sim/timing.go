package sim

import (
	"time"

	"github.com/prusik-k8s/prusik/internal/rollout"
)

// What real local nodes take, as `make demo` prints it. AWS's slower orders, reports and listings come on top.
const (
	// realLearn is from "joins etcd as learner" to "is a voter", and realHandOver from there to "has left etcd".
	realLearn    = 1000 * time.Millisecond
	realHandOver = 4800 * time.Millisecond
	// realLift is from "lifting emulation" until the control plane's kubelet has moved up and the canary stage begins.
	realLift = 5200 * time.Millisecond
	// realJoin is from there until a worker that is no canary "has joined", and realTraffic until the last canary has.
	realJoin    = 2600 * time.Millisecond
	realTraffic = 3000 * time.Millisecond
)

// EC2 takes five calls of RunInstances at once, and then two a second.
const (
	launchBurst    = 5
	ec2LaunchEvery = 500 * time.Millisecond
)

// Timing is a minor upgrade with no faults, in which everything takes a fixed time.
type Timing struct {
	Seats, Workers, Groups int
	Boot, Drain            time.Duration
	// Register and Deregister are how long the API's load balancer takes to use an instance, and to finish with one.
	Register, Deregister time.Duration
	// FullSurge sets maxSurge to 100%.
	FullSurge bool
}

// Scenario spreads the workers evenly over their groups, on AWS's pace.
func (t Timing) Scenario() Scenario {
	p := AWS()
	p.Tick, p.Idle, p.LaunchEvery = 100*time.Millisecond, time.Second, ec2LaunchEvery
	p.Boot, p.Drain, p.Register, p.Deregister = exactly(t.Boot), exactly(t.Drain), exactly(t.Register), exactly(t.Deregister)
	// A self-test is part of the boot. Orders take half of their polling interval. Reports and listings take a second,
	// which stands for the operator's pause between two looks and for the calls.
	p.SelfTest, p.Poll, p.Report, p.Listing, p.Watch = Span{}, seconds(0.5, 0.5), seconds(1, 1), seconds(1, 1), seconds(0.1, 0.1)
	p.Elect, p.Reconfigure, p.Job, p.Relaunch = seconds(1, 1), seconds(0.1, 0.1), seconds(1, 1), seconds(10, 10)
	// The model charges a join twice: for the kubelet to start, and for its Node to be ready.
	p.Join, p.Traffic = exactly(realJoin/2), exactly(realTraffic)
	p.CatchUp, p.APIStart, p.APIStop, p.Lift = exactly(realLearn), exactly(realHandOver), Span{}, exactly(realLift-realJoin/2)
	p.Pace.Typical = rollout.Typical{
		Boot: t.Boot, Launch: ec2LaunchEvery, Join: realJoin + realTraffic + time.Second, Drain: t.Drain + 2*time.Second,
		Swap: realLearn + realHandOver + 9*time.Second, Lift: realLift + 3*time.Second, Errand: 2 * time.Second,
	}

	s := Scenario{Seats: t.Seats, Change: Minor, Platform: p}
	for _, size := range t.Sizes() {
		w := Workers{Size: size, Subnets: 1}
		if t.FullSurge {
			w.MaxSurge = size
		}
		s.Workers = append(s.Workers, w)
	}
	return s
}

// Sizes returns those of the worker groups.
func (t Timing) Sizes() []int {
	sizes := make([]int, t.Groups)
	for n := range sizes {
		sizes[n] = (t.Workers + t.Groups - 1 - n) / t.Groups
	}
	return sizes
}
