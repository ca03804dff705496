package manifest

import "testing"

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
