package aws

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/feature/ec2/imds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go/middleware"

	"github.com/prusik-k8s/prusik/internal/trace"
)

const (
	// attempts, with backoff between them, outlast about half a minute of throttling.
	attempts = 12
	// attemptTimeout ends a call to which no reply comes; the SDK itself would wait for ever.
	attemptTimeout = 30 * time.Second
	// patience is how many attempts may fail before the operator is told. They take under a second.
	patience = 3
)

// backoff returns the pause after a failed attempt, counted from 1.
func backoff(attempt int) time.Duration {
	ceiling := min(100*time.Millisecond<<min(attempt, 10), 6*time.Second)
	return ceiling/2 + rand.N(ceiling/2)
}

func loadConfig(ctx context.Context, region string, say func(string)) (aws.Config, error) {
	load := []func(*config.LoadOptions) error{
		config.WithRegion(region), config.WithRetryer(newRetryer),
		config.WithHTTPClient(awshttp.NewBuildableClient().WithTimeout(attemptTimeout)),
	}
	if os.Getenv("PRUSIK_OFFLINE") == "1" {
		load = append(load, config.WithEC2IMDSClientEnableState(imds.ClientDisabled))
	}
	cfg, err := config.LoadDefaultConfig(ctx, load...)
	if err != nil {
		return cfg, err
	}
	cfg.APIOptions = append(cfg.APIOptions, reportFailures(say), pacing(), trace.AWS)
	if role := os.Getenv("KOPS_AWS_ROLE_ARN"); role != "" {
		cfg.Credentials = aws.NewCredentialsCache(stscreds.NewAssumeRoleProvider(sts.NewFromConfig(cfg), role))
	}
	return cfg, nil
}

func newRetryer() aws.Retryer {
	return retry.NewStandard(func(o *retry.StandardOptions) {
		o.MaxAttempts = attempts
		o.Backoff = retry.BackoffDelayerFunc(func(attempt int, _ error) (time.Duration, error) { return backoff(attempt), nil })
		o.RateLimiter = ratelimit.None // A long roll would use up the quota of retries, and then fail at the first throttle.
	})
}

// reportFailures tells the operator of a call that is still being retried.
func reportFailures(say func(string)) func(*middleware.Stack) error {
	return func(stack *middleware.Stack) error {
		failures := 0 // Each call has a stack of its own.
		return stack.Finalize.Insert(middleware.FinalizeMiddlewareFunc("ReportFailures",
			func(ctx context.Context, in middleware.FinalizeInput, next middleware.FinalizeHandler) (middleware.FinalizeOutput, middleware.Metadata, error) {
				call := awsmiddleware.GetServiceID(ctx) + " " + awsmiddleware.GetOperationName(ctx)
				slow := time.AfterFunc(attemptTimeout/5, func() { say("AWS has not answered " + call + " yet") })
				defer slow.Stop()
				out, metadata, err := next.HandleFinalize(ctx, in)
				if failures++; transient(err) && failures == patience {
					say(fmt.Sprintf("AWS keeps failing %s; retrying: %v", call, err))
				}
				return out, metadata, err
			}), "Retry", middleware.After)
	}
}
