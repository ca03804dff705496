package s3

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

// ErrNoBucket reports that S3 has no bucket of the name.
var ErrNoBucket = errors.New("the bucket does not exist: correct its name, or make it with `aws s3 mb`")

// Region returns the region in which Open finds a bucket.
func Region(ctx context.Context, bucket string) (string, error) {
	all, err := connect(ctx, bucket)
	var client *s3.Client
	if err == nil {
		client, err = all.client(ctx)
	}
	if err != nil {
		return "", fmt.Errorf("finding the region of s3://%s: %w", bucket, err)
	}
	return client.Options().Region, nil
}

// located returns a bucket whose region is known to be the client's.
func located(client *s3.Client, bucket string) *objects {
	o := &objects{bucket: bucket}
	o.known.Store(client)
	return o
}

// client returns the one for the bucket's region.
func (o *objects) client(ctx context.Context) (*s3.Client, error) {
	if client := o.known.Load(); client != nil {
		return client, nil
	}
	region, err := findRegion(ctx, o.guess, o.bucket)
	if err != nil {
		return nil, err
	}
	o.known.CompareAndSwap(nil, s3.New(o.guess.Options(), func(options *s3.Options) { options.Region = region }))
	return o.known.Load(), nil
}

// getObject first tries the configured region, which is usually right, and so saves every command a round trip.
func (o *objects) getObject(ctx context.Context, in *s3.GetObjectInput) (*s3.GetObjectOutput, error) {
	if o.known.Load() == nil {
		out, err := o.guess.GetObject(ctx, in)
		if err == nil || noSuchKey(err) {
			o.known.Store(o.guess)
			return out, err
		}
		if status(err) == 0 { // Nothing has answered, and so nothing would name a region.
			return nil, err
		}
	}
	client, err := o.client(ctx)
	if err != nil {
		return nil, err
	}
	return client.GetObject(ctx, in)
}

// findRegion needs no permission: S3 names the region in its redirects and refusals too.
func findRegion(ctx context.Context, client *s3.Client, bucket string) (string, error) {
	out, err := client.HeadBucket(ctx, &s3.HeadBucketInput{Bucket: &bucket})
	if err == nil {
		return cmp.Or(aws.ToString(out.BucketRegion), client.Options().Region), nil
	}
	if status(err) == http.StatusNotFound {
		return "", ErrNoBucket
	}
	if reply, ok := errors.AsType[*smithyhttp.ResponseError](err); ok {
		if region := reply.Response.Header.Get("X-Amz-Bucket-Region"); region != "" {
			return region, nil
		}
	}
	return "", err
}
