package e2e

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/prusik-k8s/prusik/internal/blob/blobtest"
	"github.com/prusik-k8s/prusik/internal/harness"
	"github.com/prusik-k8s/prusik/internal/rollout"
)

var (
	reversibleStages = []rollout.Stage{rollout.Snapshot, rollout.Staging, rollout.ControlPlane, rollout.Addons, rollout.Prove}
	committedStages  = []rollout.Stage{rollout.Commit, rollout.Canary, rollout.Waves}
)

// stageEverything gives every stage of a roll something to do.
func (c *cluster) stageEverything() {
	c.prusik("edit cluster --set spec.kubeDNS.memoryRequest=80Mi")
	c.stageUpgrade(newVersion)
}

// killIn kills a roll in a stage, at the worst moment that the stage has.
func (c *cluster) killIn(stage rollout.Stage) {
	c.Helper()
	roll := c.startRoll("--soak=2s")
	roll.untilStage(stage)
	switch stage {
	case rollout.ControlPlane:
		roll.untilSaid("is a voter")
	case rollout.Commit:
		roll.untilSaid("lifting emulation")
	case rollout.Waves:
		roll.until("a node was cordoned", func() bool {
			return strings.Contains(c.kubectl("get", "nodes"), "SchedulingDisabled") && len(c.state().Roll.Drains) > 0
		})
	}
	roll.kill()
	if got := c.state().Roll.Stage; got != stage {
		c.Fatalf("the roll was killed in stage %s, want %s", got, stage)
	}
}

func TestKilledInEachStageAndResumed(t *testing.T) {
	c := create(t, tiny(oldVersion))
	c.startWrites()
	c.stageEverything()
	for _, stage := range slices.Concat(reversibleStages, committedStages) {
		c.killIn(stage)
	}
	c.wantText(c.prusik("rolling-update cluster"), "will be resumed")
	c.prusik("rolling-update cluster --yes")
	c.wantWhole(newVersion, newVersion)
	if rolls := must(c.files.Rollouts(t.Context())); len(rolls) != 1 {
		t.Errorf("it took %d rolls, want one that was resumed", len(rolls))
	}
}

func TestKilledInEachStageAndRolledBack(t *testing.T) {
	c := create(t, tiny(oldVersion))
	before := c.instances("")
	for _, stage := range reversibleStages {
		c.startWrites()
		c.stageEverything()
		c.killIn(stage)
		c.prusik("rollback cluster --yes")
		c.wantWhole(oldVersion, oldVersion)
		c.wantInstances(before)
		c.wantText(c.prusik("update cluster"), "No changes need to be applied")
	}
	for _, stage := range committedStages {
		c.startWrites()
		c.stageEverything()
		c.killIn(stage)
		c.prusik("rollback cluster --yes")
		c.wantWhole(newVersion, oldVersion)
	}
}

func TestNewVoterDiesRightAfterPromotion(t *testing.T) {
	for name, shape := range map[string]harness.Shape{"alone": tiny(oldVersion), "of three": withControlPlanes(3)} {
		t.Run(name, func(t *testing.T) {
			c := create(t, shape)
			c.startWrites()
			before := c.instances("")
			c.stageUpgrade(newVersion)
			roll := c.startRoll()
			roll.untilSaid("has passed its self-test")
			roll.untilStage(rollout.ControlPlane)
			voter := c.launched(rollout.ForSeat)
			roll.untilSaid(voter.ID + " is a voter")
			pullPlug(voter)
			c.wantText(roll.ends(exitRolledBack), voter.ID, "has died")
			c.wantInstances(before)
			c.wantWholeSoon(oldVersion, oldVersion)
		})
	}
}

func TestControlPlaneInstanceIsLostDuringCommit(t *testing.T) {
	c := create(t, tiny(oldVersion))
	c.startWrites()
	c.stageUpgrade(newVersion)
	roll := c.startRoll()
	roll.untilStage(rollout.Prove)
	only := c.launched(rollout.ForSeat)
	roll.untilSaid("lifting emulation")
	pullPlug(only)
	roll.ends(0)
	c.wantWholeSoon(newVersion, newVersion)
}

func TestInterruptStopsAtASafePoint(t *testing.T) {
	c := create(t, tiny(oldVersion))
	c.startWrites()
	c.stageUpgrade(newVersion)
	roll := c.startRoll()
	roll.untilSaid("as learner")
	roll.signal(syscall.SIGINT)
	c.wantText(roll.ends(exitPaused), "has left etcd", "rolling-update cluster "+c.Cluster+" --yes", "rollback cluster "+c.Cluster+" --yes")
	c.prusik("edit ig nodes --set spec.maxSize=5")
	c.wantText(c.exits(exitFailed, "update cluster --yes"), "has not ended")

	roll = c.startRoll()
	roll.untilStage(rollout.Waves)
	roll.untilSaid("of nodes\n") // the first drain
	roll.signal(syscall.SIGINT)
	roll.ends(exitPaused)
	c.eventually("the paused roll to have left no cordon", func() bool { return !strings.Contains(c.kubectl("get", "nodes"), "SchedulingDisabled") })
	c.prusik("rolling-update cluster --yes")
	c.wantWhole(newVersion, newVersion)
}

func TestOneWriterOnADirectory(t *testing.T) { oneWriter(t, "") }
func TestOneWriterOnS3(t *testing.T)         { oneWriter(t, "s3://"+blobtest.Moto(t)+"/team") }

func oneWriter(t *testing.T, storeURL string) {
	shape := tiny(oldVersion)
	c := register(t, shape.Name, shape.Manifest(), storeURL)
	c.boot()
	c.startWrites()
	c.stageUpgrade(newVersion)

	winner, loser := c.startRoll(), c.startRoll()
	select {
	case <-loser.done:
	case <-winner.done:
		winner, loser = loser, winner
	}
	c.wantText(loser.ends(exitFailed), "lease is held by", fmt.Sprintf("(pid %d)", winner.cmd.Process.Pid), "rolling-update cluster")

	// To anybody else, a holder that is paused looks dead.
	winner.untilSaid("as learner")
	winner.signal(syscall.SIGSTOP)
	began := time.Now()
	successor := c.start("rollback cluster --yes")
	successor.untilSaid("Undo roll")
	t.Logf("the lease was taken over after %.1f s", time.Since(began).Seconds())
	successor.ends(0)

	settled, instances := c.state(), c.instances("")
	winner.signal(syscall.SIGCONT)
	c.wantText(winner.ends(exitFailed), "lease on the cluster was lost")
	if !reflect.DeepEqual(c.state(), settled) {
		t.Error("the holder that was paused has written the state")
	}
	c.wantInstances(instances)
	c.wantWhole(oldVersion, oldVersion)
}
