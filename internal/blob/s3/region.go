package s3

import (
	"context"
	"fmt"
)

// Region returns the region in which Open finds a bucket.
func Region(ctx context.Context, bucket string) (string, error) {
	client, err := connect(ctx, bucket)
	if err != nil {
		return "", fmt.Errorf("finding the region of s3://%s: %w", bucket, err)
	}
	return client.Options().Region, nil
}
