package sim

import (
	"slices"
	"time"

	"github.com/prusik-k8s/prusik/internal/control"
	"github.com/prusik-k8s/prusik/internal/fleet"
)

// agent is what runs on an instance.
type agent struct {
	up bool
	// wrecked is dead since before the roll, and sick a worker whose kubelet has failed for good.
	wrecked, sick bool
	// cut is no network at all, and unheard no way to the state store. They last until the moments beside them.
	cut, unheard           bool
	cutUntil, unheardUntil time.Duration

	// orders is the agent's own copy, and member what that says of its volume.
	orders *orders
	member *control.Member
	tested bool
	// kubelet is the minor of the one that runs, or 0.
	kubelet          int
	failure, problem string
	api              apiServer
	snapshot, addons control.Result

	// report is the one in the store, which was written at beat.
	report control.Report
	beat   time.Duration

	boot, poll, selfTest, join, decay, send, saving, applying timer
}

// works reports whether an instance does what it is there for.
func (i *instance) works() bool { return i.up && !i.cut && !i.sick }

func (i *instance) mayJoin() bool { return i.InGroup || i.orders.joining[i.ID] }

func (w *world) runAgent(i *instance) {
	if cut := w.before(i.cutUntil); cut != i.cut {
		i.cut, w.stirred = cut, true
	}
	i.unheard = i.cut || w.before(i.unheardUntil)
	if !i.up {
		w.boot(i)
		return
	}
	if w.after(!i.unheard && i.orders != w.published, &i.poll, w.Platform.Poll) {
		i.orders = w.published
		i.member = i.orders.Member(i.Volume)
	}
	if i.ControlPlane {
		w.runSeat(i)
	} else {
		w.runWorker(i)
	}
	w.report(i)
}

func (w *world) boot(i *instance) {
	hopeless := i.wrecked || i.State == fleet.Impaired || i.image.defect == NeverReports
	if !w.after(!hopeless && !i.unheard, &i.boot, Span{i.queued + w.Platform.Boot.Min, i.queued + w.Platform.Boot.Max}) {
		return
	}
	if i.image.defect == DoesNotBoot {
		i.State, w.stale = fleet.Impaired, true
		return
	}
	i.up, i.orders = true, w.published
}

func (w *world) selfTest(i *instance, due bool) {
	if !w.after(due && !i.tested && i.failure == "", &i.selfTest, w.Platform.SelfTest) {
		return
	}
	if i.image.defect == FailsSelfTest {
		i.failure = "self-test: unknown flag"
		return
	}
	i.tested = true
	// Without emulation the pin must come before any new API server runs, so this is all the proof that there can be.
	if i.ControlPlane && w.Change == UnemulatedMinor {
		i.image.proven = true
	}
}

func (w *world) runWorker(i *instance) {
	w.selfTest(i, i.Token != "")
	if i.kubelet != 0 {
		if w.after(i.image.defect == FailsLater && !i.sick, &i.decay, exactly(i.image.lasts)) {
			w.logf("agent: the kubelet of %s fails", i.ID)
			i.sick, i.problem = true, "the kubelet keeps exiting"
		}
		return
	}
	wanted := (i.tested || i.Token == "") && i.mayJoin()
	if wanted {
		i.problem = w.obstacle(i)
	}
	if w.after(wanted && i.problem == "", &i.join, w.Platform.Join) {
		w.startKubelet(i, i.image.minor)
	}
}

// obstacle says what keeps a worker from joining.
func (w *world) obstacle(i *instance) string {
	switch {
	case i.cut || len(w.serving) == 0:
		return "the API does not answer"
	case !slices.ContainsFunc(w.serving, func(s *instance) bool { return s.image.defect != LosesName }):
		return "the API name does not resolve"
	case i.image.minor > i.orders.KubeletCeiling:
		return "its kubelet is above the ceiling"
	case i.image.defect == NeverJoins:
		return "its certificate request is refused"
	}
	return ""
}

func (w *world) report(i *instance) {
	if i.unheard {
		i.send = 0
		return
	}
	report := control.Report{Tested: i.tested, Joined: i.kubelet != 0, Failure: i.failure}
	if i.problem != "" {
		report.Faults = []control.Fault{{Text: i.problem}}
	}
	if i.ControlPlane {
		w.reportSeat(i, &report)
	}
	if w.after(i.beat == 0 || !sameReport(&report, &i.report), &i.send, w.Platform.Report) {
		i.report, i.beat, w.news = report, w.now, true
	}
	w.heartbeat(i)
}

func (w *world) heartbeat(i *instance) {
	if i.up && !i.unheard && i.beat != 0 && i.orders.Watched && (i.ControlPlane || !i.InGroup) {
		i.beat = w.now
	}
}

func sameReport(a, b *control.Report) bool {
	return a.Tested == b.Tested && a.Joined == b.Joined && slices.Equal(a.Faults, b.Faults) && a.Failure == b.Failure &&
		a.API == b.API && a.Snapshot == b.Snapshot && a.Addons == b.Addons &&
		sameView(&a.Etcd[0], &b.Etcd[0]) && sameView(&a.Etcd[1], &b.Etcd[1])
}

func sameView(a, b *control.EtcdView) bool {
	return a.Seq == b.Seq && a.Healthy == b.Healthy && a.Leader == b.Leader && a.Term == b.Term &&
		slices.Equal(a.Voters, b.Voters) && slices.Equal(a.Learners, b.Learners)
}
