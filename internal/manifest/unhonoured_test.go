package manifest

import (
	"reflect"
	"slices"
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
		{shop("cloudProvider: local", "channel: alpha\n  cloudProvider: gce"), "refuse spec.cloudProvider"},
		{inWeb("fileAssets: [{name: motd, content: hi}]"), ""},
		{inWeb("sysctlParameters: [vm.swappiness=1]"), "refuse spec.sysctlParameters"},
		{inCluster("hooks: [{manifest: ExecStart=/bin/true}]"), "refuse spec.hooks"},

		{onAWS(inWeb("sysctlParameters: [vm.swappiness=1]")), ""},
		{onAWS(inWeb("maxPrice: 0.10")), ""},
		{onAWS(inCluster("networking: {calico: {majorVersion: v3, mtu: 8981}}")), ""},
		{onAWS(inCluster("networking: {calico: {version: v3.20.0}}")), "refuse spec.networking.calico.version"},
		{onAWS(inCluster("networking: {cilium: {enableNodePort: true, ipam: eni}}")), "note spec.networking.cilium.enableNodePort, refuse spec.networking.cilium.ipam"},
		{onAWS(inCluster("networking: {weave: {}}")), "refuse spec.networking.weave"},
		{onAWS(inCluster("nodeTerminationHandler: {enableSQSTerminationDraining: true}")), "refuse spec.nodeTerminationHandler.enableSQSTerminationDraining"},
		{onAWS(inCluster("nodeTerminationHandler: {enabled: false, enableSQSTerminationDraining: true}")), ""},
		{onAWS(inWeb("instanceInterruptionBehavior: terminate")), ""},
		{onAWS(inWeb("instanceInterruptionBehavior: stop")), "refuse spec.instanceInterruptionBehavior"},
		{onAWS(shop("name: one", "name: one\n      encryptedVolume: false")), "note spec.etcdClusters[0].etcdMembers[0].encryptedVolume"},
		{onAWS(inWeb("compressUserData: true")), "note spec.compressUserData"},
		{onAWS(inWeb("instanceProtection: false")), ""},
		{onAWS(inWeb("instanceProtection: true")), "refuse spec.instanceProtection"},
		{onAWS(inWeb("mixedInstancesPolicy: {instanceRequirements: {}}")), "refuse spec.mixedInstancesPolicy.instanceRequirements"},
		{onAWS(inCluster("docker: {logDriver: json-file}")), "note spec.docker"},
		{onAWS(inCluster("iam: {legacy: false}")), ""},
		{onAWS(inCluster("iam: {legacy: true}")), "refuse spec.iam.legacy"},
		{onAWS(inCluster("cloudControllerManager: {}")), ""},
		{onAWS(inCluster("cloudControllerManager: {logLevel: 4}")), "refuse spec.cloudControllerManager"},
		{onAWS(inCluster("cloudConfig: {awsEBSCSIDriver: {enabled: true}}")), ""},
		{onAWS(inCluster("topology: {masters: private, nodes: public}")), "note spec.topology.nodes"},
		{onAWS(shop("role: Node", "role: Bastion")), ""},
		{onAWS(shop("role: Node", "role: APIServer")), "refuse spec.role"},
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
			if !honouredSomewhere(f) || view.Kind() != reflect.Struct {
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
	check(schema()["Networking"], reflect.TypeFor[PodNetwork]())
	check(schema()["GroupSpec"], reflect.TypeFor[GroupSpec]())
}

// honouredSomewhere reports whether a provider honours the field or, if it is a block, anything inside it.
func honouredSomewhere(f *field) bool {
	_, local := f.verdicts[CloudLocal]
	_, aws := f.verdicts[CloudAWS]
	return (!local || !aws) && (f.typ.fields == nil || slices.ContainsFunc(f.typ.fields, honouredSomewhere))
}
