package aws

import (
	"fmt"
	"slices"

	"github.com/prusik-k8s/prusik/internal/manifest"
)

// podNetwork is what the pod network's DaemonSet needs on every node.
func (g grants) podNetwork() policy {
	switch network := g.set.Cluster.Spec.PodNetwork; {
	case network.Calico != nil && network.Calico.AWSSrcDstCheck != manifest.CalicoDoNothing:
		// An instance's first interface has no tags by which to narrow this.
		return policy{allow("ec2:ModifyNetworkInterfaceAttribute", "*")}
	case network.AmazonVPC != nil:
		return policy{
			allow(`ec2:AssignPrivateIpAddresses UnassignPrivateIpAddresses AttachNetworkInterface DetachNetworkInterface
				CreateNetworkInterface DeleteNetworkInterface ModifyNetworkInterfaceAttribute
				DescribeInstanceTypes DescribeNetworkInterfaces DescribeSecurityGroups DescribeSubnets DescribeTags`, "*"),
			allow("ec2:CreateTags", g.ec2("network-interface")...),
			// Its images are in a registry of Amazon's that takes a login.
			allow("ecr:GetAuthorizationToken", "*"),
			allow("ecr:BatchCheckLayerAvailability BatchGetImage GetDownloadUrlForLayer", fmt.Sprintf("arn:%s:ecr:*:602401143452:repository/*", g.partition)),
		}
	}
	return nil
}

// autoscaler may size the cluster's workers, and never its control plane.
func (g grants) autoscaler() policy {
	if !g.set.Cluster.Spec.ClusterAutoscaler.Enabled {
		return nil
	}
	return policy{
		allow("autoscaling:DescribeAutoScalingGroups DescribeAutoScalingInstances DescribeLaunchConfigurations DescribeScalingActivities DescribeTags", "*"),
		allow("ec2:DescribeImages DescribeLaunchTemplateVersions GetInstanceTypesFromInstanceRequirements", "*"),
		g.onOwned("autoscaling:SetDesiredCapacity TerminateInstanceInAutoScalingGroup", "*").
			when("StringEquals", "aws:ResourceTag/k8s.io/role/node", "1"),
	}
}

// balancerController adds to the cloud controller's grants, which cover much of its work since it uses the same tag.
func (g grants) balancerController() policy {
	c := g.set.Cluster.Spec.AWSLoadBalancerController
	if !c.Enabled {
		return nil
	}
	const itsOwn = "aws:ResourceTag/elbv2.k8s.aws/cluster"
	name := g.set.Cluster.Metadata.Name
	p := policy{
		allow("ec2:DescribeAddresses DescribeCoipPools DescribeIpamPools DescribeNetworkInterfaces DescribeVpcPeeringConnections GetCoipPoolUsage", "*"),
		allow("acm:DescribeCertificate ListCertificates", "*"),
		allow("cognito-idp:DescribeUserPoolClient", "*"),
		allow("ec2:DeleteTags", g.ec2("security-group")...).when("StringEquals", itsOwn, name),
		allow(`elasticloadbalancing:AddListenerCertificates CreateRule DeleteRule ModifyCapacityReservation ModifyIpPools ModifyListenerAttributes
			ModifyRule RemoveListenerCertificates RemoveTags SetIpAddressType SetRulePriorities SetSecurityGroups SetSubnets SetWebAcl`, "*").
			when("StringEquals", itsOwn, name),
		g.makingOwned("elasticloadbalancing:AddTags", "*").when("StringEquals", "elasticloadbalancing:CreateAction", "CreateRule"),
	}
	const firewall = ":AssociateWebACL DisassociateWebACL GetWebACL GetWebACLForResource"
	if c.EnableWAF {
		p = append(p, allow("waf-regional"+firewall, "*"))
	}
	if c.EnableWAFv2 {
		p = append(p, allow("wafv2"+firewall, "*"))
	}
	if c.EnableShield {
		p = append(p, allow("shield:CreateProtection DeleteProtection DescribeProtection GetSubscriptionState", "*"))
	}
	return p
}

// controllers is what the add-ons that run on the control plane need.
func (g grants) controllers() policy {
	return slices.Concat(g.cloudController(), g.volumeController(), g.autoscaler(), g.balancerController())
}
