package aws

import (
	"context"
	"fmt"
	"strings"
	"sync"

	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/smithy-go/middleware"
	"golang.org/x/time/rate"
)

// allowance is a token bucket.
type allowance struct {
	name      string
	burst     int
	perSecond rate.Limit
}

// allowanceOf returns a call's share of what "Request throttling" in the EC2 and the Elastic Load Balancing guides
// gives an account. EC2 has a bucket for each action. Auto Scaling and IAM publish no figures, so their refusals set the pace.
func allowanceOf(service, action string) (a allowance, limited bool) {
	switch {
	case service == elb.ServiceID:
		return allowance{service, 40, 10}, true
	case service != ec2.ServiceID:
		return a, false
	case action == "RunInstances": // At one instance a call, this is also the rate of its bucket of instances.
		return allowance{action, 5, 2}, true
	case strings.HasSuffix(action, "NatGateway"):
		return allowance{action, 10, 1}, true
	case strings.HasPrefix(action, "Describe"): // Half, since agents and controllers read too.
		return allowance{action, 50, 10}, true
	}
	return allowance{action, 50, 5}, true
}

// pacing returns a middleware that holds each attempt back until AWS would take it.
func pacing() func(*middleware.Stack) error {
	var buckets sync.Map
	wait := middleware.FinalizeMiddlewareFunc("Pacing",
		func(ctx context.Context, in middleware.FinalizeInput, next middleware.FinalizeHandler) (middleware.FinalizeOutput, middleware.Metadata, error) {
			if a, limited := allowanceOf(awsmiddleware.GetServiceID(ctx), awsmiddleware.GetOperationName(ctx)); limited {
				bucket, _ := buckets.LoadOrStore(a, rate.NewLimiter(a.perSecond, a.burst))
				if err := bucket.(*rate.Limiter).Wait(ctx); err != nil {
					return middleware.FinalizeOutput{}, middleware.Metadata{}, fmt.Errorf("keeping to AWS's limit on requests: %w", err)
				}
			}
			return next.HandleFinalize(ctx, in)
		})
	return func(stack *middleware.Stack) error { return stack.Finalize.Insert(wait, "Retry", middleware.After) }
}
