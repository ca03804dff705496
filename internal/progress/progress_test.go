package progress

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prusik-k8s/prusik/internal/fleet"
	"github.com/prusik-k8s/prusik/internal/probe"
	"github.com/prusik-k8s/prusik/internal/release"
	"github.com/prusik-k8s/prusik/internal/rollout"
	"github.com/prusik-k8s/prusik/internal/screen"
	"github.com/prusik-k8s/prusik/internal/sim"
)

var start = time.Date(2026, 3, 1, 10, 0, 0, 0, time.UTC)

func plain(w io.Writer) *screen.Output {
	out, _ := screen.Open(w, w)
	return out
}

// midway is a roll whose one group has an instance in every state.
func midway() (rollout.Journal, fleet.Fleet) {
	j := rollout.Journal{ID: "r1", Started: start, Stage: rollout.Waves, Drains: map[string]rollout.Drain{"old1": {}}, Goal: rollout.Goal{
		From: rollout.Side{Version: release.Version{Minor: 33, Patch: 4}}, To: rollout.Side{Version: release.Version{Minor: 34, Patch: 3}},
		Groups: []rollout.Group{{Name: "web", From: "old", To: "new"}},
	}}
	f := fleet.Fleet{Groups: []fleet.Group{{Name: "web", Size: 4}}}
	for _, id := range []string{"new1", "old1", "old2", "old3"} {
		f.Instances = append(f.Instances, fleet.Instance{ID: id, Group: "web", Revision: id[:3], InGroup: true, State: fleet.Running})
	}
	for n, l := range []rollout.Launch{{Phase: rollout.Booting}, {Phase: rollout.Accepted}, {Dropped: true}, {Purpose: rollout.ForScout}} {
		l.Token = fmt.Sprint("r1-", n+1)
		j.Launches = append(j.Launches, l)
		f.Instances = append(f.Instances, fleet.Instance{ID: l.Token, Token: l.Token, Group: "web", Revision: "new", State: fleet.Running})
	}
	return j, f
}

func TestPanel(t *testing.T) {
	j, f := midway()
	s := OfRoll(j, f, start)
	s.Began, s.Ends, s.Waiting = start, start.Add(5*time.Minute), "node old1\nto drain"
	s.Probes = []probe.Score{{Name: "API", Requests: 100000, Failed: 1, LongestGap: 400 * time.Millisecond}}
	const want = `Rolling 1.33.4 to 1.34.3  1:01, about 4 min left
snapshot stage control-plane add-ons prove commit canary [workers] finish
  web ###++++++.... 1/4 1 draining, 1 booting, 1 staged
API 99.99% up: 1 of 100000 failed, longest gap 0.4s
Waiting for node old1 to drain`
	if got := strings.Join(s.panel(plain(io.Discard), 79, 16, start.Add(61*time.Second)), "\n"); got != want {
		t.Errorf("got:\n%s", got)
	}
	undoing := OfRoll(j.TurnBack("why", start), f, start)
	if g := undoing.Groups[0]; undoing.Title != "Undoing 1.33.4 to 1.34.3" || !undoing.Ends.IsZero() || g.Done != 3 || g.Booting+g.Staged != 0 {
		t.Errorf("turning back: %+v", undoing)
	}
}

func TestManyGroupsShareARow(t *testing.T) {
	var groups []rollout.Tally
	for n := range 50 {
		groups = append(groups, rollout.Tally{Name: fmt.Sprint("nodes", n), Done: 1, Size: 2, Draining: n / 49})
	}
	rows := groupRows(plain(io.Discard), groups, 79, 12)
	if len(rows) != 12 || !strings.Contains(rows[0], "nodes49") || rows[11] != "  39 more groups ######....... 39/78" {
		t.Errorf("got:\n%s", strings.Join(rows, "\n"))
	}
}

func TestTimelineLeavesOutABreak(t *testing.T) {
	j, _ := midway()
	const day = 86400
	event := func(second int, stage rollout.Stage, act rollout.Act, group string) rollout.Event {
		return rollout.Event{At: start.Add(time.Duration(second) * time.Second), Stage: stage, Text: string(act), Act: act, Group: group}
	}
	j.Outcome, j.Events = rollout.Finished, []rollout.Event{
		event(6, rollout.Staging, "", ""), event(14, rollout.Staging, rollout.Booted, "web"), event(14, rollout.Waves, "", ""),
		event(28, rollout.Waves, rollout.Stopped, ""), event(day, rollout.Waves, rollout.Draining, "web"),
		event(day+20, rollout.Waves, rollout.Terminating, "web"), event(day+28, rollout.Waves, rollout.Stopped, ""),
	}
	const want = `Roll r1, 1.33.4 to 1.34.3: finished
It began at 2026-03-01T10:00:00Z and has run for 56.0s.

               0:00                                                0:56
snapshot       #######                                                     6.0s
stage                #########                                             8.0s
workers                      ##########################################   42.0s

web                          b-------------d-------------------x

` + legend + "\n"
	var got bytes.Buffer
	if Timeline(plain(&got), j); got.String() != want {
		t.Errorf("got:\n%s", &got)
	}
}

func TestTimelineGivesCountedWorkersOneRow(t *testing.T) {
	j, _ := midway()
	j.Events = []rollout.Event{{At: start.Add(time.Minute), Stage: rollout.Waves, Text: "draining 40 workers", Act: rollout.Draining, Group: rollout.AllWorkers}}
	var got bytes.Buffer
	if Timeline(plain(&got), j); !strings.Contains(got.String(), "\nall workers ") || strings.Contains(got.String(), "\nweb") {
		t.Errorf("got:\n%s", &got)
	}
}

func TestTimelineOfASimulatedRoll(t *testing.T) {
	j := sim.Run(sim.Timing{Seats: 3, Workers: 20, Groups: 3, Boot: 90 * time.Second, Drain: 30 * time.Second}.Scenario(), nil).Journal
	var got bytes.Buffer
	Timeline(plain(&got), j)
	rows := map[string]string{}
	for line := range strings.Lines(got.String()) {
		name, cells, _ := strings.Cut(line, " ")
		if rows[name] = cells; len(line) > 80 {
			t.Errorf("too wide: %s", line)
		}
	}
	for _, stage := range rollout.Course() {
		if !strings.Contains(rows[string(stage)], "#") {
			t.Errorf("stage %s has no bar:\n%s", stage, &got)
		}
	}
	for _, g := range j.Goal.Groups {
		if !strings.Contains(rows[g.Name], "x") {
			t.Errorf("group %s lost no instance:\n%s", g.Name, &got)
		}
	}
}

func TestTheStreamRepeatsAStatusOnlyAsAHeartbeat(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var lines bytes.Buffer
		stream := NewStream(&lines)
		j, f := midway()
		for range 60 {
			stream.Status(OfRoll(j, f, time.Now()))
			time.Sleep(100 * time.Millisecond)
		}
		j.Drains = nil
		stream.Status(OfRoll(j, f, time.Now()))
		stream.Event(Event{Roll: j.ID, Event: rollout.Event{Text: "two\nlines"}})
		stream.End("paused", 5, "interrupted")
		var got []string
		for line := range strings.Lines(lines.String()) {
			var object struct {
				Type, Roll, Outcome string
				Groups              []rollout.Tally
			}
			if err := json.Unmarshal([]byte(line), &object); err != nil {
				t.Fatal(err)
			}
			got = append(got, fmt.Sprint(object))
		}
		want := []string{"{progress r1  [{web 1 4 1 1 1}]}", "{progress r1  [{web 1 4 1 1 1}]}", "{progress r1  [{web 1 4 1 1 0}]}", "{event r1  []}", "{outcome  paused []}"}
		if !slices.Equal(got, want) {
			t.Errorf("got %q", got)
		}
	})
}

func TestAbout(t *testing.T) {
	for d, want := range map[time.Duration]string{
		-time.Minute: "about 5 s", 43 * time.Second: "about 45 s", 100 * time.Second: "about 2 min", 125 * time.Minute: "about 2 h 5 min",
	} {
		if got := About(d); got != want {
			t.Errorf("%s: got %q", d, got)
		}
	}
}
