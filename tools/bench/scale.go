package main

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"github.com/prusik-k8s/prusik/internal/sim"
)

const (
	nodesPerGroup = 25
	tickTarget    = 5 * time.Millisecond
)

// scaled is the cost of one roll in the simulator.
type scaled struct {
	sim.Cost
	took time.Duration
	// deciding and encoding are sums over the ticks, and the rest the worst of them.
	deciding, encoding   time.Duration
	worstDeciding, worst time.Duration
	allocated            uint64
}

func measureScale(ctx context.Context, _ programs) error {
	// The thread's own clock counts the garbage collection that the engine is made to help with, and not other processes.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	sizes, rolls := []int{100, 500, 1000, 5000}, map[int]scaled{}
	for _, nodes := range sizes {
		result, cost := sim.Measure(sim.Large(nodes, nodes/nodesPerGroup), threadTime)
		if err := errors.Join(unfinished(result), ctx.Err()); err != nil {
			return err
		}
		rolls[nodes] = summarize(result, cost)
	}
	return errors.Join(growthTable(sizes, rolls).print(), engineTable(rolls[5000]).print())
}

func threadTime() time.Duration {
	var t unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &t) // it fails only for a clock that does not exist
	return time.Duration(t.Nano())
}

func summarize(result sim.Result, cost sim.Cost) scaled {
	s := scaled{Cost: cost, took: result.Took}
	for _, tick := range cost.Ticks {
		s.deciding, s.encoding = s.deciding+tick.Deciding, s.encoding+tick.Encoding
		s.worstDeciding, s.worst = max(s.worstDeciding, tick.Deciding), max(s.worst, tick.Deciding+tick.Encoding)
		s.allocated = max(s.allocated, tick.Allocated)
	}
	return s
}

func growthTable(sizes []int, rolls map[int]scaled) *table {
	columns := []string{"NODES"}
	for _, nodes := range sizes {
		columns = append(columns, strconv.Itoa(nodes))
	}
	t := newTable(fmt.Sprintf("A minor upgrade in the simulator, with %d nodes a group and 30 pods a node. Nothing is to grow faster than they do.", nodesPerGroup),
		append(columns, "100 TO 1000", "500 TO 5000")...)
	for _, row := range []struct {
		name, format string
		of           func(scaled) float64
	}{
		{"the roll, in virtual time", "%.0f s", func(s scaled) float64 { return s.took.Seconds() }},
		{"engine time in all", "%.2f s", func(s scaled) float64 { return (s.deciding + s.encoding).Seconds() }},
		{"most memory taken by a tick", "%.2f MiB", func(s scaled) float64 { return float64(s.allocated) / (1 << 20) }},
		{"largest journal", "%.0f KiB", func(s scaled) float64 { return float64(s.Journal) / (1 << 10) }},
		{"journal writes", "%.0f", func(s scaled) float64 { return float64(s.Writes) }},
		{"bytes written", "%.1f MiB", func(s scaled) float64 { return float64(s.Written) / (1 << 20) }},
		{"listings of the cloud", "%.0f", func(s scaled) float64 { return float64(len(s.Ticks)) }},
		{"steps in the cloud", "%.0f", func(s scaled) float64 { return float64(s.CloudCalls) }},
		{"marks and drain passes", "%.0f", func(s scaled) float64 { return float64(s.NodeCalls) }},
	} {
		cells := []string{row.name}
		for _, nodes := range sizes {
			cells = append(cells, fmt.Sprintf(row.format, row.of(rolls[nodes])))
		}
		for _, nodes := range []int{100, 500} {
			growth := row.of(rolls[10*nodes]) / row.of(rolls[nodes])
			cells = append(cells, fmt.Sprintf("x%.1f %s", growth, verdict(growth < 10.05)))
		}
		t.add(cells...)
	}
	return t
}

func engineTable(s scaled) *table {
	ticks, steps := time.Duration(len(s.Ticks)), s.CloudCalls+s.NodeCalls
	t := newTable(fmt.Sprintf("Engine time for 5,000 nodes, in the simulator: %d ticks, which take %d steps at %s each. The target is %s.",
		len(s.Ticks), steps, duration((s.deciding+s.encoding)/time.Duration(steps)), tickTarget), "A TICK", "MEAN", "", "WORST", "")
	row := func(name string, mean, worst time.Duration) {
		t.add(name, duration(mean), verdict(mean < tickTarget), duration(worst), verdict(worst < tickTarget))
	}
	row("deciding, copying and comparing", s.deciding/ticks, s.worstDeciding)
	row("with encoding and signing", (s.deciding+s.encoding)/ticks, s.worst)
	return t
}
