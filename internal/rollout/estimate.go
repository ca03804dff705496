package rollout

import (
	"slices"
	"sort"
	"time"
)

// Typical is how long the parts of a healthy roll take. Only estimates read it.
type Typical struct {
	// Boot is from a launch to a passed self-test, and Join from there to a node that passes traffic.
	Boot time.Duration `json:"boot"`
	Join time.Duration `json:"join"`
	// Launch is the least time between two launches, where the cloud limits their rate.
	Launch time.Duration `json:"launch,omitzero"`
	// Swap is for one seat, and Lift for ending emulation and moving the control plane's kubelets up.
	Swap time.Duration `json:"swap"`
	Lift time.Duration `json:"lift"`
	// Drain is from a node's cordon until its replacement has its place.
	Drain time.Duration `json:"drain"`
	// Errand is for an order that the agents carry out at once, and for word of it to come back.
	Errand time.Duration `json:"errand"`
}

// Course is the stages of a roll that goes straight through.
func Course() []Stage {
	return []Stage{Snapshot, Staging, ControlPlane, Addons, Prove, Commit, Canary, Waves, Finish}
}

// Estimate returns how long the roll takes if nothing goes wrong.
func (g Goal) Estimate() time.Duration { return g.estimate(Course()...) }

// Left estimates the time until the roll has finished. It is not known of one that is turning back or stopping.
func (j Journal) Left(now time.Time) (left time.Duration, known bool) {
	if j.Undoing != nil || j.Pausing != nil || j.Outcome != "" {
		return 0, false
	}
	spent := now.Sub(latest(j.entered(j.Stage), j.Resumed))
	// A stage that runs late has at least that still to do which it has not begun.
	left = max(j.Goal.estimate(j.Stage)-spent, j.notBegun())
	if j.Resumed.After(j.entered(j.Stage)) && j.Stage == Waves { // an earlier command has done some of them
		left = min(left, j.notBegun()+j.Goal.Pace.Typical.Boot+j.Goal.Pace.Typical.Drain)
	}
	return left + j.Goal.estimate(Course()[slices.Index(Course(), j.Stage)+1:]...), true
}

// Measured returns the paces that the roll has shown, and for the rest those that it began with.
// One that did not go straight through shows none.
func (j Journal) Measured() Typical {
	g, t := j.Goal, j.Goal.Pace.Typical
	if j.Outcome != Finished || !j.Resumed.IsZero() || g.CloudOnly {
		return t
	}
	took := func(s Stage) time.Duration {
		return j.entered(Course()[slices.Index(Course(), s)+1]).Sub(j.entered(s))
	}
	if len(g.Groups) > 0 {
		t.Boot = max(took(Staging)-g.firstLaunches(), 0)
	}
	if seats := len(g.groups(true)); seats > 0 {
		t.Swap = took(ControlPlane) / time.Duration(seats)
	}
	if g.Emulates() {
		t.Lift = took(Commit)
	}
	if len(g.groups(false)) > 0 {
		t.Join = max(took(Canary)-g.Pace.Soak, 0)
	}
	if slices.ContainsFunc(g.groups(false), func(g Group) bool { return g.Outdated > 0 }) {
		// Drains overlap with boots, so this looks for the drain that explains the whole stage.
		const grain = 100 * time.Millisecond
		waves := took(Waves)
		t.Drain = grain * time.Duration(sort.Search(int(waves/grain), func(n int) bool {
			g.Pace.Typical, g.Pace.Typical.Drain = t, grain*time.Duration(n)
			return g.estimate(Waves) >= waves
		}))
	}
	return t
}

func (g Goal) estimate(stages ...Stage) (sum time.Duration) {
	for _, s := range stages {
		sum += g.stageTime(s)
	}
	return sum
}

func (g Goal) stageTime(s Stage) time.Duration {
	t, seats, workers := g.typical(), len(g.groups(true)), g.groups(false)
	addons := g.From.Addons != g.To.Addons
	switch {
	case s == Staging && len(g.Groups)+len(g.Scouts) > 0:
		return g.firstLaunches() + t.Boot
	case s == ControlPlane:
		return time.Duration(seats) * t.Swap
	case s == Prove && (seats > 0 || addons), s == Canary && len(workers) > 0:
		return t.Join + g.Pace.Soak
	case s == Commit && g.Emulates():
		return t.Lift
	case s == Waves:
		longest, later := time.Duration(0), 0
		for _, w := range workers {
			longest, later = max(longest, t.waves(w)), later+max(w.Outdated-w.Surge, 0)
		}
		return max(longest, time.Duration(later)*t.Launch)
	case s == Finish && seats > 0: // the held instances have been draining since the commit
		return t.Errand + max(t.Drain-g.estimate(Canary, Waves), 0)
	case s == Snapshot, s == Addons && addons, s == Commit && seats > 0, s == Finish:
		return t.Errand
	}
	return 0
}

// firstLaunches returns how long the cloud takes to start all that is staged.
func (g Goal) firstLaunches() time.Duration {
	launches := len(g.Scouts)
	for _, group := range g.Groups {
		launches += max(min(group.Surge, group.Outdated), 1)
	}
	return time.Duration(launches) * g.Pace.Typical.Launch
}

func (g Goal) typical() Typical {
	t := g.Pace.Typical
	if g.CloudOnly {
		t.Drain = 0
	}
	return t
}

// waves returns how long a group takes to replace its instances, once the first wave has joined.
func (t Typical) waves(g Group) time.Duration {
	if g.Outdated == 0 {
		return 0
	}
	// The early replacements set out at once. The first wave's successors do when it has drained.
	early, cycle := g.room()-g.Surge+g.Unavailable, t.Boot+t.Join+t.Drain
	took := t.Drain
	for left, at := g.Outdated-max(g.Surge, 1), cycle; left > 0 && early+g.Surge > 0; at += cycle {
		if took, left = at, left-early; left > 0 {
			took, left = at+t.Drain, left-g.Surge
		}
	}
	// However early they are ready, only so many drain at once.
	atOnce := max(g.Surge, 1)
	if g.Outdated > g.room() {
		atOnce = max(g.Surge+g.Unavailable, 1)
	}
	return max(took, time.Duration((g.Outdated+atOnce-1)/atOnce)*t.Drain)
}

// notBegun returns the time for the seats or waves that the present stage has yet to begin.
func (j Journal) notBegun() time.Duration {
	t := j.Goal.typical()
	var longest time.Duration
	switch j.Stage {
	case ControlPlane:
		longest = time.Duration(len(j.Goal.groups(true))-len(j.Touched)) * t.Swap
	case Waves:
		admitted := map[string]int{}
		for _, l := range j.Launches {
			if l.Admitted {
				admitted[l.Group]++
			}
		}
		for _, g := range j.Goal.groups(false) {
			if g.Unavailable == 0 { // the journal does not count what a group replaces by itself
				g.Outdated = max(g.Outdated-admitted[g.Name], 0)
				longest = max(longest, t.waves(g)-t.Drain-t.Boot)
			}
		}
	}
	return longest
}

// entered returns when the roll last entered a stage.
func (j Journal) entered(s Stage) time.Time {
	for _, e := range slices.Backward(j.Events) {
		if e.Stage == s && e.Text == "" {
			return e.At
		}
	}
	return j.Started
}
