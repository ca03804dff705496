package asset

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestDocumentFromASourceArchive(t *testing.T) {
	values := "a: 1"
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		var packed bytes.Buffer
		gz := gzip.NewWriter(&packed)
		archive := tar.NewWriter(gz)
		for name, content := range map[string]string{"x-1/chart/values.yaml": values, "x-1/chart/t/a.yaml": "b", "x-1/chart/../out": "c", "x-1/README": "d"} {
			_ = archive.WriteHeader(&tar.Header{Name: name, Size: int64(len(content))})
			_, _ = archive.Write([]byte(content))
		}
		if errors.Join(archive.Close(), gz.Close()) == nil {
			_, _ = w.Write(packed.Bytes())
		}
	}))
	defer server.Close()
	listing := fmt.Sprintf("%x  t/a.yaml\n%x  values.yaml\n", sha256.Sum256([]byte("b")), sha256.Sum256([]byte(values)))
	d := Document{Name: "chart", URL: "https://example.com/x.tar.gz", Folder: "chart", SHA256: fmt.Sprintf("%x", sha256.Sum256([]byte(listing)))}
	cache := &Cache{Dir: t.TempDir(), Mirror: server.URL, Offline: true}

	values = "a: 2"
	if _, err := cache.Document(t.Context(), d); err == nil || !strings.Contains(err.Error(), "want "+d.SHA256) {
		t.Fatalf("with a changed file: %v", err)
	}
	values = "a: 1"
	for range 2 { // the second time it comes from the cache
		dir, err := cache.Document(t.Context(), d)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := os.ReadFile(filepath.Join(dir, "values.yaml")); string(got) != "a: 1" {
			t.Errorf("got %q, %v", got, err)
		}
		server.Close()
	}
}
