package aws

import (
	"strings"
	"testing"

	"github.com/prusik-k8s/prusik/internal/manifest"
)

func TestAddonsGetGrantsOnlyWhenAsked(t *testing.T) {
	for _, tt := range []struct {
		action string
		role   manifest.Role
		spec   manifest.ClusterSpec
	}{
		{"ec2:ModifyNetworkInterfaceAttribute", manifest.RoleNode, manifest.ClusterSpec{PodNetwork: manifest.PodNetwork{Calico: &manifest.Calico{AWSSrcDstCheck: "Disable"}}}},
		{"ec2:AssignPrivateIpAddresses", manifest.RoleNode, manifest.ClusterSpec{PodNetwork: manifest.PodNetwork{AmazonVPC: &manifest.AmazonVPC{}}}},
		{"autoscaling:SetDesiredCapacity", manifest.RoleControlPlane, manifest.ClusterSpec{ClusterAutoscaler: manifest.ClusterAutoscaler{Enabled: true}}},
		{"elasticloadbalancing:CreateRule", manifest.RoleControlPlane, manifest.ClusterSpec{AWSLoadBalancerController: manifest.AWSLoadBalancerController{Enabled: true}}},
	} {
		granted := func(spec manifest.ClusterSpec) bool {
			cluster := &manifest.Cluster{Spec: spec}
			return strings.Contains(grants{set: &manifest.Set{Cluster: cluster}}.policy(tt.role).document(), tt.action)
		}
		wrapped := manifest.ClusterSpec{PodNetwork: manifest.PodNetwork{Calico: &manifest.Calico{AWSSrcDstCheck: manifest.CalicoDoNothing}}}
		if !granted(tt.spec) || granted(wrapped) {
			t.Errorf("%s is granted %t when it is needed, and %t when it is not", tt.action, granted(tt.spec), granted(wrapped))
		}
	}
}

func TestEveryAddonFitsInOneRole(t *testing.T) {
	const name = "payments.prod.k8s.example.com"
	set := &manifest.Set{Cluster: &manifest.Cluster{Metadata: manifest.Metadata{Name: name}, Spec: manifest.ClusterSpec{
		MasterPublicName:          "api." + name,
		PodNetwork:                manifest.PodNetwork{AmazonVPC: &manifest.AmazonVPC{}},
		ClusterAutoscaler:         manifest.ClusterAutoscaler{Enabled: true},
		AWSLoadBalancerController: manifest.AWSLoadBalancerController{Enabled: true, EnableShield: true, EnableWAF: true, EnableWAFv2: true},
	}}}
	set.Cluster.Spec.IAM.AllowContainerRegistry = true
	const profile = "arn:aws:iam::123456789012:instance-profile/"
	g := grants{
		set: set, partition: "aws", region: "eu-central-1", account: "123456789012", zone: "Z0123456789ABCDEFGHIJ",
		bucket: "example-com-cluster-state", prefix: "prusik/clusters/" + name + "/", clusterTag: "kubernetes.io/cluster/" + name,
		profiles: []string{profile + "masters." + name, profile + "nodes." + name},
	}
	size := len(g.policy(manifest.RoleControlPlane).document())
	if t.Logf("the policy takes %d of %d characters", size, inlineLimit); size > inlineLimit {
		t.Fail()
	}
}
