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
