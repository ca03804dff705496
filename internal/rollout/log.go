package rollout

import (
	"fmt"
	"slices"
)

// mostNamed is how many instances a roll may launch before its events count workers instead of naming each.
// Nobody reads 20,000 lines, and every write of the journal would carry them.
const mostNamed = 200

// AllWorkers is the Group of an event that counts workers.
const AllWorkers = "all workers"

// counted is an event that stands for several workers, by its index in Events.
type counted struct{ event, workers int }

func (r *round) logf(format string, args ...any) { r.log(r.now, fmt.Sprintf(format, args...)) }

func (r *round) logAct(act Act, group, format string, args ...any) {
	r.Events = append(r.Events, Event{At: r.now, Stage: r.Stage, Text: fmt.Sprintf(format, args...), Act: act, Group: group})
}

// logOf tells what has befallen an instance. The format takes its ID and its group.
func (r *round) logOf(i *machine, act Act, format string) {
	if i.ControlPlane || len(r.Launches) <= mostNamed {
		r.logAct(act, i.Group, format, i.ID, i.Group)
	} else if n := slices.IndexFunc(r.counted, func(c counted) bool { return r.Events[c.event].Act == act }); n >= 0 {
		r.counted[n].workers++
	} else {
		r.counted = append(r.counted, counted{event: len(r.Events), workers: 1})
		r.logAct(act, AllWorkers, format, i.ID, i.Group)
	}
}

// logCounts rewords the events that have come to stand for more than the first worker.
func (r *round) logCounts() {
	formats := map[Act]string{
		Booted: "%d workers have passed their self-tests", Joined: "%d workers have joined",
		Draining: "draining %d workers", Terminating: "terminating %d workers",
	}
	for _, c := range r.counted {
		if e := &r.Events[c.event]; c.workers > 1 {
			e.Text = fmt.Sprintf(formats[e.Act], c.workers)
		}
	}
}
