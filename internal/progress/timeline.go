package progress

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/prusik-k8s/prusik/internal/rollout"
	"github.com/prusik-k8s/prusik/internal/screen"
)

// marks are the letters for what befalls an instance. Where two fall on one column, the later shows.
var marks = map[rollout.Act]byte{rollout.Booted: 'b', rollout.Joined: 'j', rollout.Draining: 'd', rollout.Terminating: 'x'}

const legend = "b booted and tested, j joined, d draining, x terminating"

// Timeline draws what ran when: a row for each stage, and one for each group.
func Timeline(out *screen.Output, j rollout.Journal) {
	events := worked(j)
	var total time.Duration
	if len(events) > 0 {
		total = events[len(events)-1].Into
	}
	width, names := cmp.Or(out.Width(), 80)-1, len(rollout.ControlPlane)
	for _, g := range j.Goal.Groups {
		names = max(names, min(screen.Columns(g.Name), width/3))
	}
	const forLength = len(" 0:00:00")
	a := axis{total: max(total, time.Millisecond), columns: max(width-names-forLength-2, 10)}
	row := func(name, cells, length string) {
		fmt.Fprintln(out, strings.TrimRight(fmt.Sprintf("%s  %s%*s", screen.Pad(name, names), cells, forLength, length), " "))
	}

	out.Hang("", fmt.Sprintf("Roll %s, %s: %s", j.ID, versions(j.Goal), cmp.Or(j.Outcome, "open")))
	out.Hang("", fmt.Sprintf("It began at %s and has run for %s.\n", j.Started.UTC().Format(time.RFC3339), length(total)))
	row("", fmt.Sprintf("%-*s%s", a.columns-len(clock(total)), clock(0), clock(total)), "")
	for _, s := range spans(events, total) {
		style := screen.Green
		if s.stage == rollout.Undo {
			style = screen.Red
		}
		row(string(s.stage), out.Paint(style, string(a.line(s.from, s.to, '#'))), length(s.to-s.from))
	}
	fmt.Fprintln(out)
	for _, name := range groupsDrawn(j) {
		row(name, out.Paint(screen.Cyan, a.marked(events, name)), "")
	}
	out.Hang("", "\n"+legend)
	if cause := j.Cause(); cause != nil {
		out.Hang("\nCause: ", fmt.Sprintf("at stage %s, %s", cause.Stage, cause.Message))
	}
}

// groupsDrawn gives the workers one row, if the roll was too large for its events to name them.
func groupsDrawn(j rollout.Journal) (names []string) {
	counted := slices.ContainsFunc(j.Events, func(e rollout.Event) bool { return e.Group == rollout.AllWorkers })
	for _, g := range j.Goal.Groups {
		if g.ControlPlane || !counted {
			names = append(names, g.Name)
		}
	}
	if counted {
		names = append(names, rollout.AllWorkers)
	}
	return names
}

// worked times the events without the breaks in which the roll was stopped, since those may last days.
func worked(j rollout.Journal) []Event {
	events := make([]Event, len(j.Events))
	into, last := time.Duration(0), j.Started
	for n, e := range j.Events {
		if n == 0 || j.Events[n-1].Act != rollout.Stopped {
			into += max(e.At.Sub(last), 0) // another operator's clock may be behind
		}
		events[n], last = Event{Event: e, Into: into}, e.At
	}
	return events
}

type span struct {
	stage    rollout.Stage
	from, to time.Duration
}

func spans(events []Event, total time.Duration) []span {
	all := []span{{stage: rollout.Snapshot, to: total}}
	for _, e := range events {
		if e.Text == "" {
			all[len(all)-1].to = e.Into
			all = append(all, span{e.Stage, e.Into, total})
		}
	}
	return all
}

// axis spreads a time over columns.
type axis struct {
	total   time.Duration
	columns int
}

func (a axis) column(at time.Duration) int {
	return min(int(at*time.Duration(a.columns)/a.total), a.columns-1)
}

func (a axis) line(from, to time.Duration, fill byte) []byte {
	cells := slices.Repeat([]byte{' '}, a.columns)
	for n := a.column(from); n <= a.column(to); n++ {
		cells[n] = fill
	}
	return cells
}

// marked returns a line from a group's first event to its last, with each one's mark.
func (a axis) marked(events []Event, group string) string {
	events = slices.DeleteFunc(slices.Clone(events), func(e Event) bool { return e.Group != group })
	if len(events) == 0 {
		return ""
	}
	cells := a.line(events[0].Into, events[len(events)-1].Into, '-')
	for _, e := range events {
		cells[a.column(e.Into)] = marks[e.Act]
	}
	return string(cells)
}

func length(d time.Duration) string {
	if d < time.Minute {
		return fmt.Sprintf("%.1fs", d.Seconds())
	}
	return clock(d)
}
