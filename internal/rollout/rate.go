package rollout

import (
	"reflect"
)

// A cloud starts about two instances a second. These limits keep a roll of thousands from asking for more at once
// than can start before a launch is given up.
const (
	// widestWave is the most instances in the waves of all groups together, unless there are more groups than that.
	widestWave = 250
	// cloudStepsPerTick is for each kind of step. It keeps a tick to seconds, so that drains and faults are seen meanwhile.
	cloudStepsPerTick = 16
)

// NarrowWaves shrinks all groups' waves alike until they fit widestWave.
func NarrowWaves(groups []Group) {
	width, surging := 0, 0
	for _, g := range groups {
		width, surging = width+min(g.Surge, g.Outdated), surging+min(g.Surge, g.Outdated, 1)
	}
	if width <= max(widestWave, surging) {
		return
	}
	for n, g := range groups {
		if wave := min(g.Surge, g.Outdated); wave > 0 { // Each keeps one, and they share the rest.
			groups[n].Surge = 1 + (wave-1)*max(widestWave-surging, 0)/(width-surging)
		}
	}
}

// tickBudget counts a tick's calls on the cloud.
type tickBudget map[reflect.Type]int

// allows reports whether a step is to be taken now. One that is not is asked for again at the next tick.
func (b tickBudget) allows(step Step) bool {
	switch step.(type) {
	case Start, Admit, Terminate, Pin:
		b[reflect.TypeOf(step)]++
		return b[reflect.TypeOf(step)] <= cloudStepsPerTick
	}
	return true
}
