package aws

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/prusik-k8s/prusik/internal/finding"
	"github.com/prusik-k8s/prusik/internal/manifest"
	"github.com/prusik-k8s/prusik/internal/revision"
)

// architectures spells EC2's as GOARCH does.
var architectures = map[ec2types.ArchitectureType]string{ec2types.ArchitectureTypeX8664: "amd64", ec2types.ArchitectureTypeArm64: "arm64"}

// Machine implements provider.Provider.
func (p *Provider) Machine(ctx context.Context, set *manifest.Set, group *manifest.InstanceGroup) (revision.Machine, error) {
	machine := revision.Machine{Image: group.Spec.Image, Type: group.Spec.MachineType}
	var err error
	if machine.EC2, err = p.settings(set, group.Spec); err == nil {
		err = p.resolve(ctx, &machine)
	}
	if err != nil {
		return revision.Machine{}, err
	}
	return machine, nil
}

// settings returns all that the manifest alone decides.
func (p *Provider) settings(set *manifest.Set, g manifest.GroupSpec) (*revision.EC2, error) {
	key, err := p.keyPair(set)
	e := &revision.EC2{
		Root: revision.EBS{
			Size: g.RootVolumeSize, Type: g.RootVolumeType, IOPS: g.RootVolumeIOPS, Throughput: g.RootVolumeThroughput,
			Encrypted: g.RootVolumeEncryption, Key: g.RootVolumeEncryptionKey,
		},
		MaxPrice: g.MaxPrice, Mix: mixOf(g),
		Profile: cmp.Or(g.IAM.Profile, p.roleName(g.Role)), KeyPair: key.name,
		HTTPTokens: g.InstanceMetadata.HTTPTokens, HopLimit: g.InstanceMetadata.HTTPPutResponseHopLimit,
		PublicIP: g.AssociatePublicIP && !slices.ContainsFunc(set.Cluster.Spec.Subnets, func(s manifest.Subnet) bool {
			return s.Type == manifest.SubnetPrivate && slices.Contains(g.Subnets, s.Name)
		}),
		SecurityGroups: slices.Sorted(slices.Values(g.AdditionalSecurityGroups)),
		EBSOptimized:   g.RootVolumeOptimization, Monitoring: g.DetailedInstanceMonitoring, CPUCredits: g.CPUCredits, Tenancy: g.Tenancy,
		Tags: map[string]string{},
	}
	maps.Copy(e.Tags, set.Cluster.Spec.CloudLabels)
	maps.Copy(e.Tags, g.CloudLabels)
	for _, v := range g.Volumes {
		e.Volumes = append(e.Volumes, revision.EBS{
			Device: v.Device, Size: v.Size, Type: v.Type, IOPS: v.IOPS, Throughput: v.Throughput,
			Encrypted: v.Encrypted, Key: v.Key, Kept: !v.DeleteOnTermination,
		})
	}
	return e, err
}

// mixOf spells out AWS's defaults for the shares, since an update of a group keeps what it leaves unsaid.
func mixOf(g manifest.GroupSpec) *revision.Mix {
	policy := g.MixedInstancesPolicy
	if policy == nil {
		return nil
	}
	mix := &revision.Mix{
		Types: policy.Instances, OnDemandBase: aws.ToInt(policy.OnDemandBase), OnDemandAboveBase: *cmp.Or(policy.OnDemandAboveBase, new(100)),
		OnDemandStrategy: policy.OnDemandAllocationStrategy, SpotStrategy: policy.SpotAllocationStrategy, SpotPools: aws.ToInt(policy.SpotInstancePools),
	}
	if len(mix.Types) == 0 {
		mix.Types = strings.Split(strings.ReplaceAll(g.MachineType, " ", ""), ",")
	}
	return mix
}

// typesOf returns every machine type that may be launched. The first is that of the launch template.
func typesOf(m revision.Machine) []string {
	if m.EC2.Mix != nil {
		return m.EC2.Mix.Types
	}
	return []string{m.FirstType()}
}

// resolve fills in the architecture and the image.
func (p *Provider) resolve(ctx context.Context, m *revision.Machine) error {
	first, err := p.machineType(ctx, typesOf(*m)[0])
	if err != nil {
		return err
	}
	m.Arch = archOf(first)
	name := m.Image
	if name == "" {
		if name, err = p.defaultImage(ctx, m.Arch); err != nil {
			return err
		}
	}
	image, err := p.image(ctx, name)
	if err != nil {
		return err
	}
	m.EC2.ImageID, m.EC2.Root.Device = *image.ImageId, *image.RootDeviceName
	return p.match(ctx, *m, image)
}

// match returns why an image cannot boot on one of a machine's types or disks.
func (p *Provider) match(ctx context.Context, m revision.Machine, image ec2types.Image) error {
	name := cmp.Or(m.Image, m.EC2.ImageID)
	types, err := inParallel(ctx, typesOf(m), p.machineType)
	if err != nil {
		return err
	}
	for _, t := range types {
		if arch := architectures[ec2types.ArchitectureType(image.Architecture)]; arch != archOf(t) {
			return finding.ImageMismatch.Errorf("image %s is built for %s, and machine type %s is %s", name, cmp.Or(arch, string(image.Architecture)), t.InstanceType, archOf(t))
		}
		if t.NetworkInfo != nil && t.NetworkInfo.EnaSupport == ec2types.EnaSupportRequired && !aws.ToBool(image.EnaSupport) {
			return finding.ImageMismatch.Errorf("machine type %s needs the Elastic Network Adapter (ENA), which image %s does not support", t.InstanceType, name)
		}
	}
	if need := rootSize(image); m.EC2.Root.Size < need {
		return finding.ImageMismatch.Errorf("image %s needs a root volume of %d GiB, and rootVolumeSize is %d", name, need, m.EC2.Root.Size)
	}
	return nil
}

func (p *Provider) machineType(ctx context.Context, name string) (ec2types.InstanceTypeInfo, error) {
	info, err := p.machineTypes.at(name).get(func() (ec2types.InstanceTypeInfo, error) {
		pages := ec2.NewDescribeInstanceTypesPaginator(p.ec2, &ec2.DescribeInstanceTypesInput{InstanceTypes: []ec2types.InstanceType{ec2types.InstanceType(name)}})
		found, err := allPages(ctx, pages, func(page *ec2.DescribeInstanceTypesOutput) []ec2types.InstanceTypeInfo { return page.InstanceTypes })
		switch {
		case ignore(err, "InvalidInstanceType") != nil:
			return ec2types.InstanceTypeInfo{}, err
		case len(found) == 0:
			return ec2types.InstanceTypeInfo{}, errors.New("there is no such type")
		case archOf(found[0]) == "":
			return ec2types.InstanceTypeInfo{}, errors.New("it is neither amd64 nor arm64")
		}
		return found[0], nil
	})
	if err != nil {
		return info, fmt.Errorf("looking up machine type %s in %s: %w", name, p.region, err)
	}
	return info, nil
}

func archOf(t ec2types.InstanceTypeInfo) string {
	if t.ProcessorInfo != nil {
		for _, supported := range t.ProcessorInfo.SupportedArchitectures {
			if arch := architectures[supported]; arch != "" {
				return arch
			}
		}
	}
	return ""
}

func builtForEC2(node revision.Node) error {
	if node.Machine.EC2 == nil {
		return fmt.Errorf("revision %s of instance group %s was not built for AWS", node.ID(), node.Group)
	}
	return nil
}
