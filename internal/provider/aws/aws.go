// Package aws is the provider for Amazon Web Services. It gives resources kops's names and tags,
// so that the cluster autoscaler, the cloud controller and users' scripts find what they expect.
package aws

import (
	"context"
	"errors"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/route53"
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
	iam     *iam.Client
	route53 *route53.Client
	ssm     *ssm.Client
	sts     *sts.Client
}

// New returns the provider of a cluster. It makes no call.
func New(ctx context.Context, o Options) (*Provider, error) {
	return nil, errors.New("to be written")
}
