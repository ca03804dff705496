package store

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/prusik-k8s/prusik/internal/blob"
	"github.com/prusik-k8s/prusik/internal/revision"
)

type counted struct {
	blob.Bucket
	gets, puts atomic.Int32
}

func (c *counted) Get(ctx context.Context, key string) (io.ReadCloser, blob.Version, error) {
	c.gets.Add(1)
	return c.Bucket.Get(ctx, key)
}

func (c *counted) Put(ctx context.Context, key string, body io.ReadSeeker, expect blob.Version) (blob.Version, error) {
	c.puts.Add(1)
	return c.Bucket.Put(ctx, key, body, expect)
}

func TestOnlyRevisionsAreRemembered(t *testing.T) {
	ctx, bucket, node := t.Context(), &counted{Bucket: blob.OpenDir(t.TempDir())}, revision.Node{Group: "web"}
	if err := (Cluster{bucket.Bucket}).Node("a").Create(ctx, node); err != nil {
		t.Fatal(err)
	}
	c := Cluster{remembered{bucket, new(sync.Map)}}
	c.Preload(ctx, revision.Revision{Groups: []revision.Group{{Node: "a"}, {Node: "a"}}})
	if got, err := c.Node("a").Read(ctx); got.Group != "web" || bucket.gets.Load() != 1 {
		t.Errorf("got %+v (%v) after %d reads", got, err, bucket.gets.Load())
	}

	// What was only read may have gone since, so it is written: once.
	if err := bucket.Delete(ctx, c.Node("a").key); err != nil {
		t.Fatal(err)
	}
	for range 2 {
		if err := c.Node("a").Create(ctx, node); err != nil || bucket.puts.Load() != 1 {
			t.Errorf("%d writes: %v", bucket.puts.Load(), err)
		}
	}

	for _, uid := range []string{"one", "two"} {
		if _, err := (Cluster{bucket.Bucket}).State().Put(ctx, State{UID: uid}, blob.Any); err != nil {
			t.Fatal(err)
		}
		if state, err := c.State().Read(ctx); state.UID != uid {
			t.Errorf("the state has UID %q (%v), want %s", state.UID, err, uid)
		}
	}
}

func TestAStoreOfALaterFormatIsNeitherReadNorChanged(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	if _, err := formatOf(blob.OpenDir(filepath.Join(dir, ownPrefix))).Put(ctx, formatFile{format + 1}, blob.Any); err != nil {
		t.Fatal(err)
	}
	s, err := Open(ctx, "file://"+dir)
	if err != nil {
		t.Fatal(err)
	}
	_, listErr := s.Names(ctx)
	_, readErr := s.Cluster("a").State().Read(ctx)
	for _, err := range []error{listErr, readErr, s.Cluster("a").State().Create(ctx, State{}), formatOf(s.bucket).Delete(ctx)} {
		if err == nil || !strings.Contains(err.Error(), "use a newer prusik") {
			t.Errorf("got %v", err)
		}
	}
	if left, _ := os.ReadDir(filepath.Join(dir, ownPrefix)); len(left) != 1 {
		t.Errorf("the store holds %v", left)
	}
}
