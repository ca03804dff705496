// Package bundle writes a support bundle. Everything that enters it is first rid of secrets.
package bundle

import (
	"archive/tar"
	"cmp"
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/prusik-k8s/prusik/internal/manifest"
)

// shortest keeps words such as "true" or "/bin/sh", which scripts are full of, from being struck out everywhere.
const shortest = 8

// patterns match the secrets that nobody has told us of. The first group stays.
var patterns = []*regexp.Regexp{
	regexp.MustCompile(`(?s)()-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(-----END [A-Z ]*PRIVATE KEY-----|$)`),
	regexp.MustCompile(`()eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*`),
	regexp.MustCompile(`(://)[^/\s@]+@`),
	regexp.MustCompile(`(Bearer |Basic |X-Amz-Signature=|X-Amz-Security-Token=|X-Amz-Credential=)[\w+/=%.~-]{8,}`),
	regexp.MustCompile(`((?:password|PASSWORD|Password|secret|SECRET|Secret|token|TOKEN|Token|_KEY)=\\?"?)[^\s"\\&]+`),
}

// Bundle is a set of files. Any number of goroutines may add to it.
type Bundle struct {
	known *strings.Replacer

	mu    sync.Mutex
	files map[string]string
}

// New returns a bundle that strikes out these secrets, each line by itself, and whatever looks like one.
func New(secrets []string) *Bundle {
	var lines []string
	for _, secret := range secrets {
		for line := range strings.Lines(secret) {
			// The marks around a key stay, so that the patterns find the keys that are not known.
			if line = strings.TrimSpace(line); len(line) >= shortest && !strings.HasPrefix(line, "-----") {
				quoted, _ := json.Marshal(line)
				lines = append(lines, line, string(quoted[1:len(quoted)-1]))
			}
		}
	}
	slices.SortFunc(lines, func(a, b string) int { return cmp.Or(cmp.Compare(len(b), len(a)), cmp.Compare(a, b)) })
	var pairs []string
	for _, line := range slices.Compact(lines) {
		pairs = append(pairs, line, manifest.Redacted)
	}
	return &Bundle{known: strings.NewReplacer(pairs...), files: map[string]string{}}
}

// Add adds a file, or with an error notes that it is missing.
func (b *Bundle) Add(name, text string, err error) {
	if err != nil {
		name, text = "missing.txt", name+": "+err.Error()+"\n"
	}
	text = b.known.Replace(text)
	for _, pattern := range patterns {
		text = pattern.ReplaceAllString(text, "${1}"+manifest.Redacted)
	}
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
