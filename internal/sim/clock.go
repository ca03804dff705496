package sim

import (
	"fmt"
	"io"
	"math/rand/v2"
	"time"
)

// epoch is the wall-clock time that the engine is told for a virtual time of zero.
var epoch = time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC)

const never = time.Duration(1 << 62)

// Span is how long something takes: at least Min, and at most Max.
type Span struct{ Min, Max time.Duration }

func exactly(d time.Duration) Span { return Span{d, d} }

// timer is the moment at which something under way is done. It is zero while nothing is.
type timer time.Duration

// clock is virtual time, and the one source of chance.
type clock struct {
	now  time.Duration
	tick time.Duration
	rand *rand.Rand
	// wake is the next moment at which a timer is due, and stirred says that one has just been.
	wake    time.Duration
	stirred bool
	trace   io.Writer
}

func (c *clock) time() time.Time { return epoch.Add(c.now) }

// draw picks a duration in whole ticks, so that things often happen at the same moment.
func (c *clock) draw(s Span) time.Duration {
	d := s.Min + time.Duration(c.rand.Int64N(int64(s.Max-s.Min)+1))
	return d.Round(c.tick)
}

func (c *clock) chance(percent int) bool { return percent > 0 && c.rand.IntN(100) < percent }

// after reports, once, that a condition has held for a span of time. The whole model is written with it.
func (c *clock) after(holds bool, t *timer, s Span) bool {
	if !holds {
		*t = 0
		return false
	}
	return c.expired(t, s)
}

func (c *clock) expired(t *timer, s Span) bool {
	if *t == 0 {
		*t = timer(c.now + c.draw(s))
	}
	if c.before(time.Duration(*t)) {
		return false
	}
	*t, c.stirred = 0, true
	return true
}

// before reports whether a moment is still to come, and if so has the world woken then.
func (c *clock) before(moment time.Duration) bool {
	if c.now >= moment {
		return false
	}
	c.wake = min(c.wake, moment)
	return true
}

func (c *clock) logf(format string, args ...any) {
	if c.trace != nil {
		// A trace that cannot be written changes nothing about the run.
		_, _ = fmt.Fprintf(c.trace, "%8.1fs  %s\n", (c.now - start).Seconds(), fmt.Sprintf(format, args...))
	}
}
