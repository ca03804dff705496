// Package aws is the provider for Amazon Web Services. It gives resources kops's names and tags,
// so that the cluster autoscaler, the cloud controller and users' scripts find what they expect.
package aws

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	classic "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	dnstypes "github.com/aws/aws-sdk-go-v2/service/route53/types"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"github.com/prusik-k8s/prusik/internal/manifest"
	"github.com/prusik-k8s/prusik/internal/store"
)

// Options says which cluster a Provider is for.
type Options struct {
	// Set is the stored manifest, which gives the name and the region.
	Set *manifest.Set
	// UID is empty in the preview of a cluster that has never been applied.
	UID string
	// Store is the state store's URL, and Files the cluster's part of it.
	Store string
	Files store.Cluster
	// Say is told of whatever takes long, such as calls that AWS keeps refusing.
	Say func(line string)
}

// Provider is one cluster's part of an AWS account.
type Provider struct {
	Options
	name, region string

	ec2     *ec2.Client
	scaling *autoscaling.Client
	elb     *elb.Client
	classic *classic.Client
	iam     *iam.Client
	route53 *route53.Client
	ssm     *ssm.Client
	sts     *sts.Client

	identity      cached[arn.ARN]
	placed        cached[placement]
	subnetsPlaced cached[placedSubnets]
	hostedZones   cached[[]dnstypes.HostedZone]
	// made holds, by kind, the ids that createOnce has made and that have not been removed since.
	made keyed[sync.Map]
	// planned is the manifest that Plan was last given.
	planned atomic.Pointer[manifest.Set]

	compute
}

// New returns the provider of a cluster. It makes no call.
func New(ctx context.Context, o Options) (*Provider, error) {
	if o.Say == nil {
		o.Say = func(string) {}
	}
	region := o.Set.Cluster.Region()
	if region == "" {
		return nil, errors.New("finding the region: no subnet is in an AWS zone, such as us-east-1a")
	}
	cfg, err := loadConfig(ctx, region, o.Say)
	if err != nil {
		return nil, fmt.Errorf("reading the AWS configuration: %w", err)
	}
	return &Provider{
		Options: o, name: o.Set.Cluster.Metadata.Name, region: region,
		ec2: ec2.NewFromConfig(cfg), scaling: autoscaling.NewFromConfig(cfg), elb: elb.NewFromConfig(cfg), classic: classic.NewFromConfig(cfg),
		iam: iam.NewFromConfig(cfg), route53: route53.NewFromConfig(cfg), ssm: ssm.NewFromConfig(cfg), sts: sts.NewFromConfig(cfg),
	}, nil
}

// account returns the account in which the cluster lives.
func (p *Provider) account(ctx context.Context) (id, partition string, err error) {
	caller, err := p.identity.get(func() (arn.ARN, error) {
		out, err := p.sts.GetCallerIdentity(ctx, nil)
		if err != nil {
			return arn.ARN{}, err
		}
		return arn.Parse(aws.ToString(out.Arn))
	})
	if err != nil {
		return "", "", fmt.Errorf("asking AWS whose credentials these are: %w", err)
	}
	return caller.AccountID, caller.Partition, nil
}

// cached is a value that is read when first needed. A failure is not kept.
type cached[T any] struct {
	mu    sync.Mutex
	value *T
}

func (c *cached[T]) get(read func() (T, error)) (T, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.value == nil {
		value, err := read()
		if err != nil {
			return value, err
		}
		c.value = &value
	}
	return *c.value, nil
}

func (c *cached[T]) forget() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.value = nil
}
