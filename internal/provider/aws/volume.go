package aws

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/prusik-k8s/prusik/internal/ahead"
	"github.com/prusik-k8s/prusik/internal/manifest"
	"github.com/prusik-k8s/prusik/internal/provider/aws/tags"
)

// volumes returns those of the cluster's volumes that pass the filters and are not on their way out.
func (p *Provider) volumes(ctx context.Context, filters ...ec2types.Filter) ([]ec2types.Volume, error) {
	pages := ec2.NewDescribeVolumesPaginator(p.ec2, &ec2.DescribeVolumesInput{Filters: p.mine(filters...), MaxResults: new(int32(500))})
	found, err := allPages(ctx, pages, func(page *ec2.DescribeVolumesOutput) []ec2types.Volume { return page.Volumes })
	if err == nil && slices.ContainsFunc(found, func(v ec2types.Volume) bool { return v.VolumeId == nil || !p.owns(tagMap(v.Tags)) }) {
		err = errors.New("AWS describes one without its ID or tags") // To leave it out would say that a member's data is lost.
	}
	if err != nil {
		return nil, fmt.Errorf("listing volumes: %w", err)
	}
	return slices.DeleteFunc(found, func(v ec2types.Volume) bool {
		return v.State == ec2types.VolumeStateDeleting || v.State == ec2types.VolumeStateDeleted
	}), nil
}

// CreateVolume implements provider.Provider.
func (p *Provider) CreateVolume(ctx context.Context, name, subnet string) error {
	ahead.Start(func() (placement, error) { return p.placement(ctx) }) // Groups are made next, and would wait for it.
	var groups []string
	for _, g := range p.Set.Groups {
		if g.Spec.Role == manifest.RoleControlPlane && slices.Contains(g.Spec.Subnets, subnet) {
			groups = append(groups, g.Metadata.Name)
		}
	}
	return p.createVolume(ctx, name, subnet, groups)
}

// createVolume makes a volume that suits each of the groups that it may be for.
// The client token covers the time until it is listed, and the look-up by tag the time after.
func (p *Provider) createVolume(ctx context.Context, name, subnet string, groups []string) error {
	if name == "" {
		return errors.New("a volume needs a name")
	}
	named := where("tag:"+tags.Volume, name)
	if earlier, err := p.volumes(ctx, named); err != nil || len(earlier) > 0 {
		return err
	}
	place, err := p.placedIn(ctx, subnet)
	if err != nil {
		return err
	}
	disk := etcdDisk(p.Set, groups)
	err = p.orderVolume(ctx, name, &ec2.CreateVolumeInput{
		AvailabilityZone: &place.zone, Encrypted: new(true), KmsKeyId: optional(disk.KMSKeyID),
		Size: new(int32(disk.VolumeSize)), VolumeType: ec2types.VolumeType(disk.VolumeType),
		Iops: optional(int32(disk.VolumeIOPS)), Throughput: optional(int32(disk.VolumeThroughput)),
		TagSpecifications: tagged(ec2types.ResourceTypeVolume, p.volumeTags(name, groups)),
	})
	if err == nil {
		err = repeat(ctx, consistencyLimit, func() error { return p.volumeReady(ctx, named) }, unlisted)
	}
	if err != nil {
		return fmt.Errorf("creating volume %s: %w", name, err)
	}
	return nil
}

// orderVolume goes through a fixed series of client tokens, because EC2 refuses the token of a volume that it has
// dropped. The same refusal meets one whose volume was just made with other settings, and that is soon listed.
func (p *Provider) orderVolume(ctx context.Context, name string, create *ec2.CreateVolumeInput) error {
	for spent := 0; ; spent++ {
		create.ClientToken = new(digest(p.UID, name, strconv.Itoa(spent)))
		if _, err := p.ec2.CreateVolume(ctx, create); !hasCode(err, "IdempotentParameterMismatch") {
			return err
		}
		if err := pause(ctx, 2*time.Second); err != nil {
			return err
		}
		if made, err := p.volumes(ctx, where("tag:"+tags.Volume, name)); err != nil || len(made) > 0 {
			return err
		}
	}
}

// volumeReady is needed because EC2 checks a KMS key only afterwards, and then drops the volume without a word.
func (p *Provider) volumeReady(ctx context.Context, named ec2types.Filter) error {
	found, err := p.volumes(ctx, named)
	switch {
	case err != nil:
		return err
	case len(found) == 0 || found[0].State == ec2types.VolumeStateCreating:
		return fmt.Errorf("%w as available, as happens when its KMS key cannot be used", errUnlisted)
	case found[0].State == ec2types.VolumeStateError:
		return errors.New("EC2 reports that it has failed")
	}
	return nil
}

// etcdDisk returns the most that any of the groups' etcd members asks for, since they share one volume.
func etcdDisk(set *manifest.Set, groups []string) manifest.EtcdMember {
	rank := func(volumeType string) int {
		return slices.Index([]string{"standard", "sc1", "st1", "gp2", "gp3", "io1", "io2"}, volumeType)
	}
	var disk manifest.EtcdMember
	for _, etcd := range set.Cluster.Spec.EtcdClusters {
		for _, m := range etcd.EtcdMembers {
			if !slices.Contains(groups, m.InstanceGroup) {
				continue
			}
			disk.VolumeSize, disk.KMSKeyID = max(disk.VolumeSize, m.VolumeSize), cmp.Or(disk.KMSKeyID, m.KMSKeyID)
			// Speeds are valid only for the type that they were given with.
			if rank(m.VolumeType) > rank(disk.VolumeType) {
				disk.VolumeType, disk.VolumeIOPS, disk.VolumeThroughput = m.VolumeType, 0, 0
			}
			if m.VolumeType == disk.VolumeType {
				disk.VolumeIOPS, disk.VolumeThroughput = max(disk.VolumeIOPS, m.VolumeIOPS), max(disk.VolumeThroughput, m.VolumeThroughput)
			}
		}
	}
	disk.VolumeSize, disk.VolumeType = cmp.Or(disk.VolumeSize, 20), cmp.Or(disk.VolumeType, "gp3")
	return disk
}

func (p *Provider) volumeTags(name string, groups []string) map[string]string {
	all := p.tagsFor(name + ".etcd." + p.name)
	maps.Copy(all, roleTags(manifest.RoleControlPlane))
	all[tags.Volume] = name
	if len(groups) != 1 {
		return all
	}
	all[tags.Group] = groups[0]
	for _, etcd := range p.Set.Cluster.Spec.EtcdClusters {
		var own string
		var members []string
		for _, m := range etcd.EtcdMembers {
			if members = append(members, m.Name); m.InstanceGroup == groups[0] {
				own = m.Name
			}
		}
		if slices.Sort(members); own != "" {
			all["k8s.io/etcd/"+etcd.Name] = own + "/" + strings.Join(members, ",")
			if etcd.Name == "main" {
				all["Name"] = own + ".etcd-main." + p.name
			}
		}
	}
	return all
}

// DeleteVolume implements provider.Provider.
func (p *Provider) DeleteVolume(ctx context.Context, name string) error {
	found, err := p.volumes(ctx, where("tag:"+tags.Volume, name))
	for _, v := range found {
		if instance := tags.Holder(v); instance != "" {
			return fmt.Errorf("volume %s is attached to %s", name, instance)
		}
		if err := p.deleteVolume(ctx, v); err != nil {
			return fmt.Errorf("deleting volume %s: %w", name, err)
		}
	}
	return err
}

func (p *Provider) deleteVolume(ctx context.Context, v ec2types.Volume) error {
	_, err := p.ec2.DeleteVolume(ctx, &ec2.DeleteVolumeInput{VolumeId: v.VolumeId})
	return ignore(err, "InvalidVolume.NotFound")
}
