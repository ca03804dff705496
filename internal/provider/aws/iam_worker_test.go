package aws

import (
	"slices"
	"strings"
	"testing"

	"github.com/prusik-k8s/prusik/internal/manifest"
)

// Whatever is added to these lists is a decision about what a worker that has been broken into may do.
func TestAWorkersRoleReachesNoKeyAndChangesNoInstance(t *testing.T) {
	const files = "arn:aws:s3:::team/c/"
	objects := map[string][]string{
		"s3:GetObject": {files + "orders.json*", files + "nodes/w*", files + "assets/*"},
		"s3:PutObject": {files + "reports/workers/*"},
		// An instance's tags say which role it has.
		"ec2:CreateTags": {"arn:aws:ec2:::network-interface/*"},
	}
	harmless := []string{"ec2:Describe", "ecr:", "s3:ListBucket", "s3:GetEncryptionConfiguration", "kms:Decrypt", "kms:GenerateDataKey"}
	spec := manifest.ClusterSpec{
		PodNetwork:                manifest.PodNetwork{AmazonVPC: &manifest.AmazonVPC{}},
		ClusterAutoscaler:         manifest.ClusterAutoscaler{Enabled: true},
		AWSLoadBalancerController: manifest.AWSLoadBalancerController{Enabled: true},
	}
	spec.IAM.AllowContainerRegistry = true
	g := grants{set: &manifest.Set{Cluster: &manifest.Cluster{Spec: spec}}, partition: "aws", bucket: "team", prefix: "c/", zone: "Z1"}
	for _, s := range g.policy(manifest.RoleNode) {
		for _, action := range s["Action"].([]string) {
			switch {
			case slices.Equal(s["Resource"].([]string), objects[action]):
				delete(objects, action)
			case slices.ContainsFunc(harmless, func(start string) bool { return strings.HasPrefix(action, start) }):
			case strings.HasSuffix(action, "PrivateIpAddresses") || strings.Contains(action, "NetworkInterface"): // the pod network's
			default:
				t.Errorf("a worker may %s on %v", action, s["Resource"])
			}
		}
	}
	if len(objects) > 0 {
		t.Errorf("the policy lacks %v", objects)
	}
}
