// Package s3 keeps blobs in an S3 bucket.
package s3

import (
	"context"
	"errors"

	"github.com/prusik-k8s/prusik/internal/blob"
)

// Open returns the objects of an S3 bucket under prefix.
func Open(ctx context.Context, bucket, prefix string) (blob.Bucket, error) {
	return nil, errors.ErrUnsupported
}
