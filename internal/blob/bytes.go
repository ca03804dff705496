package blob

import (
	"bytes"
	"context"
	"fmt"
	"io"
)

// Read returns a whole object.
func Read(ctx context.Context, b Bucket, key string) ([]byte, Version, error) {
	body, version, err := b.Get(ctx, key)
	if err != nil {
		return nil, Absent, err
	}
	defer func() { _ = body.Close() }()
	data, err := io.ReadAll(body)
	if err != nil {
		return nil, Absent, fmt.Errorf("reading %s: %w", key, err)
	}
	return data, version, nil
}

// Write is Put for bytes in memory.
func Write(ctx context.Context, b Bucket, key string, data []byte, expect Version) (Version, error) {
	return b.Put(ctx, key, bytes.NewReader(data), expect)
}
