package aws

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/prusik-k8s/prusik/internal/provider/aws/boot"
	"github.com/prusik-k8s/prusik/internal/revision"
)

// Check implements provider.Provider. It asks for nothing that a plan is yet to make.
func (p *Provider) Check(ctx context.Context, node revision.Node) error {
	if err := builtForEC2(node); err != nil {
		return err
	}
	image, err := p.image(ctx, node.Machine.EC2.ImageID)
	if err == nil {
		err = p.match(ctx, node.Machine, image)
	}
	if err != nil {
		return err
	}
	_, tooLong := boot.UserData(boot.Config{Cluster: p.name, UID: p.UID, Region: p.region, Store: p.Store}, node)
	return errors.Join(tooLong, checkTags(p.groupTags(node)), p.checkOffered(ctx, node), p.checkSecurityGroups(ctx, node.Machine.EC2.SecurityGroups))
}

// checkOffered sees that the type which a roll launches exists in each of the group's zones.
func (p *Provider) checkOffered(ctx context.Context, node revision.Node) error {
	group := p.Set.Group(node.Group)
	if group == nil {
		return nil
	}
	name := typesOf(node.Machine)[0]
	offers, err := p.offerings.at(name).get(func() ([]ec2types.InstanceTypeOffering, error) {
		pages := ec2.NewDescribeInstanceTypeOfferingsPaginator(p.ec2, &ec2.DescribeInstanceTypeOfferingsInput{
			LocationType: ec2types.LocationTypeAvailabilityZone, Filters: []ec2types.Filter{where("instance-type", name)},
		})
		return allPages(ctx, pages, func(page *ec2.DescribeInstanceTypeOfferingsOutput) []ec2types.InstanceTypeOffering {
			return page.InstanceTypeOfferings
		})
	})
	if err != nil {
		return fmt.Errorf("asking which zones have machine type %s: %w", name, err)
	}
	for _, subnet := range group.Spec.Subnets {
		zone := p.Set.Zone(subnet)
		if !slices.ContainsFunc(offers, func(o ec2types.InstanceTypeOffering) bool { return aws.ToString(o.Location) == zone }) {
			return fmt.Errorf("machine type %s is not offered in %s", name, zone)
		}
	}
	return nil
}

func (p *Provider) checkSecurityGroups(ctx context.Context, ids []string) error {
	if len(ids) == 0 {
		return nil
	}
	_, err := p.extraGroups.at(strings.Join(ids, " ")).get(func() (bool, error) {
		return true, errOf(p.ec2.DescribeSecurityGroups(ctx, &ec2.DescribeSecurityGroupsInput{GroupIds: ids}))
	})
	if err != nil {
		return fmt.Errorf("looking up additionalSecurityGroups: %w", err)
	}
	return nil
}

// checkTags applies the limits that EC2 and Auto Scaling share.
func checkTags(all map[string]string) error {
	const most, longestKey, longestValue = 50, 128, 256
	const later = 4 // tags.Revision, tags.Token, tags.Outside and tags.Assigned
	if len(all)+later > most {
		return fmt.Errorf("its instances would have %d tags and AWS allows %d: use fewer cloudLabels, nodeLabels or taints", len(all)+later, most)
	}
	for key, value := range all {
		if len([]rune(key)) > longestKey || len([]rune(value)) > longestValue {
			return fmt.Errorf("tag %s is too long: AWS allows %d characters in a key and %d in a value", key, longestKey, longestValue)
		}
	}
	return nil
}
