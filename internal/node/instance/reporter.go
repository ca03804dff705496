package instance

import (
	"context"
	"log"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/prusik-k8s/prusik/internal/blob"
	"github.com/prusik-k8s/prusik/internal/control"
	"github.com/prusik-k8s/prusik/internal/store"
)

// Reporter gathers the instance's report. Problems also go to the console,
// where they can be read even if the store cannot be reached.
type Reporter struct {
	mu       sync.Mutex
	report   control.Report
	problems map[string]string
	changed  chan struct{}
}

func newReporter() *Reporter {
	return &Reporter{problems: map[string]string{}, changed: make(chan struct{}, 1)}
}

// Report changes the report. Slices in it must be replaced, not changed.
func (r *Reporter) Report(change func(*control.Report)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	before := r.report
	change(&r.report)
	if !reflect.DeepEqual(before, r.report) {
		select {
		case r.changed <- struct{}{}:
		default:
		}
	}
}

// SetProblem says what ails one part of the agent, or with nil that nothing does.
func (r *Reporter) SetProblem(part string, err error) {
	r.Report(func(report *control.Report) {
		if err == nil {
			delete(r.problems, part)
		} else if text := part + ": " + err.Error(); r.problems[part] != text {
			r.problems[part] = text
			log.Print(text)
		}
		report.Problem = strings.Join(slices.Sorted(maps.Values(r.problems)), "; ")
	})
}

// Fail says that a roll need not wait for this instance any longer.
func (r *Reporter) Fail(err error) {
	r.Report(func(report *control.Report) {
		if report.Failure == "" {
			report.Failure = err.Error()
			log.Print("FAILED: ", err)
		}
	})
}

// publish writes the report when it changes, and at every heartbeat while somebody waits on it.
func (r *Reporter) publish(ctx context.Context, doc store.Doc[control.Report], heartbeat time.Duration, attended func() bool) {
	for due := true; ; {
		if due {
			r.mu.Lock()
			report := r.report
			r.mu.Unlock()
			report.Beat = time.Now().UnixNano()
			_, err := doc.Put(ctx, report, blob.Any)
			due = err != nil
		}
		select {
		case <-ctx.Done():
			return
		case <-r.changed:
			due = true
		case <-time.After(heartbeat):
			due = due || attended()
		}
	}
}
