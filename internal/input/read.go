// Package input reads what users bring, and refuses early what would exhaust memory or patience.
// docs/manifests.md states the limits.
package input

import (
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	// MaxFile is two hundred times the manifest of a cluster with fifty groups.
	MaxFile = 4 << 20
	// MaxAddon leaves room for operators whose CustomResourceDefinitions take megabytes.
	MaxAddon = 32 << 20
)

// Bytes reads r to its end, which must come within limit bytes.
func Bytes(r io.Reader, limit int) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, int64(limit)+1))
	if len(data) > limit {
		return nil, fmt.Errorf("it is larger than %.3g MiB, the most that prusik reads", float64(limit)/(1<<20))
	}
	return data, err
}

// Text is Bytes for text, which it returns as UTF-8 with no byte-order mark.
func Text(r io.Reader, limit int) ([]byte, error) {
	return Bytes(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), limit)
}

// File is Text for a file. The error names it.
func File(path string, limit int) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	text, err := Text(f, limit)
	if _, named := errors.AsType[*os.PathError](err); err != nil && !named {
		err = fmt.Errorf("%s: %w", path, err)
	}
	return text, err
}
