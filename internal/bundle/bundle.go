// Package bundle writes a support bundle. Everything that enters it is first rid of secrets.
package bundle

import (
	"archive/tar"
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"slices"
	"sync"
	"time"
)

// Bundle is a set of files. Any number of goroutines may add to it.
type Bundle struct {
	redact func(string) string

	mu    sync.Mutex
	files map[string]string
}

// New returns a bundle that is rid of these secrets, as by Redactor.
func New(secrets []string) *Bundle {
	return &Bundle{redact: Redactor(secrets), files: map[string]string{}}
}

// Add adds a file, or with an error notes that it is missing.
func (b *Bundle) Add(name, text string, err error) {
	if err != nil {
		name, text = "missing.txt", name+": "+err.Error()+"\n"
	}
	text = b.redact(text)
	b.mu.Lock()
	defer b.mu.Unlock()
	b.files[name] += text
}

// AddJSON is Add for data.
func AddJSON[T any](b *Bundle, name string, value T, err error) {
	text, marshalErr := json.MarshalIndent(value, "", "  ")
	b.Add(name, string(text), errors.Join(err, marshalErr))
}

// Write writes the files as a .tar.gz, below one folder.
func (b *Bundle) Write(w io.Writer, folder string, now time.Time) error {
	zipped := gzip.NewWriter(w)
	archive := tar.NewWriter(zipped)
	for _, name := range slices.Sorted(maps.Keys(b.files)) {
		text := b.files[name]
		if err := archive.WriteHeader(&tar.Header{Name: folder + "/" + name, Mode: 0o600, Size: int64(len(text)), ModTime: now}); err != nil {
			return err
		}
		if _, err := io.WriteString(archive, text); err != nil {
			return err
		}
	}
	return errors.Join(archive.Close(), zipped.Close())
}
