package guest

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/prusik-k8s/prusik/internal/fleet"
	"github.com/prusik-k8s/prusik/internal/node/instance"
	"github.com/prusik-k8s/prusik/internal/provider/aws/tags"
)

func filter(name string, values ...string) types.Filter {
	return types.Filter{Name: &name, Values: values}
}

// describe returns those of the cluster's live instances that match.
func (c *Cloud) describe(ctx context.Context, filters ...types.Filter) ([]types.Instance, error) {
	filters = append(filters, filter("tag:"+tags.UID, c.config.UID), filter("instance-state-name", "pending", "running", "shutting-down", "stopping", "stopped"))
	var found []types.Instance
	for pages := ec2.NewDescribeInstancesPaginator(c.ec2, &ec2.DescribeInstancesInput{Filters: filters, MaxResults: aws.Int32(1000)}); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		for _, reservation := range page.Reservations {
			found = append(found, reservation.Instances...)
		}
	}
	return found, nil
}

func (c *Cloud) describeOne(ctx context.Context, id string) (types.Instance, error) {
	found, err := c.describe(ctx, filter("instance-id", id))
	if err != nil {
		return types.Instance{}, err
	}
	if len(found) != 1 {
		return types.Instance{}, fmt.Errorf("EC2 does not list %s as an instance of this cluster", id)
	}
	return found[0], nil
}

// Self implements instance.Cloud.
func (c *Cloud) Self(ctx context.Context) (instance.Identity, error) {
	described, err := c.describeOne(ctx, c.id)
	if err != nil {
		return instance.Identity{}, err
	}
	self := []fleet.Instance{tags.Instance(described)}
	if self[0].ControlPlane {
		err = c.addVolumes(ctx, self)
	}
	return instance.Identity{Instance: self[0], Assigned: tags.Value(described.Tags, tags.Assigned), Balancer: c.config.Balancer}, err
}

// Instances implements instance.Cloud.
func (c *Cloud) Instances(ctx context.Context) ([]fleet.Instance, error) {
	instances, err := c.list(ctx)
	if err != nil {
		return nil, err
	}
	return instances, c.addVolumes(ctx, instances)
}

// ControlPlane implements instance.Cloud.
func (c *Cloud) ControlPlane(ctx context.Context) ([]fleet.Instance, error) {
	return c.list(ctx, filter("tag-key", tags.ControlPlane))
}

func (c *Cloud) list(ctx context.Context, filters ...types.Filter) ([]fleet.Instance, error) {
	found, err := c.describe(ctx, filters...)
	var instances []fleet.Instance
	for _, described := range found {
		if i := tags.Instance(described); !i.Bastion && i.Address.IsValid() {
			instances = append(instances, i)
		}
	}
	// EC2 lists in no order, and a new order would look like a change.
	slices.SortFunc(instances, func(a, b fleet.Instance) int { return strings.Compare(a.ID, b.ID) })
	return instances, err
}
