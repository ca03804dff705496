package sim

import "time"

// Timing is a minor upgrade with no faults, in which everything takes a fixed time.
type Timing struct {
	Seats, Workers, Groups int
	Boot, Drain, Balancer  time.Duration
	// FullSurge sets maxSurge to 100%.
	FullSurge bool
}

// Scenario spreads the workers evenly over their groups, on AWS's pace.
func (t Timing) Scenario() Scenario {
	p := AWS()
	p.Tick, p.Idle = 100*time.Millisecond, 100*time.Millisecond
	p.Boot, p.Drain, p.Balancer = exactly(t.Boot), exactly(t.Drain), exactly(t.Balancer)
	// A self-test is part of the boot. Orders, reports and listings take half of their polling intervals.
	p.SelfTest, p.Poll, p.Report, p.Listing, p.Watch = Span{}, seconds(0.5, 0.5), seconds(1, 1), seconds(1, 1), seconds(0.1, 0.1)
	// etcd and the API server take what the real binaries took as plain processes.
	p.Elect, p.Reconfigure, p.CatchUp = seconds(1, 1), seconds(0.1, 0.1), seconds(5, 5)
	p.APIStart, p.APIStop = seconds(3, 3), seconds(1, 1)
	p.Job, p.Join, p.Traffic = seconds(1, 1), seconds(1, 1), seconds(2, 2)

	s := Scenario{Seats: t.Seats, Change: Minor, Platform: p}
	for n := range t.Groups {
		w := Workers{Size: (t.Workers + t.Groups - 1 - n) / t.Groups, Subnets: 1}
		if t.FullSurge {
			w.MaxSurge = w.Size
		}
		s.Workers = append(s.Workers, w)
	}
	return s
}
