package sim

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prusik-k8s/prusik/internal/rollout"
)

// upgrade is a minor upgrade of a small local cluster, with nothing wrong yet.
func upgrade(seats int, faults ...Fault) Scenario {
	return Scenario{Seats: seats, Workers: []Workers{{Size: 3}, {Size: 1}}, Change: Minor, Platform: Local(), Faults: faults}
}

// play runs a scenario, all of whose faults must strike, and prints its trace if the test fails.
func play(t *testing.T, s Scenario, want rollout.Outcome) Result {
	t.Helper()
	var trace strings.Builder
	result := Run(s, &trace)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(trace.String())
		}
	})
	switch {
	case result.Violation != nil:
		t.Fatalf("violated %s", result.Violation)
	case result.Faults != len(s.Faults):
		t.Fatalf("only %d of %d faults struck", result.Faults, len(s.Faults))
	case result.Journal.Outcome != want:
		t.Fatalf("the roll is %s, want %s", result.Journal.Outcome, want)
	}
	return result
}

func wantCause(t *testing.T, cause rollout.Cause, stage rollout.Stage, text string) {
	t.Helper()
	if cause.Stage != stage || !strings.Contains(cause.Message, text) {
		t.Errorf("the cause is %q in stage %s, want %q in stage %s", cause.Message, cause.Stage, text, stage)
	}
}

// when returns the time of the first event that mentions a text.
func when(t *testing.T, j rollout.Journal, text string) time.Time {
	t.Helper()
	n := slices.IndexFunc(j.Events, func(e rollout.Event) bool { return strings.Contains(e.Text, text) })
	if n < 0 {
		t.Fatalf("no event mentions %q", text)
	}
	return j.Events[n].At
}

func TestImageThatDoesNotBootTouchesNothing(t *testing.T) {
	s := upgrade(3)
	s.Defect, s.DefectIn = DoesNotBoot, "nodes2"
	j := play(t, s, rollout.RolledBack).Journal
	wantCause(t, *j.Undoing, rollout.Staging, "does not boot")
	if j.Undoing.Console == "" || len(j.Touched) > 0 {
		t.Errorf("the console is %q and the seats touched are %v", j.Undoing.Console, j.Touched)
	}
}

func TestScoutFindsTheLostNameBeforeTheCommit(t *testing.T) {
	s := upgrade(3)
	s.Defect, s.DefectIn = LosesName, seatPrefix
	j := play(t, s, rollout.RolledBack).Journal
	wantCause(t, *j.Undoing, rollout.Prove, "the API name does not resolve")
	if j.PastReturn() {
		t.Error("the control plane did not go back")
	}
}

func TestRejectedCredentialIsUndoneWithoutTheAPI(t *testing.T) {
	j := play(t, upgrade(1, Fault{Kind: RevokeCredential, Stage: rollout.Prove, For: time.Hour}), rollout.RolledBack).Journal
	wantCause(t, *j.Undoing, rollout.Prove, "credential")
	if took := when(t, j, "rolled back").Sub(when(t, j, "turning back")); took > 30*time.Second {
		t.Errorf("the undo took %s of virtual time", took)
	}
}

func TestLoneControlPlaneSurvivesTheDeathOfItsNewVoter(t *testing.T) {
	j := play(t, upgrade(1, Fault{Kind: Kill, Stage: rollout.ControlPlane, Victim: NewVoter}), rollout.RolledBack).Journal
	wantCause(t, *j.Undoing, rollout.ControlPlane, "has died")
	when(t, j, "restarting member")
}

func TestLossDuringCommitGoesOn(t *testing.T) {
	for _, seats := range []int{1, 3, 5} {
		play(t, upgrade(seats, Fault{Kind: Kill, Stage: rollout.Commit, Writes: 1, Victim: Leader}), rollout.Finished)
	}
}

func TestCanaryWithoutTrafficTakesOnlyTheWorkersBack(t *testing.T) {
	s := upgrade(1)
	s.Defect, s.DefectIn = DropsTraffic, "nodes1"
	j := play(t, s, rollout.RolledBack).Journal
	wantCause(t, *j.Undoing, rollout.Canary, "does not pass traffic")
	if !j.PastReturn() {
		t.Error("the control plane went back after the point of no return")
	}
}

func TestBlockedBudgetPausesAndResumes(t *testing.T) {
	stops := play(t, upgrade(1, Fault{Kind: BlockBudget, Stage: rollout.Staging, Victim: AnyWorker, For: time.Hour}), rollout.Finished).Stops
	if len(stops) != 1 || stops[0].Outcome != rollout.Paused {
		t.Fatalf("the roll stopped %d times, want one pause", len(stops))
	}
	wantCause(t, stops[0].Pausing.Cause, rollout.Waves, "budget db")
}

func TestCrashAfterEveryWrite(t *testing.T) {
	for _, seats := range []int{1, 3} {
		for writes := 0; ; writes++ {
			crash := Fault{Kind: Crash, Stage: rollout.Staging, Writes: writes, For: time.Minute}
			resumed := Run(upgrade(seats, crash), nil)
			if resumed.Journal.Diverted.IsZero() { // the roll was over first
				if writes < 20 {
					t.Fatalf("%d seats: only %d crashes struck", seats, writes)
				}
				break
			}
			play(t, upgrade(seats, crash), rollout.Finished)
			crash.TurnBack = true
			play(t, upgrade(seats, crash), rollout.RolledBack)
		}
	}
}

func TestRollCuresWhatWasBroken(t *testing.T) {
	s := upgrade(3)
	s.Broken = []Breakage{DeadWorker, DeadSeat, DeadProbe, DeadDNS}
	play(t, s, rollout.Finished)

	s.Broken, s.Change, s.CloudOnly = []Breakage{NoQuorum}, Patch, true
	when(t, play(t, s, rollout.Finished).Journal, "restarting member")
}
