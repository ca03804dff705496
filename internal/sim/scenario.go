package sim

import (
	"time"

	"github.com/prusik-k8s/prusik/internal/rollout"
)

// Scenario is a cluster, a change to it, and everything that goes wrong meanwhile.
type Scenario struct {
	// Seed settles every delay and every choice that the rest leaves open.
	Seed      uint64
	Seats     int
	Workers   []Workers
	Change    Change
	CloudOnly bool
	Platform  Platform
	// Pods is how many a node runs, if not two.
	Pods int
	// LongNames gives the roll and the instances IDs as long as real ones, for measuring. Traces are easier to read without.
	LongNames bool

	// Broken is what did not work before the roll.
	Broken []Breakage
	// Defect is what is wrong with the new revision of the groups whose names start with DefectIn.
	Defect   Defect
	DefectIn string
	// Flaky is the percentage of calls that are refused, lose their reply or are delivered twice.
	Flaky  int
	Faults []Fault
}

// Workers is a worker group. With neither MaxSurge nor MaxUnavailable it rolls in default waves.
type Workers struct {
	Size, Subnets            int
	MaxSurge, MaxUnavailable int
	Balanced                 bool
}

// Change is what a roll is for.
type Change string

// The changes.
const (
	Minor           Change = "minor"
	UnemulatedMinor Change = "minor without emulation"
	Patch           Change = "same minor"
	OneSeat         Change = "one seat"
	WorkersOnly     Change = "workers only"
	AddonsOnly      Change = "add-ons only"
	Force           Change = "forced"
)

// Breakage is something that was broken before the roll.
type Breakage string

// The breakages.
const (
	DeadWorker  Breakage = "dead worker"
	StrayWorker Breakage = "worker on neither revision"
	DeadSeat    Breakage = "dead seat"
	NoQuorum    Breakage = "no quorum"
	DeadProbe   Breakage = "failing probe"
	DeadDNS     Breakage = "no DNS"
)

// Defect is something that is wrong with a new revision.
type Defect string

// The defects of any image, of a worker's, of a control plane's, of the add-ons and of the backups.
const (
	CannotLaunch  Defect = "cannot be launched"
	DoesNotBoot   Defect = "does not boot"
	NeverReports  Defect = "never reports"
	FailsSelfTest Defect = "fails its self-test"

	NeverJoins   Defect = "never joins"
	DropsTraffic Defect = "drops traffic"
	FailsLater   Defect = "fails after joining"
	BreaksProbe  Defect = "breaks the user's probe"

	BrokenAPI         Defect = "API server never starts"
	LosesName         Defect = "does not publish the API name"
	RejectsCredential Defect = "rejects the credential"
	Unreachable       Defect = "unreachable through the endpoint"

	AddonsRefused Defect = "add-ons are refused"
	AddonsCrash   Defect = "add-ons crash"

	CannotSave Defect = "etcd cannot be saved"
)

// Platform is how fast a provider is, and how patient a roll is with it.
type Platform struct {
	Name string
	Pace rollout.Pace
	// Tick is the grain of time, and Idle the longest that the operator sleeps while nothing happens.
	Tick, Idle time.Duration
	// LaunchEvery is the cloud's rate limit, which holds up each launch of a roll after the first few.
	LaunchEvery time.Duration

	Boot, SelfTest, Relaunch, Listing     Span // the cloud
	Register, Deregister                  Span // its load balancers
	Poll, Report, Job                     Span // the agents
	Elect, Reconfigure, CatchUp           Span // etcd
	APIStart, APIStop, Lift               Span
	Watch, Join, Traffic, Schedule, Drain Span // Kubernetes
}

func seconds(low, high float64) Span {
	return Span{time.Duration(low * float64(time.Second)), time.Duration(high * float64(time.Second))}
}

// Local is like the local provider on a busy machine.
func Local() Platform {
	return Platform{
		Name: "local", Tick: time.Second, Idle: 30 * time.Second,
		Pace: rollout.Pace{Soak: 5 * time.Second, Grace: 10 * time.Second, Timeout: 2 * time.Minute, Drain: 15 * time.Minute},
		Boot: seconds(1, 4), SelfTest: seconds(0, 2), Relaunch: seconds(0, 3), Listing: seconds(0, 1), Deregister: seconds(0, 2),
		Poll: seconds(0, 0.8), Report: seconds(0, 0.7), Job: seconds(0, 2),
		Elect: seconds(1, 2), Reconfigure: seconds(0, 0.8), CatchUp: seconds(0, 2),
		APIStart: seconds(1, 3), APIStop: seconds(0, 1), Lift: seconds(1, 3),
		Watch: seconds(0, 0.7), Join: seconds(0, 2), Traffic: seconds(0, 2), Schedule: seconds(2, 5), Drain: seconds(0, 5),
	}
}

// AWS is slower to boot, to list and to pass orders on.
func AWS() Platform {
	p := Local()
	p.Name, p.Tick, p.Idle = "aws", 2*time.Second, 3*time.Minute
	p.Pace = rollout.Pace{Soak: 30 * time.Second, Grace: 30 * time.Second, Timeout: 15 * time.Minute, Drain: 15 * time.Minute}
	p.Boot, p.Relaunch, p.Listing = seconds(60, 100), seconds(0, 40), seconds(0, 6)
	p.Register, p.Deregister = seconds(0, 60), seconds(30, 30)
	p.Poll, p.Report, p.Schedule, p.Drain = seconds(0, 2), seconds(0, 1.6), seconds(4, 8), seconds(2, 40)
	return p
}
