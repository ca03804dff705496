package progress

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/prusik-k8s/prusik/internal/probe"
	"github.com/prusik-k8s/prusik/internal/rollout"
	"github.com/prusik-k8s/prusik/internal/screen"
)

// Show pins the status below a terminal's text.
func (s Status) Show(out *screen.Output) {
	out.Pin(func(width, height int) []string { return s.panel(out, width, height, time.Now()) })
}

// panel gives the groups whatever rows the rest leaves.
func (s Status) panel(out *screen.Output, width, height int, now time.Time) []string {
	times := clock(now.Sub(s.Began))
	if !s.Ends.IsZero() {
		times += ", " + About(s.Ends.Sub(now)) + " left"
	}
	head := []string{out.Paint(screen.Bold, s.Title) + "  " + times}
	if s.Stage != "" {
		head = append(head, s.course(out, width))
	}
	var foot []string
	for _, score := range s.Probes {
		foot = append(foot, availability(out, score, width))
	}
	if s.Waiting != "" {
		foot = append(foot, out.Paint(screen.Faint, "Waiting for "+screen.OneLine(s.Waiting)))
	}
	// One row is kept for Waiting even while it is empty, or a group would come and go with it.
	return slices.Concat(head, groupRows(out, s.Groups, width, height-len(head)-len(s.Probes)-1), foot)
}

// course lists the stages, or only the present one if they do not fit.
func (s Status) course(out *screen.Output, width int) string {
	present := slices.Index(s.Stages, s.Stage)
	var names []string
	for n, stage := range s.Stages {
		switch {
		case n < present:
			names = append(names, out.Paint(screen.Green, string(stage)))
		case n == present:
			names = append(names, out.Paint(screen.Bold, "["+string(stage)+"]"))
		default:
			names = append(names, out.Paint(screen.Faint, string(stage)))
		}
	}
	if all := strings.Join(names, " "); screen.Columns(all) <= width {
		return all
	}
	return fmt.Sprintf("Stage %d of %d: %s", present+1, len(s.Stages), s.Stage)
}

func availability(out *screen.Output, score probe.Score, width int) string {
	// Rounding down keeps 100% for a probe that has never failed.
	share := math.Floor(1e4*float64(score.Requests-score.Failed)/float64(max(score.Requests, 1))) / 100
	style := screen.Green
	if score.Failed > 0 {
		style = screen.Red
	}
	name := screen.OneLine(score.Name)
	return fmt.Sprintf("%s %s: %d of %d failed, longest gap %.1fs", screen.Pad(name, min(screen.Columns(name), width/3)),
		out.Paint(style, fmt.Sprintf("%v%% up", share)), score.Failed, score.Requests, score.LongestGap.Seconds())
}

// groupRows has a row for each group. If they are too many, the busiest keep theirs and the rest share one.
func groupRows(out *screen.Output, groups []rollout.Tally, width, height int) []string {
	if height = max(height, 1); len(groups) > height {
		groups = slices.Clone(groups)
		slices.SortStableFunc(groups, func(a, b rollout.Tally) int { return urgency(b) - urgency(a) })
		rest := rollout.Tally{Name: fmt.Sprintf("%d more groups", len(groups)-height+1)}
		if height == 1 {
			rest.Name = fmt.Sprintf("%d groups", len(groups))
		}
		for _, g := range groups[height-1:] {
			rest.Done, rest.Size = rest.Done+g.Done, rest.Size+g.Size
			rest.Booting, rest.Staged, rest.Draining = rest.Booting+g.Booting, rest.Staged+g.Staged, rest.Draining+g.Draining
		}
		groups = append(groups[:height-1], rest)
	}
	var names, digits int
	for _, g := range groups {
		names, digits = max(names, screen.Columns(g.Name)), max(digits, len(fmt.Sprint(g.Size)))
	}
	var rows []string
	for _, g := range groups {
		row := fmt.Sprintf("  %s %s %*d/%-*d %s", screen.Pad(g.Name, min(names, width/3)), bar(out, g, width/6), digits, g.Done, digits, g.Size, activity(g))
		rows = append(rows, strings.TrimRight(row, " "))
	}
	return rows
}

// urgency is coarse, so that rows seldom change places.
func urgency(g rollout.Tally) int {
	switch {
	case g.Draining > 0:
		return 2
	case g.Done < g.Size:
		return 1
	}
	return 0
}

// bar shows the members that are done as #, and those whose replacement is on its way as +.
func bar(out *screen.Output, g rollout.Tally, width int) string {
	done, begun := width, width
	if g.Size > 0 {
		done, begun = width*g.Done/g.Size, width*min(g.Done+g.Booting+g.Staged, g.Size)/g.Size
	}
	return out.Paint(screen.Green, strings.Repeat("#", done)) + out.Paint(screen.Cyan, strings.Repeat("+", begun-done)) +
		out.Paint(screen.Faint, strings.Repeat(".", width-begun))
}

func activity(g rollout.Tally) string {
	var parts []string
	add := func(count int, what string) {
		if count > 0 {
			parts = append(parts, fmt.Sprint(count, " ", what))
		}
	}
	add(g.Draining, "draining")
	add(g.Booting, "booting")
	add(g.Staged, "staged")
	return strings.Join(parts, ", ")
}
