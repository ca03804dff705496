package instance

import (
	"cmp"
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
	"github.com/prusik-k8s/prusik/internal/finding"
	"github.com/prusik-k8s/prusik/internal/store"
)

// Reporter gathers the instance's report. Problems also go to the console,
// where they can be read even if the store cannot be reached.
type Reporter struct {
	mu      sync.Mutex
	report  control.Report
	faults  map[Part]control.Fault
	changed chan struct{}
}

func newReporter() *Reporter {
	return &Reporter{faults: map[Part]control.Fault{}, changed: make(chan struct{}, 1)}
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

// Current returns the report as it is now.
func (r *Reporter) Current() control.Report {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.report
}

// Ailing reports whether any part has a fault.
func (r *Reporter) Ailing() bool { return len(r.Current().Faults) > 0 }

// SetProblem says what ails one part of the agent, or with nil that nothing does.
func (r *Reporter) SetProblem(part Part, err error) {
	r.Report(func(report *control.Report) {
		if err == nil {
			delete(r.faults, part)
		} else if text := describe(part, err); r.faults[part].Text != text {
			r.faults[part] = control.Fault{Code: cmp.Or(finding.CodeOf(err), part.Code), Text: text}
			log.Print(text)
		}
		report.Faults = slices.SortedFunc(maps.Values(r.faults), func(a, b control.Fault) int {
			return cmp.Or(a.Code.Compare(b.Code), cmp.Compare(a.Text, b.Text))
		})
	})
}

func describe(part Part, err error) string {
	return part.Name + ": " + strings.Join(strings.Fields(err.Error()), " ")
}

func (r *Reporter) fail(part Part, err error) {
	r.SetProblem(part, err)
	r.Report(func(report *control.Report) { report.Failure = describe(part, err) })
	log.Print("FAILED: ", err)
}

// publish writes the report when it changes, at its pulse if it has one, and at every heartbeat while somebody waits on it.
func (r *Reporter) publish(ctx context.Context, doc store.Doc[control.Report], heartbeat time.Duration, attended func() bool) {
	var written time.Time
	for due := true; ; {
		if report := r.Current(); due || report.Pulse > 0 && time.Since(written) > report.Pulse-heartbeat {
			written = time.Now()
			report.Beat = written.UnixNano()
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
