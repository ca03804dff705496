package manifest

import (
	"os"
	"strings"
	"testing"
)

func fixture(name string) string { return string(must(os.ReadFile("testdata/" + name))) }

func TestV1alpha3IsConverted(t *testing.T) {
	got, want := decoded(fixture("v1alpha3.yaml")), decoded(fixture("v1alpha2.yaml"))
	equal(t, string(YAML(got.All()...)), string(YAML(want.All()...)))
}

func TestV1alpha3Providers(t *testing.T) {
	for written, want := range map[string]string{
		"{do: {}}":                "cloudProvider: digitalocean",
		"{local: }":               "cloudProvider: local",
		"{gce: {project: shop}}":  "project: shop",
		"{azure: {tenantID: t1}}": "  cloudConfig:\n    azure:\n      tenantId: t1\n  cloudProvider: azure",
	} {
		text := strings.Replace(fixture("v1alpha3.yaml"), "\n    aws:\n      ebsCSIDriver: {managed: true}\n      warmPool: {minSize: 1}", " "+written, 1)
		if got := string(YAML(decoded(text).Clusters[0])); !strings.Contains(got, want) {
			t.Errorf("%s gives no %q:\n%s", written, want, got)
		}
	}
}

func TestMovesEndAtFields(t *testing.T) {
	for kind, all := range moves {
		paths := map[string]bool{}
		schema()[kind].walk("", func(path string, f *field) {
			paths[path] = true
			paths[path+".master"] = f.typ.shape == mapShape
		})
		for _, m := range all {
			if !paths[m.to] {
				t.Errorf("%s moves to %s, which %s lacks", m.from, m.to, kind)
			}
		}
	}
}

func TestV1alpha3MistakesPointIntoTheFile(t *testing.T) {
	for _, c := range []struct{ old, new, want string }{
		{"10.1.32.0/19", "10.2.32.0/19", "f:43: spec.subnets[0].cidr: 10.2.32.0/19 is neither in networkCIDR"},
		{"dns: Private", "dns: Privat", "f:47: spec.topology.dns.type: \"Privat\" is not one of"},
		{"size: 40", "size: big", "f:57: spec.rootVolumeSize: \"big\" is not a whole number"},
		{"size: 40", "sise: 40", "f:57: spec.rootVolume.sise: unknown field; did you mean size?"},
		{"size: 40", "size: 40, Size: 50", "f:57: spec.rootVolume.Size: is given twice"},
		{"rootVolume: {size: 40, type: gp3, iops: 3500, encryption: true}", "rootVolume: 40", "f:57: spec.rootVolume: want a mapping"},
		{"tagSubnets: false", "tagSubnets: maybe", "f:44: spec.networking.tagSubnets: \"maybe\" is neither true nor false"},
		{"tagSubnets: false", "podCDIR: 10.9.0.0/16", "f:44: spec.networking.podCDIR: unknown field; did you mean podCIDR?"},
		{"enabled: true", "enabled: 2", "f:55: spec.hooks[0].enabled"},
		{"enabled: true", "disabled: true", "f:55: spec.hooks[0].disabled: in v1alpha3 this is spec.hooks[0].enabled"},
		{"clientID: shop", "client: shop", "f:14: spec.authentication.oidc.client: unknown field"},
		{"warmPool: {minSize: 1}", "binariesLocation: /opt", "f:21: spec.cloudProvider.aws.binariesLocation: has no place"},
		{"    aws:", "    gce: {}\n    aws:", "f:18: spec.cloudProvider: in v1alpha3 this holds exactly one provider"},
		{"kubelet: *kubelet", "podCIDR: 10.9.0.0/16", "f:36: spec.podCIDR: in v1alpha3 this is spec.networking.podCIDR"},
	} {
		_, err := create("f", strings.Replace(fixture("v1alpha3.yaml"), c.old, c.new, 1))
		wantErrors(t, err, c.want)
	}
}

func TestEditTakesV1alpha3Paths(t *testing.T) {
	before := setOf(fixture("v1alpha2.yaml"))
	cluster := must(before.Cluster.Edit([]string{
		"cluster.spec.networking.networkCIDR=10.0.0.0/8,spec.networking.subnets[0].cidr=10.5.0.0/16",
		"spec.api.access=198.51.100.0/24", "spec.api.access=203.0.113.0/24",
		"spec.networking.topology.dns=None",
		"spec.networking.tagSubnets=true",
		"spec.hooks[*].enabled=true",
		"spec.cloudProvider.aws.warmPool.minSize=2",
		"spec.authentication.oidc.groupsClaims=a,b",
		"spec.authentication.oidc.requiredClaims={x: y}",
		"spec.controlPlaneKubelet.featureGates=Fast=true",
	}, []string{"spec.configStore", "spec.api.publicName"}))
	want := strings.NewReplacer(
		"10.1.0.0/16", "10.0.0.0/8", "10.1.32.0/19", "10.5.0.0/16", "192.0.2.0/24", "198.51.100.0/24, 203.0.113.0/24",
		"{type: Private}", "{type: None}", "DisableSubnetTags: true", "DisableSubnetTags: false", "disabled: true", "disabled: false",
		"minSize: 1", "minSize: 2", "teams,roles", "a,b", "aud=k8s, tenant=shop", "x=y",
		"masterKubelet: {", "masterKubelet: {featureGates: {Fast: true}, ",
		"configBase: s3://state/shop.example.com", "", "masterPublicName: front.example.com", "",
	).Replace(fixture("v1alpha2.yaml"))
	equal(t, string(YAML(cluster)), string(YAML(setOf(want).Cluster)))

	group := must(before.Group("brain").Edit([]string{"spec.rootVolume.size=90"}, []string{"spec.rootVolume"}))
	equal(t, []int{group.Spec.RootVolumeSize, group.Spec.RootVolumeIOPS}, []int{90, 3000})

	_, err := before.Cluster.Edit([]string{"spec.networking.tagSubnets=maybe", "spec.authentication.oidc.requiredClaims.a=b"}, nil)
	wantErrors(t, err, "neither true nor false", "as a whole")
}

// Whatever the conversion accepts must be v1alpha2 that reads back the same.
func FuzzV1alpha3(f *testing.F) {
	f.Add(fixture("v1alpha3.yaml"))
	f.Add("{apiVersion: kops.k8s.io/v1alpha3, kind: Cluster, spec: {cloudProvider: {.: {}}, api: [], hooks: [1], networking: {topology: }}}")
	f.Fuzz(func(t *testing.T, text string) {
		if objects, err := Decode("f", []byte(text)); err == nil {
			printed := string(YAML(objects.All()...))
			equal(t, string(YAML(decoded(printed).All()...)), printed)
		}
	})
}
