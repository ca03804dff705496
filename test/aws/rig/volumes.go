package rig

import (
	"context"
	"errors"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/google/renameio/v2"

	"github.com/prusik-k8s/prusik/internal/provider/aws/tags"
)

// followVolumes shows each attached etcd volume to its machine, as a file that holds the volume's id.
// The image's blkid, mkfs.ext4 and mount do the rest.
func (r *Rig) followVolumes(ctx context.Context) error {
	out, err := r.ec2.DescribeVolumes(ctx, &ec2.DescribeVolumesInput{Filters: []types.Filter{{Name: aws.String("tag-key"), Values: []string{tags.Volume}}}})
	if err != nil {
		return err
	}
	for _, volume := range out.Volumes {
		id := *volume.VolumeId
		for _, attachment := range volume.Attachments {
			i := r.instance(aws.ToString(attachment.InstanceId))
			// The emulator frees a volume at once, and its last machine may not have ended yet.
			if last := r.holders[id]; i == nil || last != nil && last.running() {
				continue
			}
			r.holders[id] = i
			device := "devices/nvme-Amazon_Elastic_Block_Store_" + strings.Replace(id, "-", "", 1)
			err = errors.Join(err, renameio.WriteFile(i.path(device), []byte(id), 0o600, renameio.WithTempDir(i.dir)))
		}
	}
	return err
}
