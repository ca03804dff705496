package s3

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/prusik-k8s/prusik/internal/blob"
)

// tree is the objects below a prefix, which is empty or ends with a slash.
type tree struct {
	blob.Bucket
	objects *objects
	prefix  string
}

// Folders implements blob.Tree.
func (t tree) Folders(ctx context.Context) ([]string, error) {
	client, err := t.objects.client(ctx)
	if err != nil {
		return nil, fmt.Errorf("listing %s: %w", t.objects.url(t.prefix), err)
	}
	var names []string
	pages := s3.NewListObjectsV2Paginator(client, &s3.ListObjectsV2Input{Bucket: &t.objects.bucket, Prefix: &t.prefix, Delimiter: new("/")})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, fmt.Errorf("listing %s: %w", t.objects.url(t.prefix), err)
		}
		for _, folder := range page.CommonPrefixes {
			names = append(names, strings.TrimSuffix(strings.TrimPrefix(*folder.Prefix, t.prefix), "/"))
		}
	}
	slices.Sort(names) // S3 lists "a.b/" before "a/".
	return names, nil
}
