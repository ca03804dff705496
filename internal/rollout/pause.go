package rollout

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
	if !r.Pausing.Hurry && !r.windDown() {
		return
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

// windDown finishes what must not be left half done, and begins nothing.
func (r *round) windDown() bool {
	for id := range r.Drains {
		if node, joined := r.seen.Nodes[id]; joined && !node.Marks.Cordoned && r.apiUp() {
			r.Diverted = r.now // its cordon may be on the way
		}
	}
	if g, busy := r.busySeat(); busy {
		r.revive()
		r.settle(g)
		return false
	}
	for n := range r.Launches {
		l := &r.Launches[n]
		if r.Pausing.Shed && (l.Purpose == ForWorker || l.Purpose == ForScout) && !r.instance(l.Instance).InGroup {
			l.drop(r.now)
		}
	}
	return r.sweep() && r.undisturbed()
}
