package aws

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	astypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"github.com/prusik-k8s/prusik/internal/blob"
	"github.com/prusik-k8s/prusik/internal/fleet"
	"github.com/prusik-k8s/prusik/internal/manifest"
	"github.com/prusik-k8s/prusik/internal/provider/aws/awstest"
	"github.com/prusik-k8s/prusik/internal/provider/aws/tags"
	"github.com/prusik-k8s/prusik/internal/revision"
)

func TestCompute(t *testing.T) {
	inRacks(t, map[string]func(*rack){
		"images":                   imagesResolve,
		"what cannot launch":       machinesAreRefused,
		"instances":                instancesFollowTheManifest,
		"mixed groups":             mixedGroups,
		"drift of a group":         groupsAreMended,
		"etcd's volume":            etcdVolume,
		"a dropped volume":         droppedVolume,
		"listings that lag":        laggingListings,
		"a lost discovery bucket":  lostDiscoveryBucket,
		"scale-in":                 scaleInReclaims,
		"a console that is not up": consoleFallsBack,
		"roles":                    rolesOnlyGrow,
		"another cluster's":        namesakeCompute,
	})
}

func (r *rack) register(targetGroup, id string) {
	sure(elb.NewFromConfig(r.cloud.Config(r.region)).RegisterTargets(r.Context(),
		&elb.RegisterTargetsInput{TargetGroupArn: &targetGroup, Targets: []elbtypes.TargetDescription{{Id: &id}}}))
}

func imagesResolve(r *rack) {
	sure(ssm.NewFromConfig(r.cloud.Config(r.region)).PutParameter(r.Context(), &ssm.PutParameterInput{Name: new("/golden"), Value: new("ami-00000000000012404"), Type: "String"}))
	for web, want := range map[string]string{
		"":                             "ami-00000000000002404 amd64 /dev/sda1",
		"machineType: t4g.medium":      "ami-0000000000000a404 arm64 /dev/sda1",
		"image: ami-00000000000002004": "ami-00000000000002004 amd64 /dev/sda1",
		`image: "ssm:/golden"`:         "ami-00000000000012404 amd64 /dev/sda1",
		`image: "ubuntu/ubuntu/images/*-amd64-*"`:                                              "ami-00000000000002404 amd64 /dev/sda1",
		"image: kope.io/k8s-1.8-debian-jessie-amd64-hvm-ebs-2018-02-08, machineType: m4.large": "ami-00000000000000108 amd64 /dev/xvda",
	} {
		r.write("", web)
		m := r.nodeOf("web", "a").Machine
		r.equal(web, m.EC2.ImageID+" "+m.Arch+" "+m.EC2.Root.Device, want)
	}

	r.write("", "")
	r.cloud.Calls()
	sure(inParallel(r.Context(), slices.Repeat(r.Set.Groups, 4), func(ctx context.Context, g *manifest.InstanceGroup) (revision.Machine, error) {
		return r.Machine(ctx, r.Set, g)
	}))
	r.equal("calls for the account, one type and one image", len(r.cloud.Calls()), 3)
}

func machinesAreRefused(r *rack) {
	for web, reason := range map[string]string{
		"image: ami-00000000000002404, machineType: t4g.medium":    "built for amd64, and machine type t4g.medium is arm64",
		"mixedInstancesPolicy: {instances: [m5.large, m6g.large]}": "m6g.large is arm64",
		"image: ami-00000000000000108, machineType: m5.large":      "(ENA)",
		"image: ami-0123456789abcdef0":                             "no such image",
		"image: ubuntu/nothing":                                    "no such image",
		`image: "ssm:/absent"`:                                     "ParameterNotFound",
		"machineType: z9.tiny":                                     "z9.tiny",
	} {
		r.write("", web)
		_, err := r.Machine(r.Context(), r.Set, r.Set.Group("web"))
		r.fails(err, reason)
	}
	r.write("", "")
	node := r.nodeOf("web", "a")
	r.must(r.Check(r.Context(), node))
	node.Labels[strings.Repeat("x", 100)] = ""
	r.fails(r.Check(r.Context(), node), "too long")
	node.Machine.EC2.ImageID = "ami-0123456789abcdef0"
	r.fails(r.Check(r.Context(), node), "no such image")

	r.write("sshKeyName: absent", "")
	_, err := r.Plan(r.Context(), r.Set, false)
	r.fails(err, "has no key pair absent")
}

func instancesFollowTheManifest(r *rack) {
	plain := r.nodeOf("web", "a")
	r.write("cloudLabels: {team: red, site: x}", `machineType: m5.large, maxPrice: "0.10", cloudLabels: {team: blue}, taints: ["tier=web:NoSchedule"],
  rootVolumeSize: 40, volumes: [{device: /dev/xvdd, size: 7}], associatePublicIp: false`)
	diff := strings.Join(revision.Diff(plain, r.nodeOf("web", "a")), "\n")
	for _, line := range []string{"maxPrice (none) -> 0.10", "root volume 128 GiB", "volume /dev/xvdd (none) -> 7 GiB", `cloudLabel team (none) -> "blue"`, "associatePublicIp true -> false"} {
		r.says(diff, line)
	}
	r.update(true)
	id := r.revise("web", "a")
	r.fill("web", id)
	r.stage("web", id)
	for _, listed := range r.fleet().Instances {
		i := r.described(listed.ID)
		have := tagMap(i.Tags)
		r.equal("settings", []any{i.InstanceType, i.InstanceLifecycle, i.MetadataOptions.HttpTokens, i.PublicIpAddress, *i.KeyName, *i.SecurityGroups[0].GroupName},
			[]any{"m5.large", "spot", "required", nil, sure(r.keyPair(r.Set)).name, "nodes." + r.name})
		r.equal("profile", *i.IamInstanceProfile.Arn, "arn:aws:iam::"+awstest.ID+":instance-profile/nodes."+r.name)
		r.equal("tags", []string{have["Name"], have["team"], have["site"], have["k8s.io/role/node"], have[taintTag+"tier"], have[tags.Revision]},
			[]string{"web." + r.name, "blue", "x", "1", "web:NoSchedule", id})
		var sizes []int32
		for _, v := range sure(r.volumes(r.Context(), where("attachment.instance-id", listed.ID))) {
			sizes = append(sizes, *v.Size)
			r.equal("encrypted", *v.Encrypted, true)
		}
		r.equal("disks", sizes, []int32{40, 7})
		attribute := sure(r.outsideEC2.DescribeInstanceAttribute(r.Context(), &ec2.DescribeInstanceAttributeInput{InstanceId: &listed.ID, Attribute: "userData"}))
		script := sure(io.ReadAll(sure(gzip.NewReader(bytes.NewReader(sure(base64.StdEncoding.DecodeString(*attribute.UserData.Value)))))))
		r.says(string(script), `"uid":"`+r.UID+`"`)
	}
	r.restart()
	r.fill("web", id)
	template, number := r.scalingGroup("web").launches()
	r.equal("the pin, and the versions", []any{number, len(sure(r.templateVersions(r.Context(), &ec2.DescribeLaunchTemplateVersionsInput{LaunchTemplateId: &template})))}, []int{1, 1})
}

func mixedGroups(r *rack) {
	r.update(true)
	plain := r.revise("web", "plain")
	r.must(r.PutGroup(r.Context(), fleet.Group{Name: "web", Revision: plain, Max: 3, Subnets: []string{"east"}}))
	r.write("", `maxPrice: "0.2", mixedInstancesPolicy: {instances: [c5.large, m5.large], onDemandBase: 1, onDemandAboveBase: 0}`)
	mixed := r.revise("web", "mixed")
	for _, want := range []ec2types.InstanceLifecycleType{"", "spot", "spot"} {
		i := r.described(r.stage("web", mixed))
		r.equal("a staged instance", []any{i.InstanceType, i.InstanceLifecycle}, []any{"c5.large", want})
	}
	r.must(r.Pin(r.Context(), "web", mixed))
	g := r.scalingGroup("web")
	policy := g.MixedInstancesPolicy
	r.equal("the policy", []any{*policy.LaunchTemplate.LaunchTemplateSpecification.Version, len(policy.LaunchTemplate.Overrides), *policy.InstancesDistribution.SpotMaxPrice}, []any{2, 2, "0.2"})
	r.equal("the autoscaler's tags", []string{g.tags[labelTag+"plain"], g.tags[labelTag+"mixed"]}, []string{"", "yes"})
	r.must(r.Pin(r.Context(), "web", plain))
	r.equal("the policy after a rollback", r.scalingGroup("web").MixedInstancesPolicy, nil)
}

func groupsAreMended(r *rack) {
	r.update(true)
	id := r.revise("brain", "a")
	r.fill("brain", id)
	g := r.scalingGroup("brain")
	r.equal("name", g.name(), "brain.masters."+r.name)
	sure(r.outsideScaling.ResumeProcesses(r.Context(), &autoscaling.ResumeProcessesInput{AutoScalingGroupName: g.AutoScalingGroupName}))
	sure(r.outsideScaling.DetachLoadBalancerTargetGroups(r.Context(), &autoscaling.DetachLoadBalancerTargetGroupsInput{AutoScalingGroupName: g.AutoScalingGroupName, TargetGroupARNs: g.TargetGroupARNs}))
	update := &autoscaling.UpdateAutoScalingGroupInput{AutoScalingGroupName: g.AutoScalingGroupName, HealthCheckType: new("ELB")}
	sure(r.outsideScaling.UpdateAutoScalingGroup(r.Context(), update))
	r.must(r.untagGroup(r.Context(), g, labelTag+"a", pinnedTag))
	r.equal("the revision without the tag", r.fleet().Groups[0].Revision, id)

	preview := r.update(false)
	for _, detail := range []string{"suspend AZRebalance", "join targetgroup/", "health check ELB", "tags " + labelTag + "a"} {
		r.says(preview, detail)
	}
	r.equal("the second update", r.update(true), "[]")

	update.LaunchTemplate = &astypes.LaunchTemplateSpecification{LaunchTemplateId: g.LaunchTemplate.LaunchTemplateId, Version: new("$Latest")}
	sure(r.outsideScaling.UpdateAutoScalingGroup(r.Context(), update))
	r.equal("the revision of $Latest", r.fleet().Groups[0].Revision, "")
	r.fill("brain", id)
	r.equal("the revision once put", r.fleet().Groups[0].Revision, id)
}

func etcdVolume(r *rack) {
	r.update(true)
	r.must(r.CreateVolume(r.Context(), "vol-a", "east"))
	v := sure(r.volumes(r.Context()))[0]
	have := tagMap(v.Tags)
	r.equal("the volume", []any{*v.Size, *v.Iops, *v.Encrypted, *v.AvailabilityZone, have[tags.Group], have["k8s.io/etcd/main"], have["k8s.io/etcd/events"], have[tags.ControlPlane]},
		[]any{30, 4000, true, "us-east-1a", "brain", "a/a", "a/a", 1})

	id := r.stage("brain", r.revise("brain", "a"))
	sure(r.outsideEC2.AttachVolume(r.Context(), &ec2.AttachVolumeInput{VolumeId: v.VolumeId, InstanceId: &id, Device: new("/dev/xvdu")}))
	i := r.listed(id)
	r.equal("the instance", []any{i.Volume, i.ControlPlane, i.Checked}, []any{"vol-a", true, true})
	r.fails(r.DeleteVolume(r.Context(), "vol-a"), "attached to "+id)
	r.must(r.Terminate(r.Context(), id))
	r.equal("what outlives the instance", []any{r.listed(id).Volume, r.fleet().Volumes}, []any{"", []string{"vol-a"}})
}

// droppedVolume meets the refusal that follows when EC2 could not use a volume's key.
func droppedVolume(r *rack) {
	r.update(true)
	var spent string
	r.cloud.Inject(func(c awstest.Call) awstest.Fault {
		if token := c.Params.Get("ClientToken"); c.Action == "CreateVolume" && (spent == "" || token == spent) {
			spent = token
			return awstest.Fault{Status: http.StatusBadRequest, Code: "IdempotentParameterMismatch"}
		}
		return awstest.Fault{}
	})
	r.must(r.CreateVolume(r.Context(), "vol-a", "east"))
	r.equal("volumes", r.fleet().Volumes, []string{"vol-a"})
}

func laggingListings(r *rack) {
	r.update(true)
	id := r.revise("web", "a")
	for _, action := range []string{"DescribeSubnets", "DescribeSecurityGroups"} {
		r.forgetNetwork()
		r.cloud.Inject(failing(action, awstest.Lagging, 2))
		r.fill("web", id)
	}
}

func lostDiscoveryBucket(r *rack) {
	sure(blob.Write(r.Context(), r.Files.Bucket, identitiesFile, marshal(identities{Stores: []string{"s3://deleted/keys"}}), blob.Any))
	_, err := r.PlanDestroy(r.Context())
	r.must(err)
}

func scaleInReclaims(r *rack) {
	r.update(true)
	r.must(r.PutGroup(r.Context(), fleet.Group{Name: "web", Revision: r.revise("web", "a"), Min: 2, Max: 2, Subnets: []string{"east"}}))
	killed := r.fleet().Instances[0].ID
	r.must(r.Terminate(r.Context(), killed))
	r.must(r.resize(r.Context(), r.scalingGroup("web"), bounds{1, 2, 1}))
	f := r.fleet()
	r.equal("instances, and those that live", []int{len(f.Instances), len(f.Live(nil))}, []int{3, 1})
	for _, i := range f.Instances {
		r.equal("Reclaimed", i.Reclaimed, !i.Live() && i.ID != killed)
	}
}

func consoleFallsBack(r *rack) {
	r.update(true)
	id := r.stage("web", r.revise("web", "a"))
	r.cloud.Inject(func(c awstest.Call) awstest.Fault {
		if c.Params.Get("Latest") == "true" {
			return awstest.Fault{Status: http.StatusBadRequest, Code: "UnsupportedOperation"}
		}
		return awstest.Fault{}
	})
	r.says(sure(r.Console(r.Context(), id)), "Linux")
}

func rolesOnlyGrow(r *rack) {
	allows := func(role manifest.Role, text string) bool {
		have := sure(r.readRole(r.Context(), role))
		return strings.Contains(slices.Concat(have.inline[have.name], have.inline["additional."+have.name]).document(), text)
	}
	readsKeys := func(role manifest.Role) bool {
		have := sure(r.readRole(r.Context(), role))
		return slices.ContainsFunc(have.inline[have.name], func(s statement) bool {
			text := policy{s}.document()
			return strings.Contains(text, "s3:GetObject") && strings.Contains(text, r.name+"/*")
		})
	}
	additional := func(action string) string {
		return `additionalPolicies: {node: '[{"Sid": "Mine", "Effect": "Allow", "Action": "` + action + `", "Resource": "*"}]'}`
	}
	r.write("iam: {allowContainerRegistry: true}\n"+additional("sqs:SendMessage"), "")
	r.update(true)
	r.equal("workers", []bool{allows("Node", "ecr:BatchGetImage"), allows("Node", "sqs:Send"), readsKeys("Node"), allows("Node", "AttachVolume")}, []bool{true, true, false, false})
	r.equal("the control plane", []bool{readsKeys("ControlPlane"), allows("ControlPlane", "sqs:"), allows("ControlPlane", "route53")}, []bool{true, false, false})

	r.write(additional("sns:Publish"), "")
	r.says(r.update(false), "+sns:Publish")
	r.equal("before the roll", []bool{allows("Node", "ecr:"), allows("Node", "sqs:"), allows("Node", "sns:")}, []bool{true, true, true})
	r.equal("the second update", r.update(false), "[]")
	r.says(r.update(true), "-sqs:SendMessage")
	r.equal("after it", []bool{allows("Node", "ecr:"), allows("Node", "sqs:"), allows("Node", "sns:")}, []bool{false, false, true})

	r.must(sure(r.PlanDestroy(r.Context())).Apply(r.Context(), always))
	have := sure(r.readRole(r.Context(), "Node"))
	r.equal("what destroy leaves", []any{have.role, have.profile, sure(r.keyPairs(r.Context(), r.mine()...))}, []any{nil, nil, "[]"})
}

func namesakeCompute(r *rack) {
	r.update(true)
	r.fill("web", r.revise("web", "a"))
	id := r.fleet().Instances[0].ID
	r.UID = "another"
	r.restart()
	r.cloud.Calls()
	_, roles := r.planRoles(r.Context(), r.Set, true)
	_, keys := r.planKeyPairs(r.Context(), r.Set, true)
	_, groups := r.planGroups(r.Context(), r.Set, sure(r.groupsOf(r.Context(), r.Set)), true, nil)
	for _, err := range []error{roles, keys, groups, r.checkTemplates(r.Context(), r.Set), r.DeleteGroup(r.Context(), "web")} {
		r.fails(err, "will not touch it")
	}
	r.must(r.Terminate(r.Context(), id))
	r.equal("writes", slices.ContainsFunc(r.cloud.Calls(), awstest.Call.Writes), false)
}

func TestGrantsNameWhatTheManifestDoes(t *testing.T) {
	set := &manifest.Set{Cluster: &manifest.Cluster{Metadata: manifest.Metadata{Name: "shop.example.com"}, Spec: manifest.ClusterSpec{
		MasterPublicName: "API.shop.example.com.",
		EtcdClusters:     []manifest.EtcdCluster{{EtcdMembers: []manifest.EtcdMember{{KMSKeyID: "1234"}, {KMSKeyID: "alias/etcd"}}}},
	}}}
	g := grants{set: set, partition: "aws", region: "eu-west-1", account: "1", zone: "Z1", sharedTables: []string{"rtb-1"}}
	document := g.policy(manifest.RoleControlPlane).document()
	for _, want := range []string{
		`["api.internal.shop.example.com","api.shop.example.com"]`, "arn:aws:route53:::hostedzone/Z1",
		"arn:aws:kms:eu-west-1:1:key/1234", `"kms:ResourceAliases":["alias/etcd"]`, "route-table/rtb-1",
	} {
		if !strings.Contains(document, want) {
			t.Errorf("the policy lacks %s: %s", want, document)
		}
	}
	t.Logf("it takes %d of %d characters", len(document), inlineLimit)
}

func TestStatusChecks(t *testing.T) {
	for _, c := range []struct {
		own, host ec2types.SummaryStatus
		state     fleet.State
		checked   bool
	}{{"ok", "ok", fleet.Running, true}, {"initializing", "ok", fleet.Running, false}, {"impaired", "ok", fleet.Impaired, false}, {"ok", "impaired", fleet.Impaired, false}} {
		seen := health{statuses: map[string]ec2types.InstanceStatus{"i-1": {
			InstanceStatus: &ec2types.InstanceStatusSummary{Status: c.own}, SystemStatus: &ec2types.InstanceStatusSummary{Status: c.host},
		}}}
		if got := seen.apply(fleet.Instance{ID: "i-1", State: fleet.Running}); got.State != c.state || got.Checked != c.checked {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
}
