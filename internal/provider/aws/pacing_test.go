package aws

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"golang.org/x/time/rate"

	"github.com/prusik-k8s/prusik/internal/blob/blobtest"
)

// meter stands for AWS, with the buckets that its guides give. It answers at once, and counts what AWS would refuse.
type meter struct {
	buckets       map[string]*rate.Limiter
	calls, excess atomic.Int64
}

func newMeter() *meter {
	const rounding = 1.001
	return &meter{buckets: map[string]*rate.Limiter{
		"RunInstances": rate.NewLimiter(2*rounding, 5), "TerminateInstances": rate.NewLimiter(5*rounding, 100), "CreateTags": rate.NewLimiter(10, 100),
		"DescribeInstances": rate.NewLimiter(20, 100), "DescribeInstanceStatus": rate.NewLimiter(20, 100), "DescribeTargetHealth": rate.NewLimiter(10*rounding, 40),
	}}
}

func (m *meter) Do(r *http.Request) (*http.Response, error) {
	action := sure(url.ParseQuery(string(sure(io.ReadAll(r.Body))))).Get("Action")
	if m.calls.Add(1); !m.buckets[action].Allow() {
		m.excess.Add(1)
	}
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(fmt.Sprintf("<%sResponse><%[1]sResult/></%[1]sResponse>", action)))}, nil
}

// rollLargeCluster makes the EC2 and load balancer calls of the busiest ticks of a roll of 5,000 nodes in 200 groups.
func rollLargeCluster(t *testing.T, cfg aws.Config) *meter {
	m := newMeter()
	cfg.HTTPClient, cfg.Credentials = m, aws.AnonymousCredentials{}
	p, ctx := &Provider{ec2: ec2.NewFromConfig(cfg), elb: elb.NewFromConfig(cfg)}, t.Context()
	var have inventory
	for n := range 5000 {
		have.instances = append(have.instances, ec2types.Instance{InstanceId: new(fmt.Sprint("i-", n)), State: &ec2types.InstanceState{Name: "running"}})
	}
	for range 4 {
		sure(p.statuses(ctx, have))
		sure(inParallel(ctx, make([]string, 200), p.targetStates))
		var steps sync.WaitGroup
		for range 16 {
			steps.Go(func() {
				sure(p.instance(ctx, "i-1"))
				sure(p.ec2.RunInstances(ctx, &ec2.RunInstancesInput{MinCount: new(int32(1)), MaxCount: new(int32(1))}))
				sure(0, p.tagInstance(ctx, "i-1", map[string]string{"a": "b"}))
				sure(0, p.terminate(ctx, "i-1"))
			})
		}
		steps.Wait()
		time.Sleep(time.Second)
	}
	return m
}

func TestALargeRollKeepsToTheDocumentedRates(t *testing.T) {
	blobtest.UseEndpoint(t, "http://127.0.0.1:1") // never dialled
	cfg := sure(loadConfig(t.Context(), "us-east-1", func(string) {}))
	synctest.Test(t, func(t *testing.T) {
		if m := rollLargeCluster(t, cfg); m.excess.Load() > 0 {
			t.Errorf("AWS would refuse %d of %d calls", m.excess.Load(), m.calls.Load())
		}
		cfg.APIOptions = nil
		if rollLargeCluster(t, cfg).excess.Load() == 0 {
			t.Error("the calls are within the limits even unpaced, so this proves nothing")
		}
	})
}
