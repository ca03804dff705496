package guest

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"

	"github.com/prusik-k8s/prusik/internal/fleet"
)

// ttl is well within the soak, during which an instance that is no longer published still passes connections on.
const ttl = 10

// Publish implements instance.Cloud. Each name has a batch of its own, so that one which is refused does not hold up the other.
func (c *Cloud) Publish(ctx context.Context, name string, servers []fleet.Instance) error {
	var private, public []types.ResourceRecord
	for _, i := range servers {
		private = append(private, types.ResourceRecord{Value: aws.String(i.Address.String())})
		public = append(public, types.ResourceRecord{Value: aws.String(cmp.Or(i.PublicAddress, i.Address).String())})
	}
	return errors.Join(c.upsert(ctx, name, private), c.upsert(ctx, c.config.PublicName, public))
}

func (c *Cloud) upsert(ctx context.Context, name string, addresses []types.ResourceRecord) error {
	if name == "" || len(addresses) == 0 {
		return nil
	}
	_, err := c.route53.ChangeResourceRecordSets(ctx, &route53.ChangeResourceRecordSetsInput{
		HostedZoneId: &c.config.Zone,
		ChangeBatch: &types.ChangeBatch{Changes: []types.Change{{
			Action:            types.ChangeActionUpsert,
			ResourceRecordSet: &types.ResourceRecordSet{Name: &name, Type: types.RRTypeA, TTL: aws.Int64(ttl), ResourceRecords: addresses},
		}}},
	})
	if err != nil {
		return fmt.Errorf("publishing %s: %w", name, err)
	}
	return nil
}
