// Package tags is what the operator and the agents both read off AWS resources.
package tags

import (
	"net/netip"

	"github.com/aws/aws-sdk-go-v2/aws"
	ec2 "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/prusik-k8s/prusik/internal/fleet"
)

// The tags that kops has too.
const (
	Cluster      = "KubernetesCluster"
	Group        = "kops.k8s.io/instancegroup"
	ControlPlane = "k8s.io/role/control-plane"
	Bastion      = "k8s.io/role/bastion"
)

// prusik's own.
const (
	// UID is on everything that prusik made for one cluster. What lacks it is never changed or deleted.
	UID = "prusik.io/uid"
	// Revision is an instance's node revision.
	Revision = "prusik.io/revision"
	// Token is that of the launch which made an instance, and Assigned the volume that it was launched for.
	Token    = "prusik.io/token"
	Assigned = "prusik.io/assigned-volume"
	// Outside is on an instance while it is staged or held.
	Outside = "prusik.io/outside-group"
	// Volume is an etcd volume's name.
	Volume = "prusik.io/volume"
)

// Value returns a tag's value, or "".
func Value(tags []ec2.Tag, key string) string {
	for _, tag := range tags {
		if aws.ToString(tag.Key) == key {
			return aws.ToString(tag.Value)
		}
	}
	return ""
}

// Instance returns what an instance's description alone tells. Subnet, Volume and the
// results of status checks take other calls.
func Instance(i ec2.Instance) fleet.Instance {
	described := fleet.Instance{
		ID: aws.ToString(i.InstanceId), Group: Value(i.Tags, Group), Revision: Value(i.Tags, Revision), Token: Value(i.Tags, Token),
		ControlPlane: Value(i.Tags, ControlPlane) != "", Bastion: Value(i.Tags, Bastion) != "",
		State: fleet.Running, InGroup: Value(i.Tags, Outside) == "", Launched: aws.ToTime(i.LaunchTime),
	}
	described.Address, _ = netip.ParseAddr(aws.ToString(i.PrivateIpAddress))
	described.PublicAddress, _ = netip.ParseAddr(aws.ToString(i.PublicIpAddress))
	if i.Placement != nil {
		described.Zone = aws.ToString(i.Placement.AvailabilityZone)
	}
	if i.State != nil {
		switch i.State.Name {
		case ec2.InstanceStateNameTerminated:
			described.State, described.InGroup = fleet.Gone, false
		case ec2.InstanceStateNameStopping, ec2.InstanceStateNameStopped:
			described.State = fleet.Impaired
		}
	}
	return described
}

// Holder returns the instance that has a volume attached, or "".
func Holder(v ec2.Volume) string {
	for _, a := range v.Attachments {
		if a.State != ec2.VolumeAttachmentStateDetached {
			return aws.ToString(a.InstanceId)
		}
	}
	return ""
}
