package rollout

import (
	"fmt"
	"slices"
	"time"

	"github.com/prusik-k8s/prusik/internal/fleet"
)

// drain empties an instance's node and reports whether it is empty. It never forces:
// a drain that does not end pauses the roll.
func (r *round) drain(i *machine) bool {
	neverJoined := i.ControlPlane && i.Volume == ""
	if r.Goal.CloudOnly || i.State == fleet.Impaired || neverJoined {
		return true
	}
	l := r.launch(i)
	neverOpen := l != nil && l.Phase != Accepted
	if !r.apiUp() {
		return neverOpen || r.awaitAPI()
	}
	if !i.joined || i.node.Dead {
		// The watch may have missed a node that joined or recovered during an outage.
		return neverOpen || r.now.Sub(r.seen.API.LastFailure) > r.Goal.Pace.Grace || r.note("news of node %s", i.ID)
	}
	drain := r.trackDrain(i)
	if i.node.Marks.Cordoned {
		// The pods of an instance that has failed may never finish stopping.
		if s := i.node.Drain; s != nil && s.Pods == 0 && (s.Leaving == 0 || slices.Contains(r.Blamed, i.ID)) {
			return true
		}
		r.take(Evict{Node: i.ID})
	}
	r.pauseIfBlocked(i.ID, drain, i.node.Drain)
	return r.note("node %s to drain", i.ID)
}

// trackDrain keeps a drain's clocks, and its node cordoned. A drain that a round does not ask for is called off.
func (r *round) trackDrain(i *machine) Drain {
	drain, begun := r.Drains[i.ID]
	if !begun {
		drain.Since = r.now
		if !i.node.Unproven {
			r.logOf(i, Draining, "draining %s of %s")
		}
	}
	if status := i.node.Drain; status == nil || !status.Stuck {
		drain.StuckSince = time.Time{}
	} else if drain.StuckSince.IsZero() {
		drain.StuckSince = r.now
	}
	if r.draining == nil {
		r.draining = make(map[string]Drain, len(r.Drains))
	}
	r.draining[i.ID] = drain
	return drain
}

func (r *round) pauseIfBlocked(node string, drain Drain, status *DrainStatus) {
	stuck := !drain.StuckSince.IsZero() && r.now.Sub(drain.StuckSince) > r.Goal.Pace.Grace
	if r.blocked || !stuck && r.now.Sub(drain.Since) <= r.Goal.Pace.Drain {
		return
	}
	why := "its pods or volumes have not left in time"
	if status != nil && status.Blocker != "" {
		why = status.Blocker
	}
	r.blocked = true
	r.pause(Pause{Cause: Cause{Message: fmt.Sprintf("node %s cannot be drained: %s", node, why)}, Shed: true})
}

func (r *round) drainBegun(instance string) bool {
	_, begun := r.Drains[instance]
	return begun
}
