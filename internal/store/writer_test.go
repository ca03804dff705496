package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prusik-k8s/prusik/internal/blob"
	"github.com/prusik-k8s/prusik/internal/fleet"
	"github.com/prusik-k8s/prusik/internal/manifest"
	"github.com/prusik-k8s/prusik/internal/rollout"
)

// memory is a bucket that works on a test's fake clock.
type memory struct {
	blob.Bucket
	mu       sync.Mutex
	data     map[string][]byte
	versions map[string]blob.Version
	writes   int
}

func (m *memory) Get(_ context.Context, key string) (io.ReadCloser, blob.Version, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.versions[key] == blob.Absent {
		return nil, blob.Absent, blob.ErrNotFound
	}
	return io.NopCloser(bytes.NewReader(m.data[key])), m.versions[key], nil
}

func (m *memory) Put(_ context.Context, key string, body io.ReadSeeker, expect blob.Version) (blob.Version, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if expect != blob.Any && expect != m.versions[key] {
		return blob.Absent, blob.ErrConflict
	}
	m.writes++
	m.data[key], _ = io.ReadAll(body)
	m.versions[key] = blob.Version(strconv.Itoa(m.writes))
	return m.versions[key], nil
}

// link is one operator's connection to the store.
type link struct {
	blob.Bucket
	cut, losesReplies atomic.Bool
}

func (l *link) Put(ctx context.Context, key string, body io.ReadSeeker, expect blob.Version) (blob.Version, error) {
	if l.cut.Load() {
		return blob.Absent, errors.New("unreachable")
	}
	version, err := l.Bucket.Put(ctx, key, body, expect)
	if l.losesReplies.Load() {
		return blob.Absent, errors.New("no reply")
	}
	return version, err
}

// applied returns a cluster that has state, and a writer of it on a link that can fail.
func applied(t *testing.T) (Cluster, *Writer, *link) {
	shared := Cluster{Bucket: &memory{data: map[string][]byte{}, versions: map[string]blob.Version{}}}
	own := &link{Bucket: shared.Bucket}
	w, err := Cluster{Bucket: own}.Lock(t.Context(), "first", func(Holder) {})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { w.Unlock(context.Background()) })
	w.State.UID = "uid"
	_ = w.Keys.Complete()
	if err := errors.Join(shared.Keys().Create(t.Context(), w.Keys), w.Save(t.Context())); err != nil {
		t.Fatal(err)
	}
	return shared, w, own
}

func TestSecondOperatorIsToldWhoHoldsTheLease(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, first, _ := applied(t)
		time.Sleep(time.Hour)
		if _, err := c.Lock(t.Context(), "second", func(Holder) {}); !strings.Contains(fmt.Sprint(err), `running "first"`) {
			t.Fatalf("got error %v", err)
		}
		first.Unlock(t.Context())
		second, err := c.Lock(t.Context(), "second", func(h Holder) { t.Errorf("waited for %s", h) })
		if err != nil {
			t.Fatal(err)
		}
		second.Unlock(t.Context())
	})
}

func TestSilentHolderIsReplacedAndFenced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, first, link := applied(t)
		link.cut.Store(true)
		began := time.Now()
		second, err := c.Lock(t.Context(), "second", func(Holder) {})
		if err != nil || time.Since(began) > 30*time.Second {
			t.Fatalf("the takeover took %s, with error %v", time.Since(began), err)
		}
		defer second.Unlock(t.Context())
		if first.Check(t.Context()) == nil {
			t.Error("both believe that they hold the lease")
		}

		// It was paused between its check and its write.
		link.cut.Store(false)
		first.lease.renewed = time.Now()
		first.State.Orders.Emulate = 33
		if err := first.Save(t.Context()); !errors.Is(err, rollout.ErrFenced) {
			t.Errorf("its save gave %v", err)
		}
		if err := first.publish(t.Context()); !errors.Is(err, rollout.ErrFenced) {
			t.Errorf("its orders gave %v", err)
		}
		time.Sleep(2 * renewEvery)
		if err := first.Check(t.Context()); !errors.Is(err, rollout.ErrFenced) || second.Check(t.Context()) != nil {
			t.Errorf("its check gave %v", err)
		}
	})
}

func TestLostRepliesCostNeitherTheLeaseNorTheState(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, w, link := applied(t)
		link.losesReplies.Store(true)
		w.State.Proven = "next"
		if w.Save(t.Context()) == nil {
			t.Fatal("a save with no reply counts as done")
		}
		time.Sleep(3 * renewEvery)
		link.losesReplies.Store(false)
		time.Sleep(trustFor)
		w.State.Proven = "last"
		if err := w.Save(t.Context()); err != nil {
			t.Fatal(err)
		}
		if state, _ := c.State().Read(t.Context()); state.Proven != "last" {
			t.Errorf("the state has %q", state.Proven)
		}
	})
}

func TestWhatInstancesMayTouch(t *testing.T) {
	worker, controlPlane := fleet.Instance{ID: "i-1"}, fleet.Instance{ID: "i-2", ControlPlane: true}
	// Each key has what a worker and what the control plane may do with it.
	for key, want := range map[string][2]string{
		"keys.json": {"", "r"}, "state.json": {"", "r"}, "lease.json": {"", "r"}, "": {"", "r"}, "revisions/a.json": {"", "r"},
		"orders.json": {"r", "r"}, "nodes/w1.json": {"r", "r"}, "nodes/c1.json": {"", "r"},
		"backups/a.db.gz":          {"", "rw"},
		"reports/workers/i-1.json": {"w", "r"}, "reports/workers/i-3.json": {"", "r"}, "reports/control-plane/i-1.json": {"", "rw"},
	} {
		for n, i := range []fleet.Instance{worker, controlPlane} {
			if Allowed(i, false, key) != strings.Contains(want[n], "r") || Allowed(i, true, key) != strings.Contains(want[n], "w") {
				t.Errorf("%s on %q: want %q", i.ID, key, want[n])
			}
		}
	}
}

func TestStoreRecordsItsFormat(t *testing.T) {
	dir := t.TempDir()
	s, err := Open(t.Context(), "file://"+dir+"/")
	if err != nil {
		t.Fatal(err)
	}
	objects, _ := manifest.Generate(manifest.Options{Name: "a.k8s.local"})
	sets, _ := manifest.Merge(nil, objects, manifest.Create, time.Now())
	if err := s.PutManifest(t.Context(), sets["a.k8s.local"], blob.Absent); err != nil {
		t.Fatal(err)
	}
	if err := s.PutManifest(t.Context(), sets["a.k8s.local"], blob.Absent); !errors.Is(err, blob.ErrConflict) {
		t.Errorf("creating it twice gave %v", err)
	}
	path := filepath.Join(dir, "prusik", "format.json")
	if text, _ := os.ReadFile(path); string(text) != `{"version":1}` {
		t.Fatalf("the format is recorded as %q", text)
	}
	if _, err := Open(t.Context(), "file://"+path); err == nil {
		t.Error("a file opens as an empty store")
	}
}
