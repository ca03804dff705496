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
	if l := r.launch(r.listed(cause.Instance)); l != nil {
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
