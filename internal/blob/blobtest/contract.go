// Package blobtest holds the test that every blob.Bucket must pass, and an S3 to run it on.
package blobtest

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/prusik-k8s/prusik/internal/blob"
)

// Contract checks what blob.Bucket promises. open returns an empty bucket each time.
func Contract(t *testing.T, open func(t *testing.T) blob.Bucket) {
	for _, c := range []struct {
		name string
		run  func(*testing.T, blob.Bucket)
	}{
		{"round trip", roundTrip},
		{"conditions", conditions},
		{"large objects", largeObjects},
		{"delete", deletion},
		{"list", listing},
		{"invalid keys", invalidKeys},
		{"racing creators", racingCreators},
		{"racing updaters", racingUpdaters},
	} {
		t.Run(c.name, func(t *testing.T) { c.run(t, open(t)) })
	}
}

func roundTrip(t *testing.T, b blob.Bucket) {
	for key, content := range map[string]string{"a": "one", "deep/er/still": "two", "empty": "", "odd/ké y+%2F?#=:": "three"} {
		wantAbsent(t, b, key)
		want(t, b, key, content, write(t, b, key, content, blob.Absent))
	}
	wantAbsent(t, b, "deep")
	wantAbsent(t, b, "a/below")
}

func conditions(t *testing.T, b blob.Bucket) {
	first := write(t, b, "k", "1", blob.Absent)
	wantConflict(t, b, "k", "2", blob.Absent)
	wantConflict(t, b, "k", "1", blob.Absent) // The same bytes do not make it this writer's.
	second := write(t, b, "k", "2", first)
	wantConflict(t, b, "k", "3", first)
	want(t, b, "k", "2", second)
	want(t, b, "k", "4", write(t, b, "k", "4", blob.Any))

	wantConflict(t, b, "other", "1", first)
	wantAbsent(t, b, "other")
	want(t, b, "other", "1", write(t, b, "other", "1", blob.Any))
}

func largeObjects(t *testing.T, b blob.Bucket) {
	older, newer := string(bytes.Repeat([]byte{1}, 2<<20)), string(bytes.Repeat([]byte{2}, 2<<20))
	first := write(t, b, "backup", older, blob.Absent)
	reader, _, err := b.Get(t.Context(), "backup")
	must(t, err)
	want(t, b, "backup", newer, write(t, b, "backup", newer, first))
	wantConflict(t, b, "backup", "late", first)

	got, err := io.ReadAll(reader)
	must(t, errors.Join(err, reader.Close()))
	if string(got) != older {
		t.Error("a write changed what an open reader sees")
	}
}

func deletion(t *testing.T, b blob.Bucket) {
	must(t, b.Delete(t.Context(), "a/k"))
	version := write(t, b, "a/k", "1", blob.Absent)
	must(t, b.Delete(t.Context(), "a")) // Not an object, so nothing happens.
	want(t, b, "a/k", "1", version)
	must(t, b.Delete(t.Context(), "a/k"))
	wantAbsent(t, b, "a/k")
	wantConflict(t, b, "a/k", "2", version)
	wantKeys(t, b, "")
	write(t, b, "a", "the folder's name is free again", blob.Absent)
}

func listing(t *testing.T, b blob.Bucket) {
	wantKeys(t, b, "")
	all := []string{".hidden", "a.b", "a/b/c", "a/bc", "a/d", "ab", "z"}
	for _, key := range slices.Backward(all) {
		write(t, b, key, key, blob.Any)
	}
	wantKeys(t, b, "", all...)
	wantKeys(t, b, "a", "a.b", "a/b/c", "a/bc", "a/d", "ab")
	wantKeys(t, b, "a/", "a/b/c", "a/bc", "a/d")
	wantKeys(t, b, "a/b", "a/b/c", "a/bc")
	wantKeys(t, b, "z", "z")
	wantKeys(t, b, "z/")
	wantKeys(t, b, "none/such/")
}

func invalidKeys(t *testing.T, b blob.Bucket) {
	for _, key := range []string{"", ".", "..", "../out", "a/../b", "/abs", "a//b", "a/"} {
		if _, err := blob.Write(t.Context(), b, key, nil, blob.Any); err == nil {
			t.Errorf("wrote %q", key)
		}
		if _, _, err := blob.Read(t.Context(), b, key); err == nil || errors.Is(err, blob.ErrNotFound) {
			t.Errorf("reading %q: got %v, want a refusal", key, err)
		}
		if err := b.Delete(t.Context(), key); err == nil {
			t.Errorf("deleted %q", key)
		}
	}
	if _, err := b.List(t.Context(), "../"); err == nil {
		t.Error("listed ../")
	}
}

const racers = 6

func racingCreators(t *testing.T, b blob.Bucket) {
	for round := range 5 {
		key := "leases/" + strconv.Itoa(round)
		var winners atomic.Int32
		race(func(i int) {
			_, err := blob.Write(t.Context(), b, key, []byte{byte(i)}, blob.Absent)
			if err == nil {
				winners.Add(1)
			} else if !errors.Is(err, blob.ErrConflict) {
				t.Error(err)
			}
		})
		if n := winners.Load(); n != 1 {
			t.Fatalf("%d writers created %s, want 1", n, key)
		}
	}
}

func racingUpdaters(t *testing.T, b blob.Bucket) {
	const each = 4
	write(t, b, "tally", "", blob.Absent)
	race(func(int) {
		for done := 0; done < each; {
			tally, version, err := blob.Read(t.Context(), b, "tally")
			if err == nil {
				_, err = blob.Write(t.Context(), b, "tally", append(tally, '|'), version)
			}
			if err == nil {
				done++
			} else if !errors.Is(err, blob.ErrConflict) {
				t.Error(err)
				return
			}
		}
	})
	tally, _, err := blob.Read(t.Context(), b, "tally")
	must(t, err)
	if len(tally) != racers*each {
		t.Errorf("%d of %d updates survived", len(tally), racers*each)
	}
}

func race(run func(i int)) {
	var wg sync.WaitGroup
	for i := range racers {
		wg.Go(func() { run(i) })
	}
	wg.Wait()
}
