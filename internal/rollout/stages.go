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
	for _, i := range r.seen.Instances {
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
		r.supply(g, g.Surge)
	}
	if booting := r.count(func(l Launch) bool { return l.Phase == Booting }); booting > 0 {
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
			return r.await("", "the add-ons to be accepted: %s", report.Addons.Error)
		}
	}
	return true
}

// commit gives up the old control plane. Each part waits for the one before it to be observed.
func (r *round) commit() bool {
	if !r.Committed {
		r.passReturn()
		return false
	}
	if r.Released {
		return true
	}
	// Once every launch is of the new revision, no old API server can come back by itself.
	if !r.pinned(true) || !r.swapControlPlane() || !r.applyAddons(r.Goal.To) {
		return false
	}
	if r.Orders.Emulate != 0 {
		r.Orders.Emulate = 0
		r.logf("lifting emulation in place")
		return false
	}
	if id := r.lurker(); id != "" {
		return r.await("", "%s to go, since it could still start an old API server", id)
	}
	r.Orders.KubeletCeiling = r.Goal.To.Version.Minor
	return r.release(r.Goal.To)
}

// lurker returns a control-plane instance of another revision that is still waiting for a volume.
func (r *round) lurker() string {
	for _, g := range r.seats() {
		for _, i := range r.seen.Instances {
			if i.Group == g.Name && i.Live() && i.Volume == "" && i.Revision != g.To {
				return i.ID
			}
		}
	}
	return ""
}

func (r *round) passReturn() {
	r.Committed = true
	if r.Goal.ChangesMinor() {
		r.logf("point of no return: the control plane stays on 1.%d", r.Goal.To.Version.Minor)
	}
}

// release opens the control plane's nodes to pods, and so lets the held instances be drained.
func (r *round) release(side Side) bool {
	for _, g := range r.seats() {
		holder := r.holder(*r.keeper(g))
		node := r.seen.Nodes[holder.ID]
		if r.apiUp() && r.launch(holder.ID) != nil && (!node.Ready || node.Version.Minor != side.Version.Minor) {
			return r.await(holder.ID, "node %s to be ready on 1.%d", holder.ID, side.Version.Minor)
		}
	}
	for n := range r.Launches {
		if l := &r.Launches[n]; !l.Dropped && r.instances[l.Instance].ControlPlane && r.instances[l.Instance].InGroup {
			l.Phase = Accepted
		}
	}
	r.Released = true
	return true
}

// undo takes the control plane and the workers back side by side, since either may be what keeps the
// other from working. Skew allows it: no kubelet moves up before the point of no return.
func (r *round) undo() bool {
	controlPlane := r.Released || r.PastReturn() && r.commit() || !r.PastReturn() && r.restore()
	return r.replaceWorkers() && controlPlane
}

// restore brings back the old add-ons and the old control plane.
func (r *round) restore() bool {
	r.Orders.Addons = r.Goal.From.Addons
	if r.pinned(true) && r.swapControlPlane() && r.applyAddons(r.Goal.From) && r.release(r.Goal.From) {
		r.Orders.Emulate = 0
	}
	return r.Released
}

// undisturbed reports whether every step that the roll no longer wants has had time to land and be seen.
func (r *round) undisturbed() bool {
	return r.now.Sub(r.Diverted) > r.Goal.Pace.Grace || r.note("steps that may still be under way")
}

// finish removes everything that was only there for the roll.
func (r *round) finish(seated bool) {
	for n := range r.Launches {
		if l := &r.Launches[n]; seated && !r.instances[l.Instance].InGroup {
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
	r.logf("%s", outcome)
}
