// Package sim drives the real rollout engine against a model of the cloud, the agents, etcd and
// Kubernetes. Time is virtual and nothing runs concurrently, so a seed replays a run exactly.
//
// The invariants are judged by what is true in the model, never by what the engine believes.
package sim

import (
	"fmt"
	"io"
	"time"

	"github.com/prusik-k8s/prusik/internal/control"
	"github.com/prusik-k8s/prusik/internal/rollout"
)

const (
	// start is when a roll begins. The cluster is older.
	start = time.Hour
	// patience is how long a roll may take after the last fault.
	patience = 12 * time.Hour
	// maxBurst bounds the ticks that an engine may take at one moment.
	maxBurst = 200
)

// Result is how a run ended.
type Result struct {
	// Journal is the last one that was written.
	Journal rollout.Journal
	// Stops holds the journal of each time that the roll paused or halted.
	Stops []rollout.Journal
	Took  time.Duration
	// PeakExtra is the most instances that ever ran beyond the groups' sizes.
	PeakExtra int
	// Faults counts those that came to pass.
	Faults int
	// Violation is the first one, which ends the run. It is nil if everything held.
	Violation *Violation
}

// world is the model.
type world struct {
	clock
	Scenario
	result Result
	goal   rollout.Goal

	cloud
	etcd [len(control.EtcdClusters)]etcdCluster
	kube
	store
	operators
	faults
	truth
}

// Run plays a scenario to its end, and tells its story to trace unless that is nil.
func Run(s Scenario, trace io.Writer) Result { return newWorld(s, trace).run() }

func (w *world) run() Result {
	w.logf("%s", w.Scenario)
	w.begin()
	for w.result.Violation == nil && !w.ended {
		w.settle()
		w.operate()
		if w.now > w.lastFault+patience {
			w.violate(Promise, "the roll does not end; it waits for %s", w.waiting)
		}
		if !w.stirred && !w.ended {
			w.now = min(w.wake, w.now+patience)
		}
	}
	w.result.Took, w.result.Journal = w.now-start, w.record.Journal
	if w.result.Violation == nil {
		w.comeToRest()
		w.checkEnding()
	}
	return w.result
}

// settle lets everything happen that is due at this moment.
func (w *world) settle() {
	w.passTime()
	for again := true; again; again = w.stirred {
		w.stirred, w.wake = false, never
		w.runFaults()
		w.runCloud()
		for c := range w.etcd {
			w.runEtcd(c)
		}
		w.findAPI()
		for _, i := range w.live {
			w.runAgent(i)
		}
		w.runKube()
		w.checkState()
	}
}

// comeToRest lets the cluster finish whatever it does by itself, such as replacing a lost instance.
func (w *world) comeToRest() {
	w.pending = nil
	for w.settle(); w.wake != never && w.result.Violation == nil; w.settle() {
		w.now = w.wake
	}
}

// String describes the scenario in a line.
func (s Scenario) String() string {
	text := fmt.Sprintf("seed %d: %s on %s, %d seats, workers %+v", s.Seed, s.Change, s.Platform.Name, s.Seats, s.Workers)
	if s.CloudOnly {
		text += ", cloud only"
	}
	if len(s.Broken) > 0 {
		text += fmt.Sprintf(", already broken: %q", s.Broken)
	}
	if s.Defect != "" {
		text += fmt.Sprintf(", defect of %s*: %s", s.DefectIn, s.Defect)
	}
	return text + fmt.Sprintf(", %d%% of calls flaky", s.Flaky)
}
