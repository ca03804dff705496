package rollout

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
		for _, i := range r.live {
			if i.Group == g.Name && i.Volume == "" && i.Revision != g.To {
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
		if node := holder.node; r.apiUp() && r.launch(holder) != nil && (!node.Ready || node.Version.Minor != side.Version.Minor) {
			return r.await(holder.ID, "node %s to be ready on 1.%d", holder.ID, side.Version.Minor)
		}
	}
	for n := range r.Launches {
		if l := &r.Launches[n]; !l.Dropped && r.instance(l.Instance).ControlPlane && r.instance(l.Instance).InGroup {
			l.Phase = Accepted
		}
	}
	r.Released = true
	return true
}
