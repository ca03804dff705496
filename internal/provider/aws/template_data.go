package aws

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"os"

	"github.com/aws/aws-sdk-go-v2/aws/arn"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/prusik-k8s/prusik/internal/ahead"
	"github.com/prusik-k8s/prusik/internal/blob/s3"
	"github.com/prusik-k8s/prusik/internal/provider/aws/boot"
	"github.com/prusik-k8s/prusik/internal/revision"
	"github.com/prusik-k8s/prusik/internal/store"
)

// templateData says in EC2's terms how to launch a node.
func (p *Provider) templateData(ctx context.Context, node revision.Node) (*ec2types.RequestLaunchTemplateData, error) {
	region := ahead.Start(func() (string, error) { return p.regionOfStore(ctx) })
	place, err := p.placement(ctx)
	storeRegion, regionErr := region()
	if err := cmp.Or(err, regionErr); err != nil {
		return nil, err
	}
	userData, err := p.userData(node, place, storeRegion)
	if err != nil {
		return nil, err
	}
	groups, err := securityGroupsOf(node, place)
	if err != nil {
		return nil, err
	}
	e := node.Machine.EC2
	data := &ec2types.RequestLaunchTemplateData{
		ImageId: &e.ImageID, InstanceType: ec2types.InstanceType(typesOf(node.Machine)[0]), KeyName: optional(e.KeyPair),
		UserData:           optional(base64.StdEncoding.EncodeToString(userData)),
		IamInstanceProfile: &ec2types.LaunchTemplateIamInstanceProfileSpecificationRequest{Name: &e.Profile},
		NetworkInterfaces: []ec2types.LaunchTemplateInstanceNetworkInterfaceSpecificationRequest{
			{DeviceIndex: new(int32(0)), Groups: groups, AssociatePublicIpAddress: &e.PublicIP, DeleteOnTermination: new(true)},
		},
		MetadataOptions: &ec2types.LaunchTemplateInstanceMetadataOptionsRequest{
			HttpEndpoint: ec2types.LaunchTemplateInstanceMetadataEndpointStateEnabled,
			HttpTokens:   ec2types.LaunchTemplateHttpTokensState(e.HTTPTokens), HttpPutResponseHopLimit: optional(int32(e.HopLimit)),
			// An account's default may turn this on, and then EC2 refuses tags that have a slash.
			InstanceMetadataTags: ec2types.LaunchTemplateInstanceMetadataTagsStateDisabled,
		},
		BlockDeviceMappings: disksOf(e), EbsOptimized: optional(e.EBSOptimized),
		Monitoring: &ec2types.LaunchTemplatesMonitoringRequest{Enabled: &e.Monitoring},
		TagSpecifications: []ec2types.LaunchTemplateTagSpecificationRequest{
			{ResourceType: ec2types.ResourceTypeInstance, Tags: ec2Tags(p.instanceTags(node))},
			{ResourceType: ec2types.ResourceTypeVolume, Tags: ec2Tags(p.groupTags(node))},
		},
	}
	if arn.IsARN(e.Profile) {
		data.IamInstanceProfile = &ec2types.LaunchTemplateIamInstanceProfileSpecificationRequest{Arn: &e.Profile}
	}
	if e.MaxPrice != "" && e.Mix == nil { // Auto Scaling refuses a mix whose template asks for Spot.
		data.InstanceMarketOptions = &ec2types.LaunchTemplateInstanceMarketOptionsRequest{
			MarketType: ec2types.MarketTypeSpot, SpotOptions: &ec2types.LaunchTemplateSpotMarketOptionsRequest{MaxPrice: &e.MaxPrice},
		}
	}
	if e.CPUCredits != "" {
		data.CreditSpecification = &ec2types.CreditSpecificationRequest{CpuCredits: &e.CPUCredits}
	}
	if e.Tenancy != "" {
		data.Placement = &ec2types.LaunchTemplatePlacementRequest{Tenancy: ec2types.Tenancy(e.Tenancy)}
	}
	return data, nil
}

func securityGroupsOf(node revision.Node, place placement) ([]string, error) {
	own := place.securityGroups[roleOf(node)]
	if own == "" {
		return nil, fmt.Errorf("the security group of instance group %s does not exist: update the cluster first", node.Group)
	}
	return append([]string{own}, node.Machine.EC2.SecurityGroups...), nil
}

func disksOf(e *revision.EC2) []ec2types.LaunchTemplateBlockDeviceMappingRequest {
	var disks []ec2types.LaunchTemplateBlockDeviceMappingRequest
	for _, v := range append([]revision.EBS{e.Root}, e.Volumes...) {
		disks = append(disks, ec2types.LaunchTemplateBlockDeviceMappingRequest{DeviceName: &v.Device, Ebs: &ec2types.LaunchTemplateEbsBlockDeviceRequest{
			VolumeSize: optional(int32(v.Size)), VolumeType: ec2types.VolumeType(v.Type), Iops: optional(int32(v.IOPS)), Throughput: optional(int32(v.Throughput)),
			// EC2 refuses an explicit false for a disk that is made from an encrypted snapshot.
			Encrypted: optional(v.Encrypted), KmsKeyId: optional(v.Key), DeleteOnTermination: new(!v.Kept),
		}})
	}
	return disks
}

func (p *Provider) regionOfStore(ctx context.Context) (string, error) {
	bucket, _, err := p.storeLocation()
	if err != nil {
		return "", err
	}
	return p.storeRegion.get(func() (string, error) { return s3.Region(ctx, bucket) })
}

func (p *Provider) userData(node revision.Node, place placement, storeRegion string) ([]byte, error) {
	config := boot.Config{
		Cluster: p.name, UID: p.UID, Region: p.region, Store: p.Store, StoreRegion: storeRegion, PodsInVPC: node.Cluster.Network == "amazonvpc",
	}
	if node.Cluster.Discovery == revision.ByBalancer {
		config.Balancer = place.balancer
	}
	if node.ControlPlane != nil {
		config.Zone, config.PublicName = place.zone, place.publicName
	}
	return boot.UserData(config, node)
}

func (p *Provider) storeLocation() (bucket, prefix string, err error) {
	bucket, prefix, ok := store.S3Location(p.Store, p.name)
	if !ok {
		return "", "", fmt.Errorf("instances on AWS cannot read state store %s: use s3://BUCKET", p.Store)
	}
	if os.Getenv("S3_ENDPOINT") != "" {
		return "", "", errors.New("instances on AWS cannot read a state store at S3_ENDPOINT: unset it, and use a bucket on Amazon's S3")
	}
	return bucket, prefix, nil
}
