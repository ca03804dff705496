// Package progress shows long work: as lines, as a live panel below them, as a stream of JSON, and afterwards as a timeline.
package progress

import (
	"fmt"
	"time"

	"github.com/prusik-k8s/prusik/internal/fleet"
	"github.com/prusik-k8s/prusik/internal/probe"
	"github.com/prusik-k8s/prusik/internal/rollout"
)

// Event is something that has happened in a roll, or that takes long.
type Event struct {
	rollout.Event
	Roll string `json:"roll"`
	// Into is the time since the roll started.
	Into time.Duration `json:"-"`
}

// Label is what stands before the event's text in its line.
func (e Event) Label() string { return fmt.Sprintf("%6.1fs  %-13s  ", e.Into.Seconds(), e.Stage) }

// Status is how far long work has come.
type Status struct {
	// Title says what the work is, and Roll is its ID if it is a roll.
	Title, Roll string
	// Began is when this command took the work up, and Ends when it should be done, if that is known.
	Began, Ends time.Time
	Stages      []rollout.Stage
	Stage       rollout.Stage
	Waiting     string
	Groups      []rollout.Tally
	Probes      []probe.Score
}

// OfRoll returns what a journal and the cloud's listing say of a roll's status.
func OfRoll(j rollout.Journal, f fleet.Fleet, now time.Time) Status {
	s := Status{Title: "Rolling " + versions(j.Goal), Roll: j.ID, Stages: rollout.Course(), Stage: j.Stage, Groups: j.Tallies(f)}
	if j.Undoing != nil {
		s.Title, s.Stages = "Undoing "+versions(j.Goal), []rollout.Stage{rollout.Undo, rollout.Finish}
	}
	if j.Pausing != nil {
		s.Title = "Pausing " + versions(j.Goal)
	}
	if left, known := j.Left(now); known {
		s.Ends = now.Add(left)
	}
	return s
}

func versions(g rollout.Goal) string {
	if g.From.Version == g.To.Version {
		return "on " + g.To.Version.String()
	}
	return g.From.Version.String() + " to " + g.To.Version.String()
}

// About words an estimate, with no more digits than it deserves.
func About(d time.Duration) string {
	switch minutes := int(d.Round(time.Minute).Minutes()); {
	case d < 100*time.Second:
		return fmt.Sprintf("about %.0f s", max(d.Round(5*time.Second), 5*time.Second).Seconds())
	case minutes < 100:
		return fmt.Sprintf("about %d min", minutes)
	default:
		return fmt.Sprintf("about %d h %d min", minutes/60, minutes%60)
	}
}

// clock writes a duration as a stopwatch does.
func clock(d time.Duration) string {
	s := int(max(d, 0).Round(time.Second).Seconds())
	if s >= 3600 {
		return fmt.Sprintf("%d:%02d:%02d", s/3600, s/60%60, s%60)
	}
	return fmt.Sprintf("%d:%02d", s/60, s%60)
}
