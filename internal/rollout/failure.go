package rollout

import "slices"

// maxSetbacks bounds the attempts along a way that has no alternative.
const maxSetbacks = 3

// fail turns the roll back if it can, and otherwise lets it try again.
func (r *round) fail(cause Cause) {
	cause.Stage = r.Stage
	r.failed, r.Wait = true, Wait{}
	if cause.Instance != "" && !slices.Contains(r.Blamed, cause.Instance) {
		r.Blamed = append(r.Blamed, cause.Instance)
	}
	onlyWay := r.Undoing != nil || r.Stage == Finish || r.Committed && !r.Released
	if l := r.launch(cause.Instance); l != nil {
		l.drop(r.now)
		// After the commit, a control-plane group heals itself with the new revision.
		onlyWay = onlyWay || r.Committed && l.Purpose != ForWorker
	}
	if !onlyWay {
		r.turnBack(cause, r.now)
		return
	}
	r.logf("setback: %s", cause.Message)
	if r.Setbacks++; r.Setbacks >= maxSetbacks {
		r.pause(Pause{Cause: cause, Shed: true, Halt: true})
	}
}

// pause asks for a stop. A second reason to pause means that even stopping tidily does not work.
func (r *round) pause(p Pause) {
	if r.Pausing != nil {
		first := *r.Pausing
		first.Hurry = true
		r.Pausing = &first
		return
	}
	p.Stage = r.Stage
	r.Pausing, r.Wait, r.Setbacks = &p, Wait{}, 0
	r.logf("pausing: %s", p.Message)
}

// comeToRest leaves the cluster fit to be left alone: one voter a seat, and no node cordoned.
func (r *round) comeToRest() {
	for id := range r.Drains {
		if node, joined := r.seen.Nodes[id]; joined && !node.Marks.Cordoned && r.apiUp() && !r.Pausing.Hurry {
			r.Diverted = r.now // its cordon may be on the way
		}
	}
	if !r.Pausing.Hurry {
		if g, busy := r.busySeat(); busy {
			r.revive()
			r.settle(g)
			return
		}
		for n := range r.Launches {
			l := &r.Launches[n]
			if r.Pausing.Shed && (l.Purpose == ForWorker || l.Purpose == ForScout) && !r.instances[l.Instance].InGroup {
				l.drop(r.now)
			}
		}
		if !r.sweep() || !r.undisturbed() {
			return
		}
	}
	// A pause does not wait out an outage, but it does a hiccup.
	hiccup := r.Marked && r.seen.API.Error != "" && r.now.Sub(r.seen.API.LastSuccess) <= r.Goal.Pace.Grace
	if (hiccup || r.apiUp() && !r.unmarked()) && !r.overdue("the nodes to be uncordoned") {
		return
	}
	if r.Pausing.Halt {
		r.end(Halted)
	} else {
		r.end(Paused)
	}
}
