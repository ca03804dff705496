package manifest

import (
	"strings"
	"testing"
)

func TestAddonMistakes(t *testing.T) {
	for line, want := range map[string]string{
		"addons: [{manifest: addons/channel.yaml}]":                           "neither an absolute path",
		"addons: [{manifest: 'gs://bucket/channel.yaml'}]":                    "neither an absolute path",
		"clusterAutoscaler: {expander: 'priority,cheap'}":                     `"cheap" is none of`,
		"clusterAutoscaler: {scaleDownUtilizationThreshold: 50}":              "not a number from 0 to 1",
		"clusterAutoscaler: {customPriorityExpanderConfig: {high: [.*]}}":     "whole number",
		"serviceAccountIssuerDiscovery: {enableAWSOIDCProvider: true}":        "must be an s3://",
		"serviceAccountIssuerDiscovery: {discoveryStore: 's3://a.b/c'}":       "whose name has a dot",
		"iam: {serviceAccountExternalPermissions: [{name: a, namespace: b}]}": "needs serviceAccountIssuerDiscovery",
		"networking: {calico: {vxlanMode: Always}}":                           "the other must be Never",
		"networking: {cilium: {nodeEncryption: true}}":                        "needs enableEncryption",
	} {
		if _, err := create("shop.yaml", onAWS(inCluster(line))); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", line, err, want)
		}
	}
}

func TestServicesStayOutOfTheVPC(t *testing.T) {
	spec := setOf(onAWS(inCluster("networking: {amazonvpc: {}}"))).Cluster.Spec
	equal(t, spec.NonMasqueradeCIDR, spec.NetworkCIDR)
	equal(t, spec.ServiceClusterIPRange.String(), "100.64.0.0/13")
}
