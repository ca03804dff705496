package blob_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/prusik-k8s/prusik/internal/blob"
	"github.com/prusik-k8s/prusik/internal/blob/blobtest"
)

func TestDirContract(t *testing.T) {
	blobtest.Contract(t, func(t *testing.T) blob.Bucket {
		return blob.OpenDir(filepath.Join(t.TempDir(), "store"))
	})
}

func TestPrefixedContract(t *testing.T) {
	blobtest.Contract(t, func(t *testing.T) blob.Bucket {
		b := blob.OpenDir(t.TempDir())
		if _, err := blob.Write(t.Context(), b, "clusters/ab/neighbour", nil, blob.Any); err != nil {
			t.Fatal(err)
		}
		return blob.Prefixed(b, "clusters/a")
	})
}

func TestDirHoldsOnlyPlainPrivateFiles(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "store")
	b := blob.OpenDir(dir)
	if _, err := blob.Write(t.Context(), b, "pki/ca.key", []byte("secret"), blob.Absent); err != nil {
		t.Fatal(err)
	}
	if _, err := blob.Write(t.Context(), b, "refused/write", nil, "stale"); !errors.Is(err, blob.ErrConflict) {
		t.Fatal(err)
	}
	want := map[string]fs.FileMode{".": fs.ModeDir | 0o700, "pki": fs.ModeDir | 0o700, "pki/ca.key": 0o600}
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, e fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := e.Info()
		if err == nil && info.Mode() != want[name] {
			t.Errorf("%s has mode %v, want %v", name, info.Mode(), want[name])
		}
		return err
	})
	if data, _ := os.ReadFile(filepath.Join(dir, "pki/ca.key")); err != nil || string(data) != "secret" {
		t.Errorf("the file holds %q; %v", data, err)
	}
}

func TestDirIsCreatedOnlyByWrites(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "store")
	b := blob.OpenDir(dir)
	_, _, _ = b.Get(t.Context(), "a/b")
	_, _ = b.List(t.Context(), "a/")
	_ = b.Delete(t.Context(), "a/b")
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v, want no folder", err)
	}
}

func TestDirFollowsNoLinkOutside(t *testing.T) {
	dir, outside := t.TempDir(), t.TempDir()
	if err := errors.Join(os.WriteFile(filepath.Join(outside, "f"), nil, 0o600), os.Symlink(outside, filepath.Join(dir, "link"))); err != nil {
		t.Fatal(err)
	}
	b := blob.OpenDir(dir)
	if _, _, err := blob.Read(t.Context(), b, "link/f"); err == nil {
		t.Error("read through the link")
	}
	if _, err := blob.Write(t.Context(), b, "link/g", nil, blob.Any); err == nil {
		t.Error("wrote through the link")
	}
}

// Each delete prunes the folders that the other writers are about to use.
func TestDirWritesSurvivePruning(t *testing.T) {
	b := blob.OpenDir(t.TempDir())
	var wg sync.WaitGroup
	for i := range 4 {
		wg.Go(func() {
			key := fmt.Sprint("a/b/c/", i)
			for range 40 {
				_, writeErr := blob.Write(t.Context(), b, key, nil, blob.Absent)
				_, listErr := b.List(t.Context(), "a/")
				if err := errors.Join(writeErr, listErr, b.Delete(t.Context(), key)); err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	wg.Wait()
}
