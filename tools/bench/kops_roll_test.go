package main

import (
	"slices"
	"testing"
	"time"
)

func TestKopsRollGivesTheBaseline(t *testing.T) {
	const s = time.Second
	for _, c := range []struct {
		kopsRoll
		byDefault, tuned time.Duration
	}{
		{kopsRoll{1, []int{2, 2, 1, 1}, 5 * s, 2 * s, 0}, 324 * s, 310 * s},
		{kopsRoll{1, []int{2, 2, 1, 1}, 90 * s, 30 * s, 0}, 1150 * s, 1080 * s},
		{kopsRoll{3, []int{7, 7, 6}, 90 * s, 30 * s, 30 * s}, 3615 * s, 1410 * s},
		{kopsRoll{3, slices.Repeat([]int{10}, 10), 90 * s, 30 * s, 30 * s}, 15790 * s, 3440 * s},
	} {
		if byDefault, tuned := c.kopsRoll.byDefault(), c.kopsRoll.tuned(); byDefault != c.byDefault || tuned != c.tuned {
			t.Errorf("%+v takes %s by default and %s tuned", c, byDefault, tuned)
		}
	}
}
