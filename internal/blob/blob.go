// Package blob keeps named byte strings on a directory or S3, with atomic and conditional writes.
package blob

import (
	"context"
	"errors"
	"io"
)

// Version names one content of an object. Writing the same bytes again may give the same Version.
type Version string

const (
	// Absent makes a write succeed only if the object does not exist.
	Absent Version = ""
	// Any makes a write unconditional.
	Any Version = "*"
)

var (
	// ErrNotFound reports that there is no object under a key.
	ErrNotFound = errors.New("not found")
	// ErrConflict reports that an object is not at the version that a write expected.
	ErrConflict = errors.New("changed by another writer")
)

// Bucket is a flat set of objects under slash-separated keys. It is safe for concurrent use,
// also by several processes.
type Bucket interface {
	// Get opens an object, or returns ErrNotFound.
	Get(ctx context.Context, key string) (io.ReadCloser, Version, error)
	// Put replaces an object whole if it is at version expect, and otherwise returns ErrConflict.
	// Once Put has returned, the write survives a crash of the machine.
	Put(ctx context.Context, key string, body io.ReadSeeker, expect Version) (Version, error)
	// Delete removes an object. Removing an absent object is no error.
	Delete(ctx context.Context, key string) error
	// List returns, sorted, every key that starts with prefix.
	List(ctx context.Context, prefix string) ([]string, error)
}
