package guest

import (
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

// podsThatFit returns how many pods a machine type has addresses of the VPC for.
func (c *Cloud) podsThatFit(ctx context.Context, machineType string) (int, error) {
	out, err := c.ec2.DescribeInstanceTypes(ctx, &ec2.DescribeInstanceTypesInput{InstanceTypes: []types.InstanceType{types.InstanceType(machineType)}})
	if err != nil {
		return 0, fmt.Errorf("looking up machine type %s: %w", machineType, err)
	}
	if len(out.InstanceTypes) == 0 || out.InstanceTypes[0].NetworkInfo == nil {
		return 0, fmt.Errorf("EC2 does not describe the network of machine type %s", machineType)
	}
	return podLimit(*out.InstanceTypes[0].NetworkInfo), nil
}

// podLimit leaves each interface its own address, and counts two pods that use the host's network and need none.
func podLimit(network types.NetworkInfo) int {
	const kubeletDefault = 110
	return min(kubeletDefault, int(aws.ToInt32(network.MaximumNetworkInterfaces)*(aws.ToInt32(network.Ipv4AddressesPerInterface)-1))+2)
}
