package plan

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
)

func allow(context.Context) error { return nil }

// journal records which steps have run.
type journal struct {
	Plan
	mu  sync.Mutex
	ran []string
}

func (j *journal) step(name string, err error, needs ...*Step) *Step {
	return j.Add(Change{Action: Create, Kind: "thing", Name: name}, func(context.Context) error {
		j.mu.Lock()
		defer j.mu.Unlock()
		j.ran = append(j.ran, name)
		return err
	}, needs...)
}

func TestStepsWaitOnlyForTheirNeeds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var j journal
		release := make(chan struct{})
		slow := j.Add(Change{}, func(context.Context) error { <-release; return nil })
		j.step("late", nil, j.step("second", nil, j.step("first", nil, nil)), slow)
		result := make(chan error)
		go func() { result <- j.Apply(t.Context(), allow) }()
		synctest.Wait()
		if !slices.Equal(j.ran, []string{"first", "second"}) {
			t.Errorf("beside a slow step ran %q", j.ran)
		}
		close(release)
		if err := <-result; err != nil || len(j.ran) != 3 {
			t.Errorf("ran %q: %v", j.ran, err)
		}
	})
}

func TestFailureStopsOnlyDependants(t *testing.T) {
	var j journal
	broken := errors.New("broken")
	j.step("grandchild", nil, j.step("child", nil, j.step("bad", broken)))
	j.step("other", nil)
	err := j.Apply(t.Context(), allow)
	if slices.Sort(j.ran); !errors.Is(err, broken) || err.Error() != "thing bad: broken" || !slices.Equal(j.ran, []string{"bad", "other"}) {
		t.Errorf("ran %q: %v", j.ran, err)
	}
}

func TestNothingRunsUnlessAllowed(t *testing.T) {
	var j journal
	j.step("second", nil, j.step("first", nil))
	lost, asked := errors.New("the lease is lost"), 0
	err := j.Apply(t.Context(), func(context.Context) error {
		if asked++; asked > 1 {
			return lost
		}
		return nil
	})
	if !errors.Is(err, lost) || !slices.Equal(j.ran, []string{"first"}) {
		t.Errorf("ran %q: %v", j.ran, err)
	}
}

func TestARefusalIsGivenOnce(t *testing.T) {
	var j journal
	j.step("third", nil, j.step("first", nil), j.step("second", nil))
	lost := errors.New("the lease is lost")
	if err := j.Apply(t.Context(), func(context.Context) error { return lost }); err == nil || err.Error() != lost.Error() || j.ran != nil {
		t.Errorf("ran %q: %v", j.ran, err)
	}
}

func TestParallelismIsBoundedAndCancellationGivesItsCause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var p Plan
		var started atomic.Int32
		for range 3 * parallel {
			p.Add(Change{}, func(ctx context.Context) error {
				started.Add(1)
				<-ctx.Done()
				return ctx.Err()
			})
		}
		ctx, cancel := context.WithCancelCause(t.Context())
		result := make(chan error)
		go func() { result <- p.Apply(ctx, allow) }()
		synctest.Wait()
		if n := started.Load(); n != parallel {
			t.Errorf("%d steps run at once, want %d", n, parallel)
		}
		interrupted := errors.New("interrupted")
		cancel(interrupted)
		if err := <-result; err == nil || err.Error() != interrupted.Error() {
			t.Errorf("got %v, want the cause alone", err)
		}
	})
}

func TestPreview(t *testing.T) {
	var j journal
	j.step("b", nil)
	j.Add(Change{Kind: "thing", Name: "hidden"}, allow)
	j.step("a", nil)
	j.Notef("mind %s", "this")
	want := []Change{{Action: Create, Kind: "thing", Name: "b"}, {Action: Create, Kind: "thing", Name: "a"}}
	if !reflect.DeepEqual(j.Changes(), want) || !slices.Equal(j.Notes(), []string{"mind this"}) || j.ran != nil {
		t.Errorf("previewed %v and %q, and ran %q", j.Changes(), j.Notes(), j.ran)
	}
}
