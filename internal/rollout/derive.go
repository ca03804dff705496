package rollout

// deriveSteps asks for whatever the journal says and the world does not show yet.
func (r *round) deriveSteps() {
	r.deriveJoining()
	if r.Outcome != "" {
		r.Drains = nil
		return
	}
	for n := range r.Launches {
		if l := &r.Launches[n]; !l.Dropped && l.Instance == "" {
			r.take(Start{l.Launch})
		}
	}
	for _, g := range r.Goal.Groups {
		if r.mispinned(g) {
			r.take(Pin{Group: g.Name, Revision: r.pin(g)})
		}
	}
	if r.failed {
		return
	}
	for _, i := range r.live {
		// Its node is looked at once more: it may have joined or come back to life since it was doomed.
		if i.doomed && (!r.apiUp() || r.drain(i)) {
			r.take(Terminate{Instance: i.ID})
		}
	}
	if r.apiUp() {
		r.Drains = r.draining
		r.deriveMarks()
	}
}

// deriveJoining lists the instances that may join, and whose Nodes the agents keep closed to workloads.
func (r *round) deriveJoining() {
	r.Orders.Joining = nil
	for _, i := range r.live {
		if l := r.launch(i); l != nil && l.Phase == Joining {
			r.Orders.Joining = append(r.Orders.Joining, i.ID)
		}
	}
}

func (r *round) deriveMarks() {
	for _, i := range r.live {
		if !i.joined {
			continue
		}
		_, draining := r.draining[i.ID]
		l := r.launch(i)
		marks := Marks{Cordoned: draining, Avoided: i.avoided, Probed: l != nil && r.probed(l)}
		if marks != i.node.Marks {
			r.Marked = r.Marked || marks != Marks{} && !i.node.Unproven
			r.take(Mark{Node: i.ID, Marks: marks})
		}
	}
}

// pin returns the revision that a group may launch by itself: the new one only once it is proven.
func (r *round) pin(g Group) string {
	proven := r.Stage == Waves || r.Stage == Finish
	if g.ControlPlane {
		proven = r.Committed
	}
	if proven {
		return r.target(g)
	}
	return g.From
}

func (r *round) mispinned(g Group) bool {
	listed := r.group(g.Name).listed
	return listed != nil && listed.Revision != r.pin(g)
}

// pinned reports whether the control-plane groups, or the worker groups, are seen to have their pins.
func (r *round) pinned(controlPlane bool) bool {
	for _, g := range r.Goal.groups(controlPlane) {
		if r.mispinned(g) {
			return r.await("", "group %s to be pinned", g.Name)
		}
	}
	return true
}
