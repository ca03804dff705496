package manifest

import (
	"reflect"
	"strings"
	"testing"
)

func TestUnhonoured(t *testing.T) {
	for _, tt := range []struct{ text, want string }{
		{shop(), ""},
		{inCluster("hooks: []"), ""},
		{inCluster("metricsServer: {enabled: false}"), ""},
		{inCluster("metricsServer: {enabled: true}"), "refuse spec.metricsServer"},
		{inCluster("networking: {calico: {}}"), "refuse spec.networking.calico"},
		{inCluster("kubeProxy: {enabled: true, cpuRequest: 1}"), "note spec.kubeProxy.cpuRequest"},
		{inCluster("iam: {legacy: false}"), "note spec.iam"},
		{inWeb("rollingUpdate: {drainAndTerminate: false}"), "refuse spec.rollingUpdate.drainAndTerminate"},
		{inWeb("maxPrice: 0.10"), "note spec.maxPrice"},
		{shop("role: Node", "role: Bastion"), "refuse spec.role"},
		{shop("name: events", "name: cilium"), "refuse spec.etcdClusters[1].name"},
		{shop("cloudProvider: local", "channel: alpha\n  cloudProvider: aws"), "refuse spec.cloudProvider"},
	} {
		var got []string
		for _, n := range setOf(tt.text).Unhonoured() {
			got = append(got, map[bool]string{true: "refuse ", false: "note "}[n.Refuse]+n.Path)
		}
		equal(t, strings.Join(got, ", "), tt.want)
	}
}

// A field with no verdict that the typed view lacks would be dropped silently.
func TestHonouredFieldsReachTheView(t *testing.T) {
	var check func(typ *valueType, view reflect.Type)
	check = func(typ *valueType, view reflect.Type) {
		for view.Kind() == reflect.Pointer || view.Kind() == reflect.Slice {
			view = view.Elem()
		}
		if typ.shape == listShape {
			typ = typ.elem
		}
		for _, f := range typ.fields {
			if f.verdict != nil || view.Kind() != reflect.Struct {
				continue
			}
			if inner, ok := view.FieldByNameFunc(func(name string) bool { return strings.EqualFold(name, f.name) }); ok {
				check(f.typ, inner.Type)
			} else {
				t.Errorf("%s.%s is honoured, but %s has no such field", typ.name, f.name, view)
			}
		}
	}
	check(schema()["ClusterSpec"], reflect.TypeFor[ClusterSpec]())
	check(schema()["GroupSpec"], reflect.TypeFor[GroupSpec]())
}
