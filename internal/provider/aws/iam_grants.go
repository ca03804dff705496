package aws

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/arn"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/prusik-k8s/prusik/internal/manifest"
	"github.com/prusik-k8s/prusik/internal/provider/aws/tags"
	"github.com/prusik-k8s/prusik/internal/revision"
	"github.com/prusik-k8s/prusik/internal/store"
)

// grants knows what the policies of a cluster's roles refer to.
type grants struct {
	set                        *manifest.Set
	partition, region, account string
	bucket, prefix             string
	// clusterTag is the key that Kubernetes's controllers put on what they make.
	clusterTag string
	// profiles are the ARNs of the instances' profiles.
	profiles []string
	zone     string
	// sharedTables are the route tables of shared subnets. The cluster's own are known by their tags.
	sharedTables []string
}

func (p *Provider) grants(ctx context.Context, set *manifest.Set) (g grants, err error) {
	g = grants{set: set, region: p.region, clusterTag: p.clusterTag()}
	if g.bucket, g.prefix, err = p.storeLocation(); err != nil {
		return g, err
	}
	if g.account, g.partition, err = p.account(ctx); err != nil {
		return g, err
	}
	for _, group := range set.Groups {
		profile := group.Spec.IAM.Profile
		if profile == "" {
			profile = fmt.Sprintf("arn:%s:iam::%s:instance-profile/%s", g.partition, g.account, p.roleName(group.Spec.Role))
		}
		if group.Spec.Role != manifest.RoleBastion {
			g.profiles = append(g.profiles, profile)
		}
	}
	slices.Sort(g.profiles)
	g.profiles = slices.Compact(g.profiles)
	if g.zone, err = p.hostedZone(ctx, set); err != nil {
		return g, err
	}
	g.sharedTables, err = p.tablesOfSharedSubnets(ctx, set.Cluster.Spec)
	return g, err
}

// tablesOfSharedSubnets includes the VPC's main table if a shared subnet has none of its own.
func (p *Provider) tablesOfSharedSubnets(ctx context.Context, spec manifest.ClusterSpec) ([]string, error) {
	if spec.NetworkID == "" {
		return nil, nil
	}
	tables, err := p.listRouteTables(ctx, where("vpc-id", spec.NetworkID))
	if err != nil {
		return nil, err
	}
	shared := survey{vpc: &found[ec2types.Vpc]{id: spec.NetworkID}, routeTables: tables}
	var ids []string
	for _, subnet := range spec.Subnets {
		if table, _ := shared.routeTableOf(subnet.ID); table != nil && subnet.ID != "" {
			ids = append(ids, table.id)
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids), nil
}

// policy returns all that prusik and its add-ons need on the instances of a role.
func (g grants) policy(role manifest.Role) policy {
	switch role {
	case manifest.RoleControlPlane:
		return slices.Concat(g.store(true), g.controlPlaneAgent(), g.names(), g.etcdKeys(), g.controllers(), g.podNetwork(), g.registry()).merged()
	case manifest.RoleNode:
		// The agent finds its peers so. The CSI node plugin reads the metadata service, and needs no grant.
		return slices.Concat(g.store(false), policy{allow("ec2:DescribeInstances", "*")}, g.podNetwork(), g.registry())
	}
	return nil // A bastion has a role only so that policies can be added to it.
}

func (g grants) arn(service, resource string) string {
	return fmt.Sprintf("arn:%s:%s:%s:%s:%s", g.partition, service, g.region, g.account, resource)
}

func (g grants) ec2(kinds ...string) []string {
	var arns []string
	for _, kind := range kinds {
		if kind == "snapshot" { // Its ARN has no account.
			arns = append(arns, fmt.Sprintf("arn:%s:ec2:%s::snapshot/*", g.partition, g.region))
		} else {
			arns = append(arns, g.arn("ec2", kind+"/*"))
		}
	}
	return arns
}

// onOwned allows actions on resources that have the cluster's tag.
func (g grants) onOwned(actions string, resources ...string) statement {
	return allow(actions, resources...).when("StringEquals", "aws:ResourceTag/"+g.clusterTag, "owned")
}

// makingOwned allows actions that give what they make the cluster's tag.
func (g grants) makingOwned(actions string, resources ...string) statement {
	return allow(actions, resources...).when("StringEquals", "aws:RequestTag/"+g.clusterTag, "owned")
}

func (g grants) store(controlPlane bool) policy {
	bucket := fmt.Sprintf("arn:%s:s3:::%s", g.partition, g.bucket)
	objects := func(prefixes []string) (arns []string) {
		for _, prefix := range prefixes {
			arns = append(arns, bucket+"/"+g.prefix+prefix+"*")
		}
		return arns
	}
	grant, write := store.GrantOf(controlPlane), "s3:PutObject"
	if controlPlane {
		write += " DeleteObject"
	}
	return policy{
		allow("s3:GetObject", objects(grant.Read)...), allow(write, objects(grant.Write)...),
		// Without ListBucket, S3 answers 403 for a key that is missing. A GET has no s3:prefix by which to narrow it.
		// A writer that cannot see the bucket's default encryption would override it.
		allow("s3:ListBucket GetEncryptionConfiguration", bucket),
		// That default may be a KMS key. The context names the object or, with a bucket key, the bucket.
		allow("kms:Decrypt GenerateDataKey", "*").when("StringLike", "kms:ViaService", "s3.*").
			when("StringLike", "kms:EncryptionContext:aws:s3:arn", bucket, bucket+"/"+g.prefix+"*"),
	}
}

func (g grants) controlPlaneAgent() policy {
	const routes = "ec2:CreateRoute ReplaceRoute DeleteRoute"
	p := policy{
		allow("ec2:DescribeInstances DescribeVolumes DescribeRouteTables", "*"),
		g.onOwned("ec2:AttachVolume", g.ec2("volume")...).when("Null", "aws:ResourceTag/"+tags.Volume, "false"),
		g.onOwned("ec2:AttachVolume ModifyInstanceAttribute", g.ec2("instance")...),
		g.onOwned(routes, g.ec2("route-table")...),
		allow("iam:GetInstanceProfile", g.profiles...),
	}
	var shared []string
	for _, id := range g.sharedTables {
		// The account is left open, because a shared VPC may be another's.
		shared = append(shared, fmt.Sprintf("arn:%s:ec2:%s:*:route-table/%s", g.partition, g.region, id))
	}
	if len(shared) > 0 {
		p = append(p, allow(routes, shared...))
	}
	return p
}

// names lets agents publish the API's addresses, and change nothing else in the zone.
func (g grants) names() policy {
	if g.zone == "" {
		return nil
	}
	spec := g.set.Cluster.Spec
	names := []string{revision.APIName(g.set.Cluster)}
	if spec.API.LoadBalancer == nil {
		names = append(names, spec.MasterPublicName)
	}
	for n, name := range names {
		names[n] = strings.ToLower(strings.TrimSuffix(name, "."))
	}
	zone := fmt.Sprintf("arn:%s:route53:::hostedzone/%s", g.partition, strings.TrimPrefix(g.zone, "/hostedzone/"))
	return policy{allow("route53:ChangeResourceRecordSets", zone).
		when("ForAllValues:StringEquals", "route53:ChangeResourceRecordSetsNormalizedRecordNames", names...).
		when("ForAllValues:StringEquals", "route53:ChangeResourceRecordSetsRecordTypes", "A")}
}

// etcdKeys lets EC2 use the keys of etcd's volumes when an agent attaches one.
func (g grants) etcdKeys() policy {
	var keys []string
	for _, etcd := range g.set.Cluster.Spec.EtcdClusters {
		for _, m := range etcd.EtcdMembers {
			if m.KMSKeyID != "" && !slices.Contains(keys, m.KMSKeyID) {
				keys = append(keys, m.KMSKeyID)
			}
		}
	}
	var p policy
	for _, key := range keys {
		const use = "kms:CreateGrant Decrypt DescribeKey GenerateDataKeyWithoutPlaintext ReEncrypt*"
		s := allow(use, g.arn("kms", "key/"+key))
		if at := strings.Index(key, "alias/"); at >= 0 { // A policy cannot name a key by its alias.
			s = allow(use, "*").when("ForAnyValue:StringEquals", "kms:ResourceAliases", key[at:])
		} else if arn.IsARN(key) {
			s = allow(use, key)
		}
		p = append(p, s.when("StringLike", "kms:ViaService", "ec2."+g.region+".*"))
	}
	return p
}

// cloudController covers nodes and Services of type LoadBalancer. Routes are the agents', and volumes the CSI driver's.
func (g grants) cloudController() policy {
	return policy{
		allow("ec2:DescribeAvailabilityZones DescribeInstanceTopology DescribeRegions DescribeSecurityGroups DescribeSubnets DescribeVpcs", "*"),
		// Elastic Load Balancing makes these calls with its caller's rights.
		allow("ec2:DescribeAccountAttributes DescribeInternetGateways GetSecurityGroupsForVpc", "*"),
		allow("elasticloadbalancing:Describe*", "*"),
		allow("ec2:CreateSecurityGroup", fmt.Sprintf("arn:%s:ec2:%s:*:vpc/*", g.partition, g.region)),
		g.makingOwned("ec2:CreateSecurityGroup", g.ec2("security-group")...),
		g.makingOwned("ec2:CreateTags", g.ec2("security-group")...).when("StringEquals", "ec2:CreateAction", "CreateSecurityGroup"),
		g.onOwned("ec2:AuthorizeSecurityGroupIngress RevokeSecurityGroupIngress DeleteSecurityGroup CreateTags", g.ec2("security-group")...),
		g.makingOwned("elasticloadbalancing:CreateLoadBalancer CreateTargetGroup CreateListener", "*"),
		g.makingOwned("elasticloadbalancing:AddTags", "*").
			when("StringEquals", "elasticloadbalancing:CreateAction", "CreateLoadBalancer", "CreateTargetGroup", "CreateListener"),
		// The API's own load balancer has the cluster's tag too, and is told apart by the UID.
		g.onOwned(`elasticloadbalancing:AddTags ApplySecurityGroupsToLoadBalancer AttachLoadBalancerToSubnets ConfigureHealthCheck
			CreateListener CreateLoadBalancerListeners CreateLoadBalancerPolicy DeleteListener DeleteLoadBalancer DeleteLoadBalancerListeners
			DeleteTargetGroup DeregisterInstancesFromLoadBalancer DeregisterTargets DetachLoadBalancerFromSubnets ModifyListener
			ModifyLoadBalancerAttributes ModifyTargetGroup ModifyTargetGroupAttributes RegisterInstancesWithLoadBalancer RegisterTargets
			SetLoadBalancerPoliciesForBackendServer SetLoadBalancerPoliciesOfListener`, "*").when("Null", "aws:ResourceTag/"+tags.UID, "true"),
		allow("iam:CreateServiceLinkedRole", "*").when("StringEquals", "iam:AWSServiceName", "elasticloadbalancing.amazonaws.com"),
	}
}

// volumeController is for the EBS CSI driver. It cannot detach or delete etcd's volumes, which have the UID.
func (g grants) volumeController() policy {
	both := g.ec2("volume", "snapshot")
	return policy{
		allow("ec2:DescribeInstanceTypes DescribeSnapshots DescribeTags DescribeVolumesModifications DescribeVolumeStatus", "*"),
		g.makingOwned("ec2:CreateVolume CreateSnapshot", both...),
		g.makingOwned("ec2:CreateTags", both...).when("StringEquals", "ec2:CreateAction", "CreateVolume", "CreateSnapshot"),
		g.onOwned("ec2:AttachVolume DetachVolume ModifyVolume DeleteVolume CreateVolume CreateSnapshot DeleteSnapshot", both...).
			when("Null", "aws:ResourceTag/"+tags.UID, "true"),
		g.onOwned("ec2:DetachVolume", g.ec2("instance")...),
	}
}

func (g grants) registry() policy {
	if !g.set.Cluster.Spec.IAM.AllowContainerRegistry {
		return nil
	}
	return policy{allow(`ecr:GetAuthorizationToken BatchCheckLayerAvailability GetDownloadUrlForLayer GetRepositoryPolicy
		DescribeRepositories ListImages BatchGetImage`, "*")}
}

// trust lets EC2 hand the role to instances.
func (g grants) trust() policy {
	service := "ec2.amazonaws.com"
	if g.partition == "aws-cn" {
		service += ".cn"
	}
	return policy{{"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": map[string]string{"Service": service}}}
}
