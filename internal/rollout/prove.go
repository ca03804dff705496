package rollout

import (
	"slices"
	"time"
)

// prove shows that the new control plane works for newcomers too: nodes that were there before
// live on open connections and say little.
func (r *round) prove() bool {
	if !r.Goal.SwapsControlPlane() && r.Goal.From.Addons == r.Goal.To.Addons {
		return true
	}
	if r.vacancy() { // its group brings back an old API server, so a scout's joining would prove nothing
		r.dropScouts()
	}
	if !r.swapControlPlane() {
		r.CleanSince = time.Time{}
		return false
	}
	r.launchScouts()
	for n := range r.Launches {
		if l := &r.Launches[n]; !l.Dropped && l.Purpose == ForScout {
			r.letJoin(l)
		}
	}
	if r.apiAway() {
		return r.await("", "the Kubernetes API")
	}
	if !r.soaked(func(l *Launch) bool { return l.Purpose == ForScout }, "scout") {
		return false
	}
	r.logf("the new control plane is proven")
	r.dropScouts()
	return true
}

func (r *round) dropScouts() {
	for n := range r.Launches {
		if r.Launches[n].Purpose == ForScout {
			r.Launches[n].drop(r.now)
		}
	}
}

func (r *round) launchScouts() {
	for _, s := range r.Goal.Scouts {
		if r.count(func(l *Launch) bool { return l.Purpose == ForScout && l.Group == s.Group }) == 0 {
			r.start(ForScout, s.Group, s.Revision, s.Subnet, "")
		}
	}
}

// proveCanaries lets the first wave join, closed to workloads, and watches one instance of each group.
func (r *round) proveCanaries() bool {
	groups := r.Goal.groups(false)
	if len(groups) == 0 {
		return true
	}
	for _, g := range groups {
		r.supply(g, r.outdated(g), g.Surge)
	}
	for n := range r.Launches {
		if l := &r.Launches[n]; !l.Dropped && l.Purpose == ForWorker {
			r.letJoin(l)
		}
	}
	if r.apiAway() {
		return r.awaitAPI()
	}
	if !r.soaked(func(l *Launch) bool { return l.Canary }, "canary") {
		return false
	}
	r.logf("the canaries are proven")
	return true
}

// soaked reports whether the chosen instances and every probe have been healthy together for the soak.
func (r *round) soaked(chosen func(*Launch) bool, what string) bool {
	if r.CleanSince.IsZero() {
		r.CleanSince = r.now
	}
	since := r.CleanSince
	heard := r.now
	for n := range r.Launches {
		l := &r.Launches[n]
		if l.Dropped || !chosen(l) {
			continue
		}
		if l.HealthySince.IsZero() {
			return r.note("the %s of %s to join and pass traffic", what, l.Group)
		}
		since = latest(since, l.HealthySince)
		if at := r.seen.Reports[l.Instance].Heard; at.Before(heard) {
			heard = at
		}
	}
	for _, p := range r.judgedProbes() {
		since = latest(since, p.LastFailure)
		if p.LastSuccess.Before(heard) {
			heard = p.LastSuccess
		}
	}
	if r.Goal.From.Addons != r.Goal.To.Addons && r.apiUp() && !r.Baseline.NoDNS && r.seen.AddonProblem != "" {
		r.CleanSince = r.now
		if r.overdue("the add-ons to be ready") {
			r.fail(Cause{Message: "timed out waiting for the add-ons to be ready: " + r.seen.AddonProblem})
		}
		return false
	}
	// Only word from after the soak's end vouches for all of it.
	if heard.Sub(since) < r.Goal.Pace.Soak {
		return r.await("", "everything to stay healthy for the soak")
	}
	return true
}

// judgedProbes returns the probes that worked before the roll.
func (r *round) judgedProbes() []Probe {
	var probes []Probe
	if !r.Goal.CloudOnly {
		probes = append(probes, r.seen.API)
	}
	for _, url := range r.Goal.Probes {
		if !slices.Contains(r.Baseline.Probes, url) {
			probes = append(probes, r.seen.Probes[url])
		}
	}
	return probes
}

// watchProbes turns the roll back when the operator or the user's traffic loses the cluster.
func (r *round) watchProbes() {
	if r.Undoing != nil || r.Stage == Finish || r.Committed && !r.Released {
		return // there is no other way to go
	}
	down := func(p Probe) bool { return p.Error != "" && r.now.Sub(p.LastSuccess) > r.Goal.Pace.Grace }
	switch api := r.seen.API; {
	case r.Goal.CloudOnly:
	case api.Rejected:
		r.fail(Cause{Message: "the API no longer accepts the operator's credential: " + api.Error})
	case !r.Committed && down(api):
		r.fail(Cause{Message: "the API cannot be reached: " + api.Error})
	}
	for _, url := range r.Goal.Probes {
		if p := r.seen.Probes[url]; r.Undoing == nil && down(p) && !slices.Contains(r.Baseline.Probes, url) {
			r.fail(Cause{Message: "the probe of " + url + " fails: " + p.Error})
		}
	}
}

func latest(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
