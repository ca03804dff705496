package blobtest

import (
	"errors"
	"slices"
	"testing"

	"github.com/prusik-k8s/prusik/internal/blob"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, b blob.Bucket, key, content string, expect blob.Version) blob.Version {
	t.Helper()
	version, err := blob.Write(t.Context(), b, key, []byte(content), expect)
	must(t, err)
	if version == blob.Absent || version == blob.Any {
		t.Fatalf("writing %s gave the reserved version %q", key, version)
	}
	return version
}

func want(t *testing.T, b blob.Bucket, key, content string, version blob.Version) {
	t.Helper()
	data, got, err := blob.Read(t.Context(), b, key)
	must(t, err)
	if string(data) != content || got != version {
		t.Errorf("%s is %.20q at %s, want %.20q at %s", key, data, got, content, version)
	}
}

func wantAbsent(t *testing.T, b blob.Bucket, key string) {
	t.Helper()
	if _, _, err := blob.Read(t.Context(), b, key); !errors.Is(err, blob.ErrNotFound) {
		t.Errorf("reading %s: got %v, want ErrNotFound", key, err)
	}
}

func wantConflict(t *testing.T, b blob.Bucket, key, content string, expect blob.Version) {
	t.Helper()
	if _, err := blob.Write(t.Context(), b, key, []byte(content), expect); !errors.Is(err, blob.ErrConflict) {
		t.Errorf("writing %s over version %q: got %v, want ErrConflict", key, expect, err)
	}
}

func wantKeys(t *testing.T, b blob.Bucket, prefix string, keys ...string) {
	t.Helper()
	got, err := b.List(t.Context(), prefix)
	must(t, err)
	if !slices.Equal(got, keys) {
		t.Errorf("listing %q: got %q, want %q", prefix, got, keys)
	}
}
