package rollout

import "fmt"

// note says what the roll waits for, where a launch's or a drain's own clock limits the wait.
// Like every way of waiting it returns false, for "not done".
func (r *round) note(format string, args ...any) bool {
	if r.waiting == "" {
		r.waiting = fmt.Sprintf(format, args...)
	}
	return false
}

// overdue notes a wait and reports whether it has lasted too long. One wait a round is timed.
func (r *round) overdue(what string) bool {
	r.note("%s", what)
	if r.timed {
		return false
	}
	r.timed = true
	if r.Wait.For != what {
		r.Wait = Wait{For: what, Since: r.now}
	}
	return r.now.Sub(r.Wait.Since) > r.Goal.Pace.Timeout+r.Goal.Pace.Soak
}

// await waits for a condition, and fails when it does not come. The blame is then on instance, if given.
func (r *round) await(instance, format string, args ...any) bool {
	return r.awaitDespite(r.seen.Reports[instance].Problem(), instance, fmt.Sprintf(format, args...))
}

// awaitDespite also says what is in the way. That may change without starting the wait anew.
func (r *round) awaitDespite(problem, instance, what string) bool {
	told := what
	if problem != "" {
		told += ": " + problem
	}
	if r.note("%s", told); r.overdue(what) {
		r.fail(Cause{Message: "timed out waiting for " + told, Instance: instance})
	}
	return false
}

// awaitAPI waits for the API. An outage that the roll did not cause is no reason to turn back.
func (r *round) awaitAPI() bool {
	if r.overdue("the Kubernetes API") {
		r.pause(Pause{Cause: Cause{Message: "nodes cannot be drained without the Kubernetes API (--cloudonly goes on without): " + r.seen.API.Error}})
	}
	return false
}

// awaitTidy waits for tidying up, which can fail without the roll itself having failed.
func (r *round) awaitTidy(format string, args ...any) bool {
	if r.Stage != Finish && r.Pausing == nil {
		return false
	}
	if what := fmt.Sprintf(format, args...); r.overdue(what) {
		r.pause(Pause{Cause: Cause{Message: "timed out waiting for " + what}, Halt: true})
	}
	return false
}

// undisturbed reports whether every step that the roll no longer wants has had time to land and be seen.
func (r *round) undisturbed() bool {
	return r.now.Sub(r.Diverted) > r.Goal.Pace.Grace || r.note("steps that may still be under way")
}
