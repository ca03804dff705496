package aws_test

import (
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/prusik-k8s/prusik/internal/provider/aws/tags"
)

var groupEffects = map[string]effect{
	"role":         groupRole,
	"image":        image,
	"machineType":  func(c *applied, f field) { c.is(c.launches[f.object].InstanceType, f.value) },
	"maxPrice":     spot,
	"minSize":      minSize,
	"maxSize":      func(c *applied, f field) { c.is(aws.ToInt32(c.group(f.object).MaxSize), f.value) },
	"nodeLabels.*": nodeLabel,
	"subnets": func(c *applied, f field) {
		c.has(strings.Split(str(c.group(f.object).VPCZoneIdentifier), ","), str(c.subnet(f.value).SubnetId))
	},
	"rootVolumeSize": func(c *applied, f field) {
		c.is(aws.ToInt32(c.launches[f.object].BlockDeviceMappings[0].Ebs.VolumeSize), f.value)
	},
	"mixedInstancesPolicy.instances": mixedType,
	"mixedInstancesPolicy.onDemandAboveBase": func(c *applied, f field) {
		c.is(*c.group(f.object).MixedInstancesPolicy.InstancesDistribution.OnDemandPercentageAboveBaseCapacity, f.value)
	},
	"additionalUserData.*": func(c *applied, f field) { c.contains(c.userData(f.object), f.value) },
	"fileAssets.name": func(c *applied, f field) {
		c.is(c.node[f.object].Custom.Files[0].Path, "/srv/kubernetes/assets/"+f.value)
	},
	"fileAssets.content": func(c *applied, f field) { c.is(string(c.node[f.object].Custom.Files[0].Content), f.value) },
	"hooks.manifest":     func(c *applied, f field) { c.is(c.node[f.object].Custom.Hooks[0].Manifest, f.value) },
}

func groupRole(c *applied, f field) {
	role := strings.ToLower(f.value)
	launch, node := c.launches[f.object], c.node[f.object]
	c.contains(str(launch.IamInstanceProfile.Name)+str(launch.IamInstanceProfile.Arn), role+"s."+c.Cluster)
	firewall := map[string]string{"master": "masters", "node": "nodes", "bastion": "bastion"}[role]
	c.has(launch.NetworkInterfaces[0].Groups, str(c.securityGroup(firewall).GroupId))
	c.is(node.ControlPlane != nil, role == "master")
	c.is(node.Bastion, role == "bastion")
	for _, instance := range c.instancesOf(f.object) {
		c.is(tags.Value(instance.Tags, "k8s.io/role/"+role), "1")
	}
}

func image(c *applied, f field) {
	owner, name, _ := strings.Cut(strings.Replace(f.value, "kope.io", "383156758163", 1), "/")
	launched := &ec2.DescribeImagesInput{ImageIds: []string{str(c.launches[f.object].ImageId)}}
	found := must(c.ec2.DescribeImages(c.Context(), launched)).Images[0]
	c.is(*found.OwnerId, owner)
	c.is(*found.Name, name)
}

func spot(c *applied, f field) {
	market := c.launches[f.object].InstanceMarketOptions
	c.is(market.MarketType, ec2types.MarketTypeSpot)
	c.is(must(strconv.ParseFloat(*market.SpotOptions.MaxPrice, 64)), must(strconv.ParseFloat(f.value, 64)))
}

func minSize(c *applied, f field) {
	c.is(aws.ToInt32(c.group(f.object).MinSize), f.value)
	c.is(len(c.instancesOf(f.object)), f.value)
}

// nodeLabel looks for the label on the Node, and where the cluster autoscaler does.
// A bastion is no Node; the one label that kops gives it is a tag too.
func nodeLabel(c *applied, f field) {
	var hints []string
	for _, tag := range c.group(f.object).Tags {
		hints = append(hints, *tag.Key+"="+str(tag.Value))
	}
	if c.node[f.object].Bastion {
		c.has(hints, f.key+"="+f.value)
		return
	}
	c.has(hints, "k8s.io/cluster-autoscaler/node-template/label/"+f.key+"="+f.value)
	c.is(c.node[f.object].Labels[f.key], f.value)
}

func mixedType(c *applied, f field) {
	var types []string
	for _, override := range c.group(f.object).MixedInstancesPolicy.LaunchTemplate.Overrides {
		types = append(types, *override.InstanceType)
	}
	c.has(types, f.value)
}
