package progress

import (
	"encoding/json"
	"io"
	"slices"
	"time"

	"github.com/prusik-k8s/prusik/internal/finding"
	"github.com/prusik-k8s/prusik/internal/probe"
	"github.com/prusik-k8s/prusik/internal/rollout"
)

// heartbeat is the longest time between two progress objects while the status is being given.
const heartbeat = 5 * time.Second

// Stream writes one JSON object a line. docs/progress.md describes them. It is for one goroutine.
type Stream struct {
	encoder *json.Encoder
	last    Status
	lastAt  time.Time
}

// NewStream returns a stream to w.
func NewStream(w io.Writer) *Stream {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return &Stream{encoder: encoder}
}

// head begins every object.
type head struct {
	Type string    `json:"type"`
	At   time.Time `json:"at"`
}

func now(kind string) head { return head{kind, time.Now().UTC()} }

// write ignores errors, as printing does: they are no reason to stop a roll.
func (s *Stream) write(object any) { _ = s.encoder.Encode(object) }

// Plan announces a roll.
func (s *Stream) Plan(g rollout.Goal) {
	groups := []string{}
	for _, group := range g.Groups {
		groups = append(groups, group.Name)
	}
	s.write(struct {
		head
		From    rollout.Side `json:"from"`
		To      rollout.Side `json:"to"`
		Groups  []string     `json:"groups"`
		Seconds float64      `json:"seconds"`
	}{now("plan"), g.From, g.To, groups, seconds(g.Estimate())})
}

// Finding passes on what a check has found.
func (s *Stream) Finding(f finding.Finding) {
	s.write(struct {
		head
		Finding finding.Finding `json:"finding"`
	}{now("finding"), f})
}

// Event passes an event on.
func (s *Stream) Event(e Event) {
	e.At = e.At.UTC()
	s.write(struct {
		Type string `json:"type"`
		Event
	}{"event", e})
}

// Status passes a status on if its stage or its counts are new, or a heartbeat is due.
func (s *Stream) Status(status Status) {
	h := now("progress")
	if status.Title == s.last.Title && status.Stage == s.last.Stage && slices.Equal(status.Groups, s.last.Groups) && h.At.Sub(s.lastAt) < heartbeat {
		return
	}
	s.last, s.lastAt = status, h.At
	var left *float64
	if !status.Ends.IsZero() {
		left = new(seconds(max(status.Ends.Sub(h.At), 0)))
	}
	s.write(struct {
		head
		Title   string          `json:"title"`
		Roll    string          `json:"roll,omitempty"`
		Stage   rollout.Stage   `json:"stage,omitempty"`
		Left    *float64        `json:"secondsLeft,omitempty"`
		Waiting string          `json:"waiting,omitempty"`
		Groups  []rollout.Tally `json:"groups,omitempty"`
		Probes  []score         `json:"probes,omitempty"`
	}{h, status.Title, status.Roll, status.Stage, left, status.Waiting, status.Groups, scores(status.Probes)})
}

// Result says how rolling has ended.
func (s *Stream) Result(j rollout.Journal, took time.Duration, probes []probe.Score, diagnosis finding.List) {
	s.write(struct {
		head
		Roll      string          `json:"roll"`
		Outcome   rollout.Outcome `json:"outcome"`
		Seconds   float64         `json:"seconds"`
		Probes    []score         `json:"probes,omitempty"`
		Cause     *rollout.Cause  `json:"cause,omitempty"`
		Diagnosis finding.List    `json:"diagnosis,omitempty"`
	}{now("result"), j.ID, j.Outcome, seconds(took), scores(probes), j.Cause(), diagnosis})
}

// End writes the last object, which says how the command has ended.
func (s *Stream) End(outcome string, exitStatus int, failure string) {
	s.write(struct {
		head
		Outcome    string `json:"outcome"`
		ExitStatus int    `json:"exitStatus"`
		Error      string `json:"error,omitempty"`
	}{now("outcome"), outcome, exitStatus, failure})
}

type score struct {
	Name       string  `json:"name"`
	Requests   int     `json:"requests"`
	Failed     int     `json:"failed"`
	LongestGap float64 `json:"longestGapSeconds"`
}

func scores(probes []probe.Score) []score {
	var all []score
	for _, p := range probes {
		all = append(all, score{p.Name, p.Requests, p.Failed, seconds(p.LongestGap)})
	}
	return all
}

func seconds(d time.Duration) float64 { return float64(d.Milliseconds()) / 1000 }
