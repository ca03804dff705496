package blob

import (
	"context"
	"io"
	"strings"
)

// Prefixed returns the part of b under the folder prefix, whose trailing slash is optional.
func Prefixed(b Bucket, prefix string) Bucket {
	prefix = strings.Trim(prefix, "/")
	if prefix == "" {
		return b
	}
	return prefixed{b, prefix + "/"}
}

type prefixed struct {
	bucket Bucket
	prefix string
}

func (p prefixed) Get(ctx context.Context, key string) (io.ReadCloser, Version, error) {
	return p.bucket.Get(ctx, p.prefix+key)
}

func (p prefixed) Put(ctx context.Context, key string, body io.ReadSeeker, expect Version) (Version, error) {
	return p.bucket.Put(ctx, p.prefix+key, body, expect)
}

func (p prefixed) Delete(ctx context.Context, key string) error {
	return p.bucket.Delete(ctx, p.prefix+key)
}

func (p prefixed) List(ctx context.Context, prefix string) ([]string, error) {
	keys, err := p.bucket.List(ctx, p.prefix+prefix)
	for i, key := range keys {
		keys[i] = strings.TrimPrefix(key, p.prefix)
	}
	return keys, err
}
