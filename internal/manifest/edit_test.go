package manifest

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestEditCluster(t *testing.T) {
	before := setOf(shop()).Cluster
	after := must(before.Edit([]string{
		"cluster.spec.kubernetesVersion=1.34.3",
		"spec.etcdClusters[*].version=3.6",
		"spec.subnets[1]={name: west, zone: b, type: Private}",
		"spec.additionalSANs=a.example.com,b.example.com",
		"spec.networking.calico={}",
	}, []string{"spec.subnets[0].cidr", "spec.kubelet.maxPods"}))
	equal(t, after.Spec.KubernetesVersion, "1.34.3")
	equal(t, after.Spec.EtcdClusters[1].Version, "3.6")
	equal(t, after.Spec.Subnets, []Subnet{{Name: "east", Zone: "local-a", Type: "Private"}, {Name: "west", Zone: "b", Type: "Private"}})
	equal(t, after.Spec.AdditionalSANs, []string{"a.example.com", "b.example.com"})
	equal(t, after.Spec.Networking, "calico")
	equal(t, after.get("spec", "kubelet"), nil)
	equal(t, YAML(before), YAML(setOf(shop()).Cluster))
}

func TestEditGroup(t *testing.T) {
	got := must(setOf(shop()).Group("web").Edit(
		[]string{"spec.maxSize=9", "spec.nodeLabels.example.com/new=true"}, []string{"spec.nodeLabels.on-demand"}))
	want := setOf(shop("maxSize: 5", "maxSize: 9", `on-demand: "false"`, `example.com/new: "true"`)).Group("web")
	equal(t, string(YAML(got)), string(YAML(want)))
}

func TestUnsetCountsItemsAsTheyWere(t *testing.T) {
	web := must(setOf(shop()).Group("web").Edit([]string{"spec.suspendProcesses=a,b,c"}, nil))
	got := must(web.Edit(nil, []string{"spec.suspendProcesses[0]", "spec.suspendProcesses[1]", "spec.suspendProcesses[0]"}))
	equal(t, got.Spec.SuspendProcesses, []string{"c"})
}

func TestEditMistakes(t *testing.T) {
	web := setOf(shop()).Group("web")
	for assignment, want := range map[string]string{
		"spec.maxSise=1":          "InstanceGroup/web: spec.maxSise: unknown field; did you mean maxSize?",
		"spec.maxSize=many":       "not a whole number",
		"spec.maxSize=1":          "less than minSize",
		"spec.maxSize":            "has no value",
		"spec.maxSize.x=1":        "as a whole",
		"spec.taints[5]=a":        "is a list of 1",
		"spec.kubelet={":          "not a YAML value",
		"spec.subnets=":           "is required",
		"spec.cloudLabels.\xff=x": "not UTF-8",
		"image=x":                 "did you mean spec.image?",
		"metadata.name=new":       "cannot rename",
	} {
		_, err := web.Edit([]string{assignment}, nil)
		wantErrors(t, err, want)
	}
}

// An edit is refused, or gives a cluster that reads back the same. Either way it leaves the original alone.
func FuzzEdit(f *testing.F) {
	for _, seed := range [][2]string{
		{"spec.etcdClusters[*].version=3.6.12,spec.cloudLabels=a=b", "spec.subnets[0].cidr"},
		{"cluster.spec.kubeDNS.affinity={a: [1, b]}", "spec.networking"},
		{"spec.hooks[0].requires=a,b", "spec.api.access"},
		{"spec.cloudProvider.aws={}", "metadata.labels.a"},
	} {
		f.Add(seed[0], seed[1])
	}
	original := setOf(shop()).Cluster
	before := string(YAML(original))
	f.Fuzz(func(t *testing.T, set, unset string) {
		for _, edit := range [][2][]string{{{set}, nil}, {nil, {unset}}, {{set}, {unset}}} {
			if edited, err := original.Edit(edit[0], edit[1]); err == nil {
				equal(t, string(YAML(decoded(string(YAML(edited))).All()...)), string(YAML(edited)))
			}
		}
		equal(t, string(YAML(original)), before)
	})
}

// Every plain field of a block can be set to any value of its type, and be unset again.
func TestAnyFieldIsSetAndUnset(t *testing.T) {
	r := randomValues{rand.New(rand.NewPCG(1, 0))}
	group := setOf(shop()).Group("web").written()
	checked := 0
	schema()[KindInstanceGroup].walk("", func(path string, f *field) {
		keys := strings.Split(path, ".")
		if keys[0] != "spec" || f.typ.shape != scalarShape || f.required || strings.Contains(path, "[") {
			return
		}
		checked++
		text := fmt.Sprint(r.value(f.typ))
		set, setErrs := group.edit([]string{path + "=" + text}, nil)
		unset, unsetErrs := set.written().edit(nil, []string{path})
		if got := set.written().get(keys...); fmt.Sprint(got) != text || unset.written().get(keys...) != nil {
			t.Errorf("%s=%q gave %q, with errors %v and %v", path, text, got, setErrs, unsetErrs)
		}
	})
	if checked < 100 {
		t.Errorf("only %d fields were tried", checked)
	}
}
