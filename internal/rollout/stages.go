package rollout

import (
	"slices"

	"github.com/prusik-k8s/prusik/internal/control"
)

// advance works on the present stage, and enters the next when it is done.
func (r *round) advance() {
	var done bool
	var next Stage
	seated := !r.Released || r.keepSeats()
	switch r.Stage {
	case Snapshot:
		done, next = r.snapshot(), Staging
	case Staging:
		done, next = r.stage(), ControlPlane
	case ControlPlane:
		done, next = r.swapControlPlane(), Addons
	case Addons:
		done, next = r.swapControlPlane() && r.applyAddons(r.Goal.To), Prove
	case Prove:
		done, next = r.prove(), Commit
	case Commit:
		done, next = r.commit(), Canary
	case Canary:
		done, next = r.proveCanaries(), Waves
	case Waves:
		done, next = r.replaceWorkers() && r.undisturbed(), Finish
	case Undo:
		done, next = r.undo() && r.undisturbed(), Finish
	case Finish:
		r.finish(seated)
		return
	}
	r.sweep()
	if done && !r.failed && r.Pausing == nil {
		r.enter(next, r.now)
	}
}

// snapshot has etcd saved before anything is touched.
func (r *round) snapshot() bool {
	if r.Baseline.NoQuorum {
		return true // there is nobody to take it, and this roll may be the cure
	}
	// Members that earlier rolls removed have been out for long enough to be forgotten.
	r.Orders.Members = slices.DeleteFunc(r.Orders.Members, func(m control.Member) bool {
		return m.Role == control.Gone && !slices.Contains(r.seen.Volumes, m.Volume)
	})
	r.Orders.Snapshot = r.ID
	for _, i := range r.live {
		result := r.seen.Reports[i.ID].Snapshot
		if result.ID != r.ID {
			continue
		}
		if result.Error != "" {
			r.fail(Cause{Message: "etcd could not be saved: " + result.Error})
			return false
		}
		r.logf("etcd is saved and verified as backup %s", r.ID)
		return true
	}
	return r.await("", "the etcd snapshot")
}

// stage boots, all at once, every kind of instance that the roll will rely on. They take no role yet.
func (r *round) stage() bool {
	for _, g := range r.Goal.groups(true) {
		if r.keeper(g) == nil {
			r.candidate(g)
		}
	}
	r.launchScouts()
	for _, g := range r.Goal.groups(false) {
		r.supply(g, r.outdated(g), g.Surge)
	}
	if booting := r.count(func(l *Launch) bool { return l.Phase == Booting }); booting > 0 {
		return r.note("%d staged instances to boot and test themselves", booting)
	}
	return true
}

// applyAddons has the agents bring the add-ons to one side of the roll.
func (r *round) applyAddons(side Side) bool {
	if r.Goal.From.Addons == r.Goal.To.Addons {
		return true
	}
	r.Orders.Addons = side.Addons
	applied := r.Baseline.NoQuorum // then nobody has applied anything
	for _, m := range r.Orders.Members {
		report, heard := r.report(r.holder(m).ID)
		if !m.Serve || !heard {
			continue
		}
		if report.API.Seq != r.Orders.Seq || report.Addons.ID != side.Addons {
			return r.await("", "the add-ons to be applied")
		}
		if report.Addons.Error != "" {
			if r.Undoing == nil && !r.Committed {
				r.fail(Cause{Message: "the add-ons were refused: " + report.Addons.Error})
				return false
			}
			return r.awaitDespite(report.Addons.Error, "", "the add-ons to be accepted")
		}
		applied = true
	}
	return applied || r.await("", "the add-ons to be applied")
}

// undo takes the control plane and the workers back side by side, since either may be what keeps the
// other from working. Skew allows it: no kubelet moves up before the point of no return.
func (r *round) undo() bool {
	if r.PastReturn() {
		r.commit()
	} else if !r.Released {
		r.restore()
	}
	return r.replaceWorkers() && r.Released
}

// restore brings back the old add-ons and the old control plane.
func (r *round) restore() {
	r.Orders.Addons = r.Goal.From.Addons
	if r.pinned(true) && r.swapControlPlane() && r.applyAddons(r.Goal.From) && r.release(r.Goal.From) {
		r.Orders.Emulate = 0
	}
}

// finish removes everything that was only there for the roll.
func (r *round) finish(seated bool) {
	for n := range r.Launches {
		if l := &r.Launches[n]; r.instance(l.Instance).InGroup {
			l.Phase = Accepted
		} else if seated {
			l.drop(r.now)
		}
	}
	if !r.sweep() || !seated || !r.sweepVolumes() || !r.nodesAreClean() {
		return
	}
	r.Orders.Snapshot = ""
	if r.Undoing != nil {
		r.end(RolledBack)
	} else {
		r.end(Finished)
	}
}

func (r *round) end(outcome Outcome) {
	r.Outcome, r.Orders.Watched = outcome, false
	r.logAct(Stopped, "", "%s", outcome)
}
