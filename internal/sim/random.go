package sim

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/prusik-k8s/prusik/internal/rollout"
)

// Random returns the scenario that a seed stands for.
func Random(seed uint64) Scenario {
	r := rand.New(rand.NewPCG(seed, 1))
	s := Scenario{
		Seed:      seed,
		Seats:     pick(r, 1, 1, 1, 1, 3, 3, 3, 5),
		Change:    pick(r, Minor, Minor, Minor, UnemulatedMinor, Patch, Patch, OneSeat, WorkersOnly, WorkersOnly, AddonsOnly, Force),
		CloudOnly: r.IntN(12) == 0,
		Platform:  pick(r, Local, AWS)(),
		Flaky:     pick(r, 0, 0, 5, 15),
	}
	for range pick(r, 0, 1, 1, 1, 2, 2) {
		s.Workers = append(s.Workers, randomWorkers(r))
	}
	for _, b := range []Breakage{DeadWorker, StrayWorker, DeadSeat, DeadProbe, DeadDNS} {
		if r.IntN(12) == 0 {
			s.Broken = append(s.Broken, b)
		}
	}
	if r.IntN(40) == 0 { // the planner accepts only a roll that is cloud-only and stays on its minor
		s.Broken, s.CloudOnly, s.Change = append(s.Broken, NoQuorum), true, pick(r, Patch, Force)
	}
	if r.IntN(3) == 0 {
		s.Defect, s.DefectIn = randomDefect(r, len(s.Workers))
	}
	for range pick(r, 0, 1, 2, 2, 3, 4, 6, 12) {
		s.Faults = append(s.Faults, randomFault(r, s.Platform.Pace))
	}
	return s
}

func randomWorkers(r *rand.Rand) Workers {
	w := Workers{Size: pick(r, 0, 1, 2, 2, 3, 5), Subnets: pick(r, 1, 1, 2, 3), Balanced: r.IntN(4) == 0}
	if r.IntN(3) == 0 {
		w.MaxSurge, w.MaxUnavailable = r.IntN(3), r.IntN(3)
	}
	return w
}

func randomDefect(r *rand.Rand, workerGroups int) (Defect, string) {
	seats := pick(r, seatPrefix, seatPrefix, seatPrefix+"1")
	workers := fmt.Sprint(workerPrefix, 1+r.IntN(max(workerGroups, 1)))
	switch r.IntN(10) {
	case 0:
		return pick(r, AddonsRefused, AddonsRefused, AddonsCrash, AddonsCrash, CannotSave), ""
	case 1, 2:
		return pick(r, CannotLaunch, DoesNotBoot, NeverReports, FailsSelfTest), pick(r, seats, workers)
	case 3, 4, 5:
		return pick(r, NeverJoins, DropsTraffic, FailsLater, FailsLater, BreaksProbe), workers
	default:
		return pick(r, BrokenAPI, LosesName, RejectsCredential, Unreachable), seats
	}
}

func randomFault(r *rand.Rand, pace rollout.Pace) Fault {
	f := Fault{
		Kind: pick(r, Kill, Kill, Kill, Reclaim, Reclaim, Hang, Partition, CutFromStore, ScaleUp, ScaleDown, BlockBudget,
			Throttle, APIOutage, RevokeCredential, Interrupt, Crash, Crash, Crash, Freeze),
		Stage: pick(r, rollout.Snapshot, rollout.Staging, rollout.ControlPlane, rollout.ControlPlane, rollout.ControlPlane,
			rollout.Addons, rollout.Prove, rollout.Commit, rollout.Commit, rollout.Canary, rollout.Waves, rollout.Waves,
			rollout.Undo, rollout.Undo, rollout.Finish),
		Writes:   r.IntN(pick(r, 3, 10, 30)),
		Victim:   pick(r, Anyone, AnySeat, AnySeat, NewVoter, Leader, AnyWorker, Newcomer),
		For:      time.Duration(1+r.IntN(int(pick(r, pace.Grace/2, 3*pace.Grace, 2*pace.Timeout).Seconds()))) * time.Second,
		TurnBack: r.IntN(3) == 0,
	}
	if r.IntN(3) == 0 {
		f.Delay = time.Duration(r.IntN(int(pace.Grace.Seconds()))) * time.Second
	}
	return f
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }
