package manifest

import (
	"strconv"
	"strings"
	"testing"
)

func TestValidate(t *testing.T) {
	subnet := func(fields string) string {
		return shop("    zone: local-a\n", "    zone: local-a\n  - {"+fields+"}\n")
	}
	member := func(more string) string { return shop("    name: main", more+"\n    name: main") }
	for _, tt := range []struct{ text, want string }{
		{shop("172.20.32.0", "10.0.32.0"), "shop.yaml:18: spec.subnets[0].cidr: 10.0.32.0/19 is neither in networkCIDR"},
		{subnet("name: west, zone: b, type: Private, cidr: 172.20.33.0/24"), `overlaps 172.20.32.0/19 of subnet "east"`},
		{subnet("name: east, zone: b, type: Private"), `already a subnet "east"`},
		{subnet("name: west, type: Private"), "spec.subnets[1].zone: is required"},
		{subnet("name: west, zone: b, type: Private, id: subnet-1"), "every subnet has an id or none"},
		{inCluster("podCIDR: 172.20.0.0/17"), "overlaps the instances' network"},
		{inCluster("podCIDR: 100.64.0.0/16"), "overlaps serviceClusterIPRange"},
		{inCluster("rollingUpdate: {maxSurge: 0, maxUnavailable: 0%}"), "both 0"},
		{inWeb("rollingUpdate: {maxSurge: 0, maxUnavailable: 0}"), "both 0"},
		{member("    - {name: two, instanceGroup: b}"), "odd number"},
		{member("    - {name: one, instanceGroup: b}\n    - {name: c, instanceGroup: c}"), `already a member "one"`},
		{member("    - {name: b, instanceGroup: b}\n    - {name: c, instanceGroup: b}"), `"b" already holds member "b"`},
		{shop("name: events", "name: other"), "named events"},
		{shop("instanceGroup: brain", "instanceGroup: web"), "etcd runs on control-plane groups"},
		{shop("role: Master", "role: Master\n  minSize: 3"), "exactly one instance, not 3"},
		{shop("role: Master", "role: Master\n  rollingUpdate: {maxSurge: 1}"), "cannot be set on a control-plane group"},
		{shop("maxSize: 5", "maxSize: 2"), "less than minSize"},
		{shop("- east", "- west"), `no subnet "west", only east`},
		{shop("price:", "the price:"), "not a valid key"},
		{shop() + "  - tier:NoSchedule\n", "repeats the key tier"},
	} {
		t.Run(tt.want, func(t *testing.T) { wantErrors(t, setOf(tt.text).Validate(), tt.want) })
	}
}

func TestValidateCustomisation(t *testing.T) {
	for line, want := range map[string]string{
		`hooks: [{name: ../x, manifest: a}]`:                                                 `spec.hooks[0].name: "../x" is not the name of a systemd unit`,
		`hooks: [{manifest: a, before: ["a b"]}]`:                                            "spec.hooks[0].before[0]",
		`hooks: [{name: x}]`:                                                                 "either manifest or execContainer",
		`hooks: [{disabled: true}]`:                                                          "which unit to stop",
		`hooks: [{manifest: a, useRawManifest: true, requires: [a.service]}]`:                "write them in the manifest",
		`hooks: [{execContainer: {image: "a b"}}]`:                                           "not the name of an image",
		`hooks: [{execContainer: {image: a, environment: {"A=B": c}}}]`:                      "not the name of a variable",
		`fileAssets: [{content: a}]`:                                                         "needs a name or a path",
		`fileAssets: [{name: ../a}]`:                                                         "spec.fileAssets[0].name",
		`fileAssets: [{name: a, path: etc/a}]`:                                               "not a plain absolute path",
		`fileAssets: [{name: a, mode: "0999"}]`:                                              "not an octal mode",
		`fileAssets: [{name: a, isBase64: true, content: "!"}]`:                              "not base64",
		`sysctlParameters: [vm.swappiness]`:                                                  "key=value",
		`sysctlParameters: ["a=1\nb=2"]`:                                                     "key=value",
		`additionalUserData: [{name: a, type: text/plain, content: a}]`:                      "spec.additionalUserData[0].type",
		`additionalUserData: [{name: a/b, type: text/cloud-config, content: a}]`:             "not a file name",
		`volumeMounts: [{device: xvdd, path: /a, filesystem: xfs}]`:                          "spec.volumeMounts[0].device",
		`volumeMounts: [{device: /dev/a, path: /a, filesystem: xfs, mountOptions: ["a b"]}]`: "mountOptions[0]",
	} {
		t.Run(want, func(t *testing.T) { wantErrors(t, setOf(inWeb(line)).Validate(), want) })
	}
	wantErrors(t, setOf(inWeb(`hooks: [{name: a@b.service, disabled: true}, {execContainer: {image: "a/b:1"}}]
  sysctlParameters: ["net.ipv4.ip_local_port_range = 1024 65000"]
  fileAssets: [{name: a, mode: 0644, isBase64: true, content: "aGk=\n"}]`)).Validate())
}

func TestValidateOnAWS(t *testing.T) {
	policy := func(text string) string { return inCluster("additionalPolicies: {node: '" + text + "'}") }
	for _, tt := range []struct{ text, want string }{
		{shop("zone: local-a", "zone: east"), "not an AWS zone"},
		{shop("    zone: local-a\n", "    zone: local-a\n  - {name: b, type: Private, zone: us-east-1a}\n"), "one region"},
		{policy(`{"Statement": []}`), "shop.yaml:6: spec.additionalPolicies.node: must be a JSON array"},
		{policy(`[{"Effect": "allow", "Action": "a:B", "Resource": "*"}]`), "statement 1 needs the Effect"},
		{policy(`[{"Effect": "Allow", "Action": "a:B"}]`), "either Resource or NotResource"},
		{inCluster("additionalPolicies: {nodes: '[]'}"), "did you mean Node?"},
		{inCluster("externalPolicies: {master: [], control-plane: []}"), "the same role as control-plane"},
		{inCluster("externalPolicies: {node: [ReadOnlyAccess]}"), "spec.externalPolicies.node[0]"},
		{inCluster("iam: {permissionsBoundary: limit}"), "not the ARN of an IAM policy"},
		{shop("name: main", "name: main\n    cpuRequest: lots"), "not a quantity"},
		{inWeb("iam: {profile: web}"), "not the ARN of an IAM instance-profile"},
		{inWeb("maxPrice: cheap"), "not a price"},
		{inWeb("rootVolumeType: ssd"), "spec.rootVolumeType"},
		{inWeb("volumes: [{device: /dev/a, size: 1}, {device: /dev/a, size: 1}]"), "already a volume"},
		{inWeb("mixedInstancesPolicy: {onDemandAboveBase: 101}"), "percentage"},
	} {
		t.Run(tt.want, func(t *testing.T) { wantErrors(t, setOf(onAWS(tt.text)).Validate(), tt.want) })
	}
	wantErrors(t, setOf(onAWS(policy(`[{"Effect": "Deny", "NotAction": ["a:B"], "Resource": "*"}]`))).Validate())
}

func TestValidateComplete(t *testing.T) {
	wantErrors(t, setOf(shop()).ValidateComplete())
	for _, tt := range []struct {
		set  *Set
		want []string
	}{
		{setOf(shop()).WithoutGroup("brain"), []string{`no instance group "brain"`, `no instance group "brain"`}},
		{setOf(shop("Group: brain", "Group: brian")), []string{"has no member on", "did you mean brain?"}},
		{setOf(shop("1.33.4", "1.33")), []string{"exact release"}},
		{setOf(inCluster("podCIDR: fd00::/48")), []string{"IPv4"}},
	} {
		wantErrors(t, tt.set.Validate())
		wantErrors(t, tt.set.ValidateComplete(), tt.want...)
	}
}

// These values are written as they are into hosts files, units, Corefiles, kubelets' flags and paths.
func TestNamesCannotCarrySyntax(t *testing.T) {
	for _, place := range []string{
		shop("name: shop.k8s.local", "name: TEXT"), shop("name: web", "name: TEXT"), shop("name: one", "name: TEXT"),
		inCluster("masterInternalName: TEXT"), inCluster("masterPublicName: TEXT"), inCluster("clusterDNSDomain: TEXT"),
		shop("  nodeLabels:\n", "  nodeLabels:\n    TEXT: a\n"), shop("  nodeLabels:\n", "  nodeLabels:\n    a: TEXT\n"),
		inWeb("hooks: [{name: TEXT, manifest: a}]"), inWeb("hooks: [{requires: [TEXT], manifest: a}]"), inWeb("hooks: [{execContainer: {image: TEXT}}]"),
	} {
		for text, fine := range map[string]bool{"ab": true, "a\nb": false, "ab\n": false, "a b": false, "../a": false, "a;b": false, "a$(b)": false, `a"b`: false, "a%b": false, "a#b": false} {
			_, err := create("shop.yaml", strings.Replace(place, "TEXT", strconv.Quote(text), 1))
			if refused := err != nil && strings.Contains(err.Error(), strconv.Quote(text)+" is not"); refused == fine {
				t.Errorf("%q in line %d gave %v", text, 1+strings.Count(place[:strings.Index(place, "TEXT")], "\n"), err)
			}
		}
	}
}
