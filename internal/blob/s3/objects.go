package s3

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/prusik-k8s/prusik/internal/blob"
)

// writeID is the metadata by which a writer recognises its own write.
const writeID = "prusik-write"

// objects is a whole S3 bucket. A Version is an ETag.
type objects struct {
	bucket string
	// guess is for the configured region, and known for the bucket's once that has been found.
	guess *s3.Client
	known atomic.Pointer[s3.Client]
	sse   atomic.Pointer[types.ServerSideEncryption] // nil until the first write
}

func (o *objects) url(key string) string { return "s3://" + o.bucket + "/" + key }

func (o *objects) Get(ctx context.Context, key string) (io.ReadCloser, blob.Version, error) {
	if err := blob.CheckKey(key); err != nil {
		return nil, blob.Absent, err
	}
	out, err := o.getObject(ctx, &s3.GetObjectInput{Bucket: &o.bucket, Key: &key})
	if noSuchKey(err) {
		err = blob.ErrNotFound
	}
	if err != nil {
		return nil, blob.Absent, fmt.Errorf("reading %s: %w", o.url(key), err)
	}
	return out.Body, version(out.ETag), nil
}

func (o *objects) Put(ctx context.Context, key string, body io.ReadSeeker, expect blob.Version) (blob.Version, error) {
	if err := blob.CheckKey(key); err != nil {
		return blob.Absent, err
	}
	written, err := o.put(ctx, key, body, expect)
	if err != nil {
		return blob.Absent, fmt.Errorf("writing %s: %w", o.url(key), err)
	}
	return written, nil
}

func (o *objects) put(ctx context.Context, key string, body io.ReadSeeker, expect blob.Version) (blob.Version, error) {
	client, err := o.client(ctx)
	if err != nil {
		return blob.Absent, err
	}
	sse, err := o.encryption(ctx, client)
	if err != nil {
		return blob.Absent, err
	}
	id := rand.Text()
	in := &s3.PutObjectInput{
		Bucket: &o.bucket, Key: &key, Body: body,
		Metadata:             map[string]string{writeID: id},
		ServerSideEncryption: sse,
		ACL:                  types.ObjectCannedACL(os.Getenv("KOPS_STATE_S3_ACL")),
	}
	switch expect {
	case blob.Any:
	case blob.Absent:
		in.IfNoneMatch = aws.String("*")
	default:
		in.IfMatch = aws.String(string(expect))
	}
	out, err := client.PutObject(ctx, in)
	switch {
	case err == nil:
		return version(out.ETag), nil
	case expect != blob.Any && failedCondition(err):
		return o.recognise(ctx, client, key, id)
	}
	return blob.Absent, err
}

// recognise settles a failed condition. When a reply is lost the SDK sends the write again,
// and then it conflicts with itself.
func (o *objects) recognise(ctx context.Context, client *s3.Client, key, id string) (blob.Version, error) {
	out, err := client.HeadObject(ctx, &s3.HeadObjectInput{Bucket: &o.bucket, Key: &key})
	switch {
	case err == nil && out.Metadata[writeID] == id:
		return version(out.ETag), nil
	case err == nil || status(err) == http.StatusNotFound:
		return blob.Absent, blob.ErrConflict
	}
	return blob.Absent, fmt.Errorf("checking whether the write took effect: %w", err)
}

// encryption follows kops: AES256, unless the bucket is seen to have a default, which may be stronger.
func (o *objects) encryption(ctx context.Context, client *s3.Client) (types.ServerSideEncryption, error) {
	if known := o.sse.Load(); known != nil {
		return *known, nil
	}
	sse := types.ServerSideEncryptionAes256
	out, err := client.GetBucketEncryption(ctx, &s3.GetBucketEncryptionInput{Bucket: &o.bucket})
	switch code := status(err); {
	case err == nil:
		if c := out.ServerSideEncryptionConfiguration; c != nil && slices.ContainsFunc(c.Rules, setsDefault) {
			sse = ""
		}
	case code/100 != 4 && code != http.StatusNotImplemented: // An outage must not override a default.
		return "", fmt.Errorf("reading the bucket's encryption: %w", err)
	}
	o.sse.Store(&sse)
	return sse, nil
}

func setsDefault(r types.ServerSideEncryptionRule) bool {
	return r.ApplyServerSideEncryptionByDefault != nil
}

func (o *objects) Delete(ctx context.Context, key string) error {
	if err := blob.CheckKey(key); err != nil {
		return err
	}
	client, err := o.client(ctx)
	if err == nil {
		_, err = client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &o.bucket, Key: &key})
	}
	if err != nil && !noSuchKey(err) {
		return fmt.Errorf("deleting %s: %w", o.url(key), err)
	}
	return nil
}

func (o *objects) List(ctx context.Context, prefix string) ([]string, error) {
	if err := blob.CheckPrefix(prefix); err != nil {
		return nil, err
	}
	client, err := o.client(ctx)
	if err != nil {
		return nil, fmt.Errorf("listing %s: %w", o.url(prefix), err)
	}
	var keys []string
	pages := s3.NewListObjectsV2Paginator(client, &s3.ListObjectsV2Input{Bucket: &o.bucket, Prefix: &prefix})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, fmt.Errorf("listing %s: %w", o.url(prefix), err)
		}
		for _, object := range page.Contents {
			// The AWS console marks a folder with an object whose key ends in a slash.
			if key := aws.ToString(object.Key); blob.CheckKey(key) == nil {
				keys = append(keys, key)
			}
		}
	}
	slices.Sort(keys)
	return keys, nil
}

func version(etag *string) blob.Version { return blob.Version(aws.ToString(etag)) }

// failedCondition includes NoSuchKey, which is how S3 refuses If-Match on a deleted object.
func failedCondition(err error) bool {
	return status(err) == http.StatusPreconditionFailed || status(err) == http.StatusConflict || noSuchKey(err)
}

// noSuchKey goes by the code, since a missing bucket is a 404 too.
func noSuchKey(err error) bool {
	api, ok := errors.AsType[smithy.APIError](err)
	return ok && api.ErrorCode() == "NoSuchKey"
}

// status returns the HTTP status behind an error, or 0 if there was no reply.
func status(err error) int {
	if reply, ok := errors.AsType[*smithyhttp.ResponseError](err); ok {
		return reply.HTTPStatusCode()
	}
	return 0
}
