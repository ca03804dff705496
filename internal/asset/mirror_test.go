package asset

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const (
	kubeletPath = "/release/v1.34.3/bin/linux/amd64/kubelet"
	corednsPath = "/coredns/coredns/releases/download/v1.12.1/coredns_1.12.1_linux_amd64.tgz"
)

// files is a mirror's content, by upstream path.
type files map[string]string

func (f files) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	content, ok := f[r.URL.Path]
	if !ok {
		http.NotFound(w, r)
		return
	}
	_, _ = w.Write([]byte(content))
}

func release(path, content string) files {
	return files{path: content, path + ".sha256": sum(content)}
}

// mirrored returns an empty cache whose mirror is handler.
func mirrored(t *testing.T, handler http.Handler) *Cache {
	t.Setenv("PRUSIK_OFFLINE", "1")
	t.Setenv("PRUSIK_CACHE", t.TempDir())
	server := httptest.NewServer(http.StripPrefix("/files", handler))
	t.Cleanup(server.Close)
	c, err := DefaultCache()
	must(t, err)
	c.Mirror = server.URL + "/files/"
	return c
}

func sum(content string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(content))) }

func program(name string) tar.Header {
	return tar.Header{Name: name, Mode: 0o755, Typeflag: tar.TypeReg}
}

// tgz returns an archive in which each regular file holds its own name.
func tgz(t *testing.T, entries ...tar.Header) string {
	var buf bytes.Buffer
	gz := gzip.NewWriter(&buf)
	w := tar.NewWriter(gz)
	for _, h := range entries {
		if h.Typeflag == tar.TypeReg {
			h.Size = int64(len(h.Name))
		}
		must(t, w.WriteHeader(&h))
		_, err := w.Write([]byte(h.Name[:h.Size]))
		must(t, err)
	}
	must(t, w.Close())
	must(t, gz.Close())
	return buf.String()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got error %v, want one with %q", err, part)
		}
	}
}

// wantPrograms checks that dir holds these executables, by content, and nothing else.
func wantPrograms(t *testing.T, dir string, want files) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	must(t, err)
	got := files{}
	for _, e := range entries {
		info, err := e.Info()
		must(t, err)
		if mode := info.Mode(); !mode.IsRegular() || mode&0o100 == 0 || mode&fs.ModeSetuid != 0 {
			t.Errorf("%s has mode %v", e.Name(), mode)
		}
		data, err := os.ReadFile(filepath.Join(dir, e.Name()))
		must(t, err)
		got[e.Name()] = string(data)
	}
	if !maps.Equal(got, want) {
		t.Errorf("got programs %q, want %q", got, want)
	}
}

// wantEmpty checks that a failure left nothing but locks.
func wantEmpty(t *testing.T, c *Cache) {
	t.Helper()
	must(t, filepath.WalkDir(c.Dir, func(path string, e fs.DirEntry, err error) error {
		if err == nil && !e.IsDir() && filepath.Ext(path) != ".lock" {
			t.Errorf("%s was left behind", path)
		}
		return err
	}))
}
