package blob

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantLease(t *testing.T, b Bucket, holder string) {
	t.Helper()
	if data, _, err := Read(t.Context(), b, "c/lease"); err != nil || string(data) != holder {
		t.Errorf("the lease holds %q (%v), want %q", data, err, holder)
	}
	if keys, err := b.List(t.Context(), ""); err != nil || !slices.Equal(keys, []string{"c/lease"}) {
		t.Errorf("the keys are %q (%v)", keys, err)
	}
}

// A claim's state is all on disk, so one that is not driven is exactly a paused process.
func TestPausedWriterNeitherBlocksNorOverwrites(t *testing.T) {
	for name, pauseAfter := range map[string]int{"draft": 0, "fill": 1, "acquire": 2, "check": 3} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				dir := t.TempDir()
				b := OpenDir(dir)
				version, err := Write(t.Context(), b, "c/lease", []byte("first"), Absent)
				must(t, err)
				paused, err := newClaim(dir, "c/lease")
				must(t, err)
				defer paused.close()
				steps := []func() error{
					func() error { _, err := paused.fill(strings.NewReader("sleeper")); return err },
					func() error { return paused.acquire(t.Context()) },
					func() error { return paused.check(version) },
					paused.replace,
				}
				must(t, runSteps(steps[:pauseAfter]))

				_, err = Write(t.Context(), b, "c/lease", []byte("successor"), version)
				must(t, err)

				if err := runSteps(steps[pauseAfter:]); !errors.Is(err, ErrConflict) && !errors.Is(err, errEvicted) {
					t.Errorf("the woken writer got %v, want a refusal", err)
				}
				wantLease(t, b, "successor")
			})
		})
	}
}

func runSteps(steps []func() error) error {
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

func TestPausedDeleterSparesALaterWriteAndItsLock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		b := OpenDir(dir)
		_, err := Write(t.Context(), b, "c/lease", []byte("first"), Absent)
		must(t, err)
		paused, err := newClaim(dir, "c/lease")
		must(t, err)
		must(t, paused.acquire(t.Context()))

		next, err := newClaim(dir, "c/lease")
		must(t, err)
		defer next.close()
		_, err = next.fill(strings.NewReader("successor"))
		must(t, err)
		must(t, next.acquire(t.Context()))

		if err := paused.remove(); !errors.Is(err, errEvicted) {
			t.Errorf("the woken deleter got %v, want errEvicted", err)
		}
		paused.close()
		must(t, next.replace())
		wantLease(t, b, "successor")
	})
}

func TestDeleteSweepsOnlyAbandonedDrafts(t *testing.T) {
	dir := t.TempDir()
	b := OpenDir(dir)
	_, err := Write(t.Context(), b, "backups/1", nil, Absent)
	must(t, err)
	draft := func(age time.Duration) string {
		c, err := newClaim(dir, "backups/2")
		must(t, err)
		t.Cleanup(c.close)
		must(t, c.root.Chtimes(c.draft(), time.Time{}, time.Now().Add(-age)))
		return filepath.Join(dir, c.draft())
	}
	old, fresh := draft(2*abandoned), draft(0)
	must(t, b.Delete(t.Context(), "backups/1"))
	if _, err := os.Stat(old); err == nil {
		t.Error("the abandoned draft is still there")
	}
	if _, err := os.Stat(fresh); err != nil {
		t.Errorf("a write in progress lost its draft: %v", err)
	}
}
