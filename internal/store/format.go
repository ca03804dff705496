package store

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/prusik-k8s/prusik/internal/ahead"
	"github.com/prusik-k8s/prusik/internal/blob"
)

// format rises when a release stores something that an earlier one would misread.
const format = 1

type formatFile struct {
	Version int `json:"version"`
}

func formatOf(bucket blob.Bucket) Doc[formatFile] { return Doc[formatFile]{bucket, "format.json"} }

// formatChecked reads a store's format beside the first reads. Until that is known to suit, it returns and changes nothing.
type formatChecked struct {
	bucket  blob.Bucket
	checked func() (formatFile, error)
}

func checkFormat(ctx context.Context, bucket blob.Bucket, url string) formatChecked {
	return formatChecked{bucket, ahead.Start(func() (formatFile, error) {
		stored, err := formatOf(bucket).Read(ctx)
		if err != nil && !errors.Is(err, blob.ErrNotFound) {
			return stored, fmt.Errorf("opening state store %s: %w", url, err)
		}
		if stored.Version > format {
			return stored, fmt.Errorf("state store %s has format %d and this prusik reads up to %d: use a newer prusik", url, stored.Version, format)
		}
		return stored, nil
	})}
}

func (f formatChecked) Get(ctx context.Context, key string) (io.ReadCloser, blob.Version, error) {
	body, version, err := f.bucket.Get(ctx, key)
	if _, unfit := f.checked(); unfit != nil {
		if err == nil {
			_ = body.Close()
		}
		return nil, blob.Absent, unfit
	}
	return body, version, err
}

func (f formatChecked) List(ctx context.Context, prefix string) ([]string, error) {
	keys, err := f.bucket.List(ctx, prefix)
	if _, unfit := f.checked(); unfit != nil {
		return nil, unfit
	}
	return keys, err
}

func (f formatChecked) Put(ctx context.Context, key string, body io.ReadSeeker, expect blob.Version) (blob.Version, error) {
	if _, err := f.checked(); err != nil {
		return blob.Absent, err
	}
	return f.bucket.Put(ctx, key, body, expect)
}

func (f formatChecked) Delete(ctx context.Context, key string) error {
	if _, err := f.checked(); err != nil {
		return err
	}
	return f.bucket.Delete(ctx, key)
}
