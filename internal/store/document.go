package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/prusik-k8s/prusik/internal/blob"
)

// Doc is one JSON file of the store.
type Doc[T any] struct {
	bucket blob.Bucket
	key    string
}

// ProviderFile is a file of a cluster's whose name and content are its provider's.
func ProviderFile[T any](c Cluster, key string) Doc[T] { return Doc[T]{c.Bucket, key} }

// Get reads the file. The error wraps blob.ErrNotFound if there is none, and may be a DamageError.
func (d Doc[T]) Get(ctx context.Context) (T, blob.Version, error) {
	var value T
	data, version, err := blob.Read(ctx, d.bucket, d.key)
	if err != nil {
		return value, blob.Absent, fmt.Errorf("reading %s from the state store: %w", d.key, err)
	}
	if err := json.Unmarshal(data, &value); err != nil {
		return value, blob.Absent, DamageError{d.key, err}
	}
	return value, version, nil
}

// Read is Get for a caller that will not write.
func (d Doc[T]) Read(ctx context.Context) (T, error) {
	value, _, err := d.Get(ctx)
	return value, err
}

// Put writes the file if it is at version expect.
func (d Doc[T]) Put(ctx context.Context, value T, expect blob.Version) (blob.Version, error) {
	data, err := json.Marshal(value)
	if err != nil {
		return blob.Absent, err
	}
	version, err := blob.Write(ctx, d.bucket, d.key, data, expect)
	if err != nil {
		return blob.Absent, fmt.Errorf("writing %s to the state store: %w", d.key, err)
	}
	return version, nil
}

// Create writes the file unless it exists.
func (d Doc[T]) Create(ctx context.Context, value T) error {
	if _, err := d.Put(ctx, value, blob.Absent); !errors.Is(err, blob.ErrConflict) {
		return err
	}
	return nil
}

// Delete removes the file, if there is one.
func (d Doc[T]) Delete(ctx context.Context) error { return d.bucket.Delete(ctx, d.key) }

// readAll reads every file of a folder, in the order of their names.
func readAll[T any](ctx context.Context, bucket blob.Bucket, prefix string) ([]T, error) {
	found, err := names(ctx, bucket, prefix, ".json")
	if err != nil {
		return nil, err
	}
	values := make([]T, len(found))
	var reads errgroup.Group
	reads.SetLimit(parallelRequests)
	for n, name := range found {
		reads.Go(func() (err error) {
			values[n], err = Doc[T]{bucket, prefix + name + ".json"}.Read(ctx)
			return err
		})
	}
	return values, reads.Wait()
}

// parallelRequests hides S3's latency and stays far below its request limits.
const parallelRequests = 32
