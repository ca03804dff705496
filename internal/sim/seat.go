package sim

import "github.com/prusik-k8s/prusik/internal/control"

// apiServer is an instance's API server, with its controllers.
type apiServer struct {
	running bool
	// minor is the one that it runs or emulates. It is 0 until the server is ready.
	minor int
	// served says that it has been ready, after which the agent forwards whatever it cannot answer.
	served      bool
	start, stop timer
}

// runSeat is the agent of a control-plane instance.
func (w *world) runSeat(i *instance) {
	if i.volume == nil {
		if v := w.freeVolume(i); v != nil && !i.cut {
			w.logf("agent: %s attaches %s", i.ID, v.name)
			w.attach(i, v)
			i.member, w.stirred = i.orders.Member(v.name), true
		}
		return
	}
	w.selfTest(i, i.member == nil)
	if m := i.member; m != nil && m.Role != control.Gone && m.Name != i.volume.member {
		w.checkDataLoss(i.volume, "wiped")
		i.volume.member, i.volume.removed, w.stirred = m.Name, [2]bool{}, true
	}
	w.runAPIServer(i)
	w.runSeatKubelet(i)
	w.runJobs(i)
}

func (w *world) freeVolume(i *instance) *volume {
	var found *volume
	if i.wants != "" {
		if v := w.volume(i.wants); v != nil && v.holder == nil {
			found = v
		}
		return found
	}
	for _, m := range i.orders.Members {
		if v := w.volume(m.Volume); m.Group == i.Group && m.Role == control.Voter && v != nil && v.holder == nil && (found == nil || m.Serve) {
			found = v
		}
	}
	return found
}

// orderedMinor returns the minor that an instance's API server is to behave as, or 0 if it is to have none.
func (i *instance) orderedMinor() int {
	switch {
	case i.member == nil || !i.member.Serve:
		return 0
	case i.orders.Emulate != 0:
		return min(i.orders.Emulate, i.image.minor)
	}
	return i.image.minor
}

func (w *world) runAPIServer(i *instance) {
	api, ordered := &i.api, i.orderedMinor()
	api.running = api.running || ordered != 0
	able := i.image.defect != BrokenAPI && w.etcd[0].answers(i)
	takes := w.Platform.APIStart
	if api.minor != 0 {
		takes = w.Platform.Lift
	}
	if w.after(ordered != 0 && ordered != api.minor && able, &api.start, takes) {
		w.logf("agent: the API server of %s serves as 1.%d", i.ID, ordered)
		api.minor, api.served, i.passed, i.image.proven = ordered, true, true, true
		w.checkNewData(i)
	}
	if w.after(ordered == 0 && api.running, &api.stop, w.Platform.APIStop) {
		w.logf("agent: the API server of %s has stopped", i.ID)
		api.running, api.minor = false, 0
	}
}

func (w *world) serves(i *instance) bool { return i.api.minor != 0 && w.etcd[0].answers(i) }

func (w *world) runSeatKubelet(i *instance) {
	minor := i.image.minor
	if minor > i.orders.KubeletCeiling {
		if i.member == nil || i.member.KubeletFrom == "" {
			return
		}
		minor = w.images[i.member.KubeletFrom].minor
	}
	if w.after(minor != i.kubelet && (i.kubelet != 0 || w.serves(i) && i.mayJoin()), &i.join, w.Platform.Join) {
		w.startKubelet(i, minor)
	}
}

func (w *world) runJobs(i *instance) {
	wanted := i.orders.Snapshot
	if w.after(wanted != "" && i.snapshot.ID != wanted && !i.unheard && w.etcd[0].ledBy(i), &i.saving, w.Platform.Job) {
		i.snapshot, w.saved = control.Result{ID: wanted}, w.Defect != CannotSave
		if !w.saved {
			i.snapshot.Error = "access denied"
		}
	}
	wanted = i.orders.Addons
	if w.after(i.addons.ID != wanted && w.serves(i), &i.applying, w.Platform.Job) {
		i.addons = control.Result{ID: wanted}
		if w.Defect == AddonsRefused && wanted != w.goal.From.Addons {
			i.addons.Error = "the dry run failed"
		} else {
			w.addons, w.changed = wanted, true
		}
	}
}

func (w *world) reportSeat(i *instance, report *control.Report) {
	for c := range w.etcd {
		report.Etcd[c] = w.etcd[c].view(i)
	}
	serving := w.serves(i) && i.api.minor == i.orderedMinor()
	report.API = control.APIStatus{Seq: i.orders.Seq, Running: i.api.running, Serving: serving}
	report.Snapshot, report.Addons = i.snapshot, i.addons
}
