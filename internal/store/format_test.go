package store

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/prusik-k8s/prusik/internal/blob"
	"github.com/prusik-k8s/prusik/internal/control"
	"github.com/prusik-k8s/prusik/internal/fleet"
)

var update = flag.Bool("update", false, "write the sample store of the present format again; never for a format that was released")

var sample = fmt.Sprint("testdata/format-", format)

// readerOf returns what reads a file as the product does, and nil for those that the store only passes on.
func readerOf(t *testing.T, s *Store, key string) func(context.Context) (any, error) {
	c := s.Cluster(sampleName)
	folder, file := path.Split(strings.TrimPrefix(key, clusterPrefix+sampleName+"/"))
	id, rest, _ := strings.Cut(file, ".")
	instance := fleet.Instance{ID: id, ControlPlane: folder == controlPlaneReports}
	switch {
	case folder == assetPrefix || rest == "db.gz":
		return nil
	case folder == manifestPrefix:
		return func(ctx context.Context) (any, error) {
			set, _, err := s.Manifest(ctx, sampleName)
			if err != nil {
				return nil, err
			}
			return string(set.Marshal()) + manifestEnd, nil
		}
	case rest == "logs.json":
		return untyped(c.Logs(instance))
	case folder == "":
		folder = file
	}
	read := map[string]func(context.Context) (any, error){
		"format.json": untyped(formatOf(s.bucket)), "keys.json": untyped(c.Keys()), "secrets.json": untyped(c.Secrets()),
		stateKey: untyped(c.State()), ordersKey: untyped(c.Orders()), leaseKey: untyped(Doc[leaseFile]{c.Bucket, leaseKey}),
		revisionPrefix: untyped(c.Revision(id)), nodePrefix: untyped(c.Node(id)), addonsPrefix: untyped(c.Addons(id)),
		rolloutPrefix: untyped(c.Rollout(id)), backupPrefix: untyped(c.Backup(id)),
		founderPrefix:       untyped(c.Founded(id, strings.TrimSuffix(rest, ".json"))),
		controlPlaneReports: untyped(c.Report(instance)), workerReports: untyped(c.Report(instance)),
	}[folder]
	if read == nil {
		t.Fatalf("nothing reads %s", key)
	}
	return read
}

func untyped[T any](d Doc[T]) func(context.Context) (any, error) {
	return func(ctx context.Context) (any, error) { return d.Read(ctx) }
}

func TestTheSampleStoreOpensWhole(t *testing.T) {
	if *update {
		writeSample(t, sample)
	}
	ctx := t.Context()
	s := sure(Open(ctx, "file://"+sample))
	keys := sure(s.bucket.List(ctx, ""))
	for _, key := range keys {
		read := readerOf(t, s, key)
		if read == nil {
			continue
		}
		value, err := read(ctx)
		if err != nil {
			t.Fatal(err)
		}
		stored := sure(os.ReadFile(filepath.Join(sample, ownPrefix, key)))
		if text, isManifest := value.(string); isManifest {
			if text != string(stored) {
				t.Errorf("%s reads as\n%s", key, text)
			}
		} else if at := dropped(plain(stored), plain(sure(json.Marshal(value))), key+": "); at != "" {
			t.Errorf("%s is lost in reading", at)
		}
		// A new field that is written when it is empty would rename every revision, and so replace every instance.
		if named, ok := value.(interface{ ID() string }); ok && named.ID()+".json" != path.Base(key) {
			t.Errorf("%s would now be named %s", key, named.ID())
		}
	}

	c := s.Cluster(sampleName)
	state, ring := sure(c.State().Read(ctx)), sure(c.Keys().Read(ctx))
	proven := sure(c.Revision(state.Proven).Read(ctx))
	sure(ring.Keys(proven.Keys))
	if orders, err := sure(c.Orders().Read(ctx)).Accept(ring.Orders.Public().(ed25519.PublicKey), control.Orders{}); !reflect.DeepEqual(orders, state.Orders) {
		t.Errorf("the signed orders are %+v, with error %v", orders, err)
	}
	if len(keys) < 20 {
		t.Errorf("the sample has %d files", len(keys))
	}
}

func plain(text []byte) (value any) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	sure(0, decoder.Decode(&value))
	return value
}

// dropped returns the path of a stored value that what was read lacks, or "". A later release may have more.
func dropped(stored, read any, at string) string {
	switch stored := stored.(type) {
	case map[string]any:
		fields, _ := read.(map[string]any)
		for key, value := range stored {
			if lost := dropped(value, fields[key], at+"."+key); lost != "" {
				return lost
			}
		}
	case []any:
		items, _ := read.([]any)
		if len(items) != len(stored) {
			return at
		}
		for n, value := range stored {
			if lost := dropped(value, items[n], fmt.Sprintf("%s[%d]", at, n)); lost != "" {
				return lost
			}
		}
	default:
		if stored != read {
			return at
		}
	}
	return ""
}

func copyOfSample(t *testing.T) (s *Store, dir string) {
	dir = t.TempDir()
	if err := os.CopyFS(dir, os.DirFS(sample)); err != nil {
		t.Fatal(err)
	}
	return sure(Open(t.Context(), "file://"+dir)), filepath.Join(dir, ownPrefix)
}

func TestATruncatedFileIsNeitherAbsentNorWhole(t *testing.T) {
	s, dir := copyOfSample(t)
	for _, key := range sure(s.bucket.List(t.Context(), "")) {
		read, file := readerOf(t, s, key), filepath.Join(dir, key)
		whole := sure(os.ReadFile(file))
		for size := len(whole) - 1; size >= 0 && read != nil; size-- {
			if size > 1 && size != len(whole)-1 && size != len(whole)/2 && whole[size-1] != '\n' {
				continue
			}
			if err := os.Truncate(file, int64(size)); err != nil {
				t.Fatal(err)
			}
			_, err := read(t.Context())
			if damage, ok := errors.AsType[DamageError](err); !ok || errors.Is(err, blob.ErrNotFound) || !strings.HasSuffix(key, damage.Key) {
				t.Fatalf("%d bytes of %s gave %v", size, key, err)
			}
		}
	}
}

func TestTheLeaseAndTheOrdersCanBeRemoved(t *testing.T) {
	s, dir := copyOfSample(t)
	ctx, c := t.Context(), s.Cluster(sampleName)
	file := func(key string) string { return filepath.Join(dir, clusterPrefix, sampleName, key) }
	state := sure(c.State().Read(ctx))
	state.Orders.Epoch = 40
	sure(c.State().Put(ctx, state, blob.Any))
	for _, key := range []string{leaseKey, ordersKey} {
		sure(0, os.Truncate(file(key), 0))
		if _, err := c.Lock(ctx, "first", nil); !strings.Contains(strings.ToLower(fmt.Sprint(err)), "remove") || len(sure(os.ReadFile(file(key)))) > 0 {
			t.Fatalf("with an empty %s, got %v", key, err)
		}
		sure(0, os.Remove(file(key)))
		w := sure(c.Lock(ctx, "second", nil))
		if w.Unlock(ctx); w.epoch <= 40 || len(sure(os.ReadFile(file(key)))) == 0 {
			t.Errorf("without %s, the epoch is %d", key, w.epoch)
		}
	}
}
