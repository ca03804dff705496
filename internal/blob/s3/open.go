// Package s3 keeps blobs in an S3 bucket.
package s3

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/feature/ec2/imds"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/prusik-k8s/prusik/internal/blob"
	"github.com/prusik-k8s/prusik/internal/trace"
)

// fallbackRegion can say where any bucket of the standard partition is.
const fallbackRegion = "us-east-1"

// replyTimeout ends an attempt to which no reply comes; the SDK itself would wait for ever.
// It runs from the end of the request to the start of the reply, so a backup may take as long as it needs.
var replyTimeout = 30 * time.Second

// WithReplyTimeout returns a copy of an SDK's client that gives up an attempt after replyTimeout.
func WithReplyTimeout(client *awshttp.BuildableClient) *awshttp.BuildableClient {
	return client.WithTransportOptions(func(t *http.Transport) { t.ResponseHeaderTimeout = replyTimeout })
}

// Open returns the objects of an S3 bucket under the folder prefix.
//
// It is configured as the AWS SDK is, unless S3_ENDPOINT is set: then, as in kops, by
// S3_REGION, S3_ACCESS_KEY_ID and S3_SECRET_ACCESS_KEY.
func Open(ctx context.Context, bucket, prefix string) (blob.Tree, error) {
	all, err := connect(ctx, bucket)
	if err != nil {
		return nil, fmt.Errorf("opening s3://%s: %w", bucket, err)
	}
	return tree{Bucket: blob.Prefixed(all, prefix), objects: all, prefix: strings.TrimPrefix(strings.TrimSuffix(prefix, "/")+"/", "/")}, nil
}

// In is Open for a caller that has its own credentials and knows the bucket's region.
func In(cfg aws.Config, bucket, prefix string) blob.Bucket {
	return blob.Prefixed(located(s3.NewFromConfig(cfg, tune), bucket), prefix)
}

func connect(ctx context.Context, bucket string) (*objects, error) {
	load := []func(*config.LoadOptions) error{config.WithDefaultRegion(fallbackRegion)}
	if os.Getenv("PRUSIK_OFFLINE") == "1" {
		load = append(load, config.WithEC2IMDSClientEnableState(imds.ClientDisabled))
	}
	cfg, err := config.LoadDefaultConfig(ctx, load...)
	if err != nil {
		return nil, err
	}
	cfg.APIOptions = append(cfg.APIOptions, trace.AWS)
	if endpoint := os.Getenv("S3_ENDPOINT"); endpoint != "" {
		client, err := connectCompatible(cfg, endpoint)
		return located(client, bucket), err
	}
	return &objects{guess: s3.NewFromConfig(cfg, tune), bucket: bucket}, nil
}

// connectCompatible never falls back to AWS credentials, which are not meant for another service.
func connectCompatible(cfg aws.Config, endpoint string) (*s3.Client, error) {
	id, secret := os.Getenv("S3_ACCESS_KEY_ID"), os.Getenv("S3_SECRET_ACCESS_KEY")
	if id == "" || secret == "" {
		return nil, errors.New("S3_ENDPOINT needs S3_ACCESS_KEY_ID and S3_SECRET_ACCESS_KEY")
	}
	return s3.NewFromConfig(cfg, func(o *s3.Options) {
		o.BaseEndpoint = &endpoint
		o.Region = cmp.Or(os.Getenv("S3_REGION"), fallbackRegion)
		o.Credentials = credentials.NewStaticCredentialsProvider(id, secret, "")
	}, tune), nil
}

func tune(o *s3.Options) {
	// S3 answers so while a write to the key is in flight, and that may be our own lost attempt.
	o.Retryer = retry.AddWithErrorCodes(o.Retryer, "ConditionalRequestConflict")
	if client, ok := o.HTTPClient.(*awshttp.BuildableClient); ok {
		o.HTTPClient = WithReplyTimeout(client)
	}
	o.DisableLogOutputChecksumValidationSkipped = true
	if o.BaseEndpoint != nil { // Other services often lack bucket host names and trailing checksums.
		o.UsePathStyle = true
		o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
	}
}
