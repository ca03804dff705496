package manifest

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func TestMergeModes(t *testing.T) {
	stored := must(Merge(must(create("", shop())), decoded(shop("maxSize: 5", "maxSize: 6")), Replace, noon))
	web := func(oldNew ...string) *Objects { return &Objects{Groups: decoded(shop(oldNew...)).Groups[1:]} }
	stale := web("name: web", "name: web\n  generation: 1")
	for _, tt := range []struct {
		in   *Objects
		mode Mode
		want []string
	}{
		{web(), Create, []string{"already exists"}},
		{web(), Replace, nil},
		{web("name: web", "name: api"), Create, nil},
		{web("name: web", "name: api"), Replace, []string{"does not exist"}},
		{web("name: web", "name: api"), ForceReplace, nil},
		{stale, Replace, []string{"generation 1, but 2 is stored"}},
		{stale, ForceReplace, nil},
		{web("name: web", "name: web\n  generation: 1", "maxSize: 5", "maxSize: 6"), Replace, nil},
		{web("shop.k8s.local\n  name: web", "other\n  name: web"), Create, []string{`no cluster "other"`}},
		{web("shop.k8s.local\n  name: web", "\n  name: web"), Create, []string{"say which cluster"}},
		{&Objects{Groups: append(web().Groups, web().Groups...)}, Replace, []string{"defined twice, first at shop.yaml:43"}},
	} {
		_, err := Merge(stored, tt.in, tt.mode, noon)
		wantErrors(t, err, tt.want...)
	}
}

func TestMergeStampsAndLeavesItsInputs(t *testing.T) {
	stored, in := must(create("", shop())), decoded(shop("maxSize: 5", "maxSize: 6"))
	snapshot := func() string { return string(stored[shopName].Marshal()) + string(YAML(in.All()...)) }
	before := snapshot()
	set := must(Merge(stored, in, Replace, noon.Add(time.Hour)))[shopName]
	equal(t, snapshot(), before)
	equal(t, set.Cluster.Metadata.Generation, int64(1))
	equal(t, set.Group("web").Metadata.Generation, int64(2))
	equal(t, set.Group("web").Metadata.CreationTimestamp, noon)
}

func TestMergeLabelsGroupsOfALoneCluster(t *testing.T) {
	in := decoded(strings.ReplaceAll(shop(), "  labels:\n    kops.k8s.io/cluster: shop.k8s.local\n", ""))
	equal(t, in.ClusterNames(), []string{shopName})
	set := must(Merge(nil, in, Create, noon))[shopName]
	equal(t, set.Group("web").Metadata.Labels[ClusterLabel], shopName)
}

func TestSubnetRangesAreAssignedOnce(t *testing.T) {
	var stored map[string]*Set
	ranges := func(before string) string {
		stored = must(Merge(stored, decoded(shop("  - cidr: 172.20.32.0/19\n", before+"  -\n")), ForceReplace, noon))
		var out []string
		for _, subnet := range must(UnmarshalSet(stored[shopName].Marshal())).Cluster.Spec.Subnets {
			out = append(out, fmt.Sprint(subnet.Name, " ", subnet.CIDR))
		}
		return strings.Join(out, ", ")
	}
	equal(t, ranges(""), "east 172.20.32.0/19")
	equal(t, ranges("  - {name: west, zone: b, type: Private}\n  - {name: door, zone: b, type: Utility}\n"),
		"west 172.20.64.0/19, door 172.20.0.0/22, east 172.20.32.0/19")
}
