package manifest

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestFilesAsPeopleSaveThem(t *testing.T) {
	documents := strings.Split(shop(), "---\n")
	slices.Reverse(documents)
	for name, text := range map[string]string{
		"clean":           shop(),
		"CRLF":            strings.ReplaceAll(shop(), "\n", "\r\n"),
		"byte-order mark": "\ufeff" + shop(),
		"JSON":            string(must(json.MarshalIndent(decoded(shop()).All(), "", "\t"))),
		"comments":        "# ours\n" + shop("---", "--- # next", "minSize: 3", "minSize: 3 # at night"),
		"empty documents": "---\n" + shop("---", "---\n# none\n---") + "---\n",
		"any order":       strings.Join(documents, "---\n"),
		"old API group":   shop("kops.k8s.io/v1alpha2", "kops/v1alpha2"),
		"unquoted text":   shop(`"false"`, "false", `"0.10"`, "0.10"),
		"quoted values":   shop("minSize: 3", `minSize: "3"`, "failSwapOn: false", `failSwapOn: "false"`),
		"YAML 1.1 bool":   shop("failSwapOn: false", "failSwapOn: no"),
		"letter case":     shop("cloudProvider", "cloudPRovider", "kind", "Kind", "Private", "private"),
		"ControlPlane":    shop("Master", "ControlPlane"),
		"nulls":           shop("metadata:", "metadata:\n  creationTimestamp: null", "spec:", "spec:\n  kubelet:"),
		"anchors":         shop("name: one", "name: &member one", "name: one", "name: *member"),
		"merge keys":      shop("  maxSize: 5\n", "  <<: [{maxSize: 5, MinSize: 1}, {maxSize: 9}]\n"),
	} {
		t.Run(name, func(t *testing.T) { equal(t, string(setOf(text).Marshal()), shop()) })
	}
}

func TestMistakes(t *testing.T) {
	for _, tt := range []struct{ text, want string }{
		{"", "shop.yaml: holds no objects"},
		{"hello", `shop.yaml:1: want an object with apiVersion, kind, metadata and spec, not "hello"`},
		{"a: b\n\tc: d", "shop.yaml:2: not valid YAML"},
		{"a:\u00a0b\nc: d", `near "a:\u00a0b\nc: d"`},
		{shop("name: shop", "name: Shop"), "shop.yaml:4: metadata.name"},
		{"{apiVersion: kops/v1alpha2, kind: Clutser}", "did you mean Cluster?"},
		{"{apiVersion: kops/v1alpha1, kind: Cluster}", `apiVersion: "kops/v1alpha1" is not supported`},
		{shop("minSize", "minSzie"), "shop.yaml:48: spec.minSzie: unknown field; did you mean minSize?"},
		{shop("role: Node", "rol: Node"), "did you mean role?"},
		{shop("zone:", "availabilityZone:"), "did you mean zone?"},
		{inWeb("volumeSize: 9"), "did you mean rootVolumeSize?"},
		{inWeb("maxSurge: 1"), "did you mean spec.rollingUpdate.maxSurge?"},
		{inCluster("machineType: big"), "the kind InstanceGroup has spec.machineType"},
		{inWeb("MINSIZE: 4"), "shop.yaml:57: spec.minSize: is given twice, first on line 48"},
		{shop("minSize: 3", "minSize: 010"), "octal or decimal"},
		{shop("minSize: 3", "minSize: -1"), "not between 0 and"},
		{shop("minSize: 3", "minSize: [3]"), "want a single value, not a list"},
		{shop("failSwapOn: false", "nodeStatusUpdateFrequency: 10"), "not a duration"},
		{shop("  role: Node\n", ""), "shop.yaml:44: spec.role: is required"},
		{shop("  name: web\n", ""), "metadata.name: is required"},
		{shop("name: web", "name: ../web"), "not a DNS name"},
		{shop("name: one", "name: a/b"), "spec.etcdClusters[0].etcdMembers[0].name"},
		{shop("cluster: shop.k8s.local", "cluster: ../x"), "not a DNS name"},
		{shop(":NoSchedule", ":NoSchedul"), "did you mean NoSchedule?"},
		{shop("32.0/19", "33.0/19"), "did you mean 172.20.32.0/19?"},
		{inCluster("networkID: VPC_ID"), "placeholder"},
		{inWeb("image: {{ .image }}"), "want a single value"},
		{inWeb("image: !Ref ami"), "tag !Ref"},
		{inWeb("rollingUpdate: {maxSurge: half}"), "percentage"},
		{inCluster("networking: {calico: }"), "takes exactly one of"},
		{inCluster("authorization: {rbac: {}, alwaysAllow: {}}"), "takes exactly one of"},
	} {
		t.Run(tt.want, func(t *testing.T) {
			_, err := create("shop.yaml", tt.text)
			wantErrors(t, err, tt.want)
		})
	}
}

func TestAllMistakesAtOnce(t *testing.T) {
	_, err := create("shop.yaml", shop("1.33.4", "latest", "- east", "- west", "maxSize", "maxSise"))
	wantErrors(t, err, ":16: spec.kubernetesVersion", ":47: spec.maxSise", ":34: spec.subnets[0]")
}

func TestLimits(t *testing.T) {
	numbered := func(n int, format string) string {
		var text strings.Builder
		for i := range n {
			fmt.Fprintf(&text, format, i)
		}
		return text.String()
	}
	const key = "---\n{apiVersion: kops/v1alpha2, kind: SSHCredential, metadata: {name: k%d}, spec: {publicKey: x}}\n"
	long := strings.Repeat("x", 5000)
	for want, text := range map[string]string{
		"big.yaml:1: is nested more than 100 levels":  "spec: &self {<<: *self}",
		"big.yaml:2002: holds more than 1000 objects": numbered(maxObjects+1, key),
		"spec.additionalSans: has more than 2000":     inCluster("additionalSans: [" + numbered(maxItems+1, "a%d,") + "]"),
		"spec.cloudLabels: has more than 2000":        inCluster("cloudLabels: {" + numbered(maxItems+1, "a%d: b,") + "}"),
		"more than 200000 values":                     "- &a [" + numbered(1000, "%d,") + "]" + strings.Repeat("\n- *a", 200),
		"xx: has a path of more than 512 characters":  inCluster("cloudLabels: {? " + long + ": a}"),
		`xx" is neither true nor false`:               inCluster("encryptionConfig: " + long),
		"more than 100 mistakes":                      inCluster(numbered(5000, "f%d: 1\n  ")),
	} {
		_, err := Decode("big.yaml", []byte(text))
		if got := fmt.Sprint(err); !strings.Contains(got, want) || len(got) > len(long) {
			t.Errorf("got %d bytes, %.300q; want a short %q", len(got), got, want)
		}
	}
	// A cluster that has grown from several files stays readable.
	equal(t, len(must(UnmarshalSet([]byte(shop()+numbered(maxObjects+1, key)))).Credentials), maxObjects+1)
}

func FuzzCreate(f *testing.F) {
	f.Add(shop())
	f.Add(inCluster("kubeDNS: {tolerations: [{key: a, seconds: 1.5}]}"))
	f.Fuzz(func(t *testing.T, text string) {
		sets, err := create("fuzz.yaml", text)
		if err != nil {
			return
		}
		for _, set := range sets {
			set.Unhonoured()
			equal(t, string(must(UnmarshalSet(set.Marshal())).Marshal()), string(set.Marshal()))
		}
	})
}
