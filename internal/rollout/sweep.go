package rollout

import (
	"slices"

	"github.com/prusik-k8s/prusik/internal/control"
)

func (r *round) doom(i *machine, why string) {
	r.Doomed, i.doomed = append(r.Doomed, i.ID), true
	r.logOf(i, Terminating, "terminating %s of %s: "+why)
}

// sweep retires the instances outside their groups that have no purpose left, and reports whether all have gone.
func (r *round) sweep() bool {
	if r.failed {
		return false // the journal must first take the console of the instance at fault
	}
	swept := true
	for _, i := range r.live {
		if i.doomed {
			swept = r.awaitTidy("%s to terminate", i.ID)
			continue
		}
		if i.InGroup || r.needed(i) {
			continue
		}
		swept = false
		switch l := r.launch(i); {
		case l != nil && l.Admitted && r.now.Sub(l.Since) <= r.Goal.Pace.Grace:
			r.note("an admission that may yet show")
		case !r.drain(i):
		case i.Balanced:
			r.awaitTidy("the load balancer to finish with %s", i.ID)
		default:
			r.doom(i, "it is no longer needed")
		}
	}
	for n := range r.Launches {
		if l := &r.Launches[n]; l.Dropped && l.Instance == "" && r.now.Sub(l.Since) <= r.Goal.Pace.Grace {
			swept = r.note("a launch that may yet appear")
		}
	}
	return swept
}

// needed reports whether an instance outside its group is staged, held or part of etcd.
func (r *round) needed(i *machine) bool {
	if m := r.Orders.Member(i.Volume); m != nil && m.Role != control.Gone {
		return true
	}
	l := r.launch(i)
	if i.ControlPlane && i.Volume == "" && (l == nil || l.Purpose == ForRevival) && r.orphaned(i.Group, control.Voter, control.Leaving) {
		return true // it may be taking the voter's volume at this very moment
	}
	if l != nil {
		return !l.Dropped
	}
	return i.ControlPlane && i.Volume != "" && !r.Released && r.Stage != Finish
}

// sweepVolumes deletes the volumes that this roll made or emptied and that hold no member. It touches no other.
func (r *round) sweepVolumes() bool {
	swept := true
	for _, volume := range r.seen.Volumes {
		m := r.Orders.Member(volume)
		unused := m == nil && slices.ContainsFunc(r.Launches, func(l Launch) bool { return l.NewVolume && l.Volume == volume })
		attached := slices.ContainsFunc(r.live, func(i *machine) bool { return i.Volume == volume })
		if (unused || m != nil && m.Role == control.Gone) && !attached {
			r.take(DeleteVolume{Volume: volume})
			swept = r.awaitTidy("volume %s to be deleted", volume)
		}
	}
	return swept
}

// nodesAreClean reports whether Kubernetes shows nothing of the roll any more.
func (r *round) nodesAreClean() bool {
	if !r.apiUp() {
		// An undo may be what the lost API calls for. A roll that is to count as proven needs it.
		return r.Goal.CloudOnly || r.Undoing != nil && !r.Marked || r.awaitAPI()
	}
	for id, node := range r.seen.Nodes {
		if node.Unproven || !r.instance(id).Live() && slices.Contains(r.Doomed, id) {
			return r.awaitTidy("the roll's nodes and taints to be removed")
		}
	}
	return r.unmarked() || r.awaitTidy("the nodes to be uncordoned")
}

func (r *round) unmarked() bool {
	return !slices.ContainsFunc(r.live, func(i *machine) bool { return !i.doomed && i.node.Marks != Marks{} })
}
