package guest

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/prusik-k8s/prusik/internal/fleet"
	"github.com/prusik-k8s/prusik/internal/node/disk"
	"github.com/prusik-k8s/prusik/internal/node/instance"
	"github.com/prusik-k8s/prusik/internal/provider/aws/tags"
)

const (
	device   = "/dev/xvdu"
	mountDir = "/mnt/etcd"
)

// volumes returns the cluster's etcd volumes, by name.
func (c *Cloud) volumes(ctx context.Context) (map[string]types.Volume, error) {
	input := &ec2.DescribeVolumesInput{Filters: []types.Filter{filter("tag:"+tags.UID, c.config.UID), filter("tag-key", tags.Volume)}}
	volumes := map[string]types.Volume{}
	for pages := ec2.NewDescribeVolumesPaginator(c.ec2, input); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		for _, volume := range page.Volumes {
			volumes[tags.Value(volume.Tags, tags.Volume)] = volume
		}
	}
	return volumes, nil
}

func (c *Cloud) addVolumes(ctx context.Context, instances []fleet.Instance) error {
	volumes, err := c.volumes(ctx)
	attached := map[string]string{}
	for name, volume := range volumes {
		attached[tags.Holder(volume)] = name
	}
	for n, i := range instances {
		instances[n].Volume = attached[i.ID]
	}
	return err
}

// Attach implements instance.Cloud. EBS lets only one instance have a volume, which is all the locking needed.
func (c *Cloud) Attach(ctx context.Context, name string) (string, error) {
	volumes, err := c.volumes(ctx)
	if err != nil {
		return "", err
	}
	volume, exists := volumes[name]
	switch other := tags.Holder(volume); {
	case !exists:
		return "", fmt.Errorf("volume %s does not exist", name)
	case other == "":
		// With a device name that is fixed, a second volume is refused.
		if _, err := c.ec2.AttachVolume(ctx, &ec2.AttachVolumeInput{VolumeId: volume.VolumeId, InstanceId: &c.id, Device: aws.String(device)}); err != nil {
			return "", fmt.Errorf("attaching volume %s: %w", name, err)
		}
	case other != c.id:
		return "", fmt.Errorf("volume %s is attached to %s", name, other)
	}
	nvme := "/dev/disk/by-id/nvme-Amazon_Elastic_Block_Store_" + strings.ReplaceAll(aws.ToString(volume.VolumeId), "-", "")
	d := disk.Disk{Devices: []string{nvme, device}}
	for range 240 { // attaching takes seconds
		if err = d.Mount(ctx, mountDir); err == nil || !instance.Sleep(ctx, 250*time.Millisecond) {
			break
		}
	}
	return mountDir, err
}
