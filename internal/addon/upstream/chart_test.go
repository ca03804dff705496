package upstream

import (
	"os"
	"path"
	"strings"
	"testing"

	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/engine"

	"github.com/prusik-k8s/prusik/internal/release"
)

// wantAsHelm renders a chart here and with Helm, which also checks the values against the chart's schema.
func wantAsHelm(t *testing.T, chartPath string, minor int, s settings) {
	t.Helper()
	j := job{Cluster: Cluster{Version: release.Version{Minor: minor}}, path: chartPath}
	got := must(j.expand("demo", s))

	chart := must(loader.Load(chartPath))
	server := &chartutil.Capabilities{KubeVersion: chartutil.KubeVersion{Version: "v" + j.Version.String()}, APIVersions: chartutil.VersionSet(served)}
	options := chartutil.ReleaseOptions{Name: "demo", Namespace: "kube-system", Revision: 1, IsInstall: true}
	compared := 0
	for file, want := range must(engine.Render(chart, must(chartutil.ToRenderValues(chart, must(s.values()), options, server)))) {
		// The load balancer controller's chart makes new keys each time, which are then taken out.
		if path.Ext(file) != ".yaml" || strings.Contains(want, "tls.key: ") {
			continue
		}
		if compared++; got[file] != want {
			t.Errorf("%s is\n%s\nand Helm gives\n%s", file, got[file], want)
		}
	}
	if compared == 0 {
		t.Error("Helm rendered nothing")
	}
}

func TestChartRendersAsInHelm(t *testing.T) {
	wantAsHelm(t, "testdata/chart", 33, settings{"a.given": false})
}

func TestMakersChartsRenderAsInHelm(t *testing.T) {
	dir := os.Getenv("PRUSIK_ADDON_MIRROR")
	if dir == "" {
		t.Skip("PRUSIK_ADDON_MIRROR is not set")
	}
	cache := mirror(t, dir)
	for name, releases := range pins {
		for _, p := range releases {
			if p.source.Folder == "" && path.Ext(p.source.URL) != ".tgz" {
				continue
			}
			t.Run(name+" "+p.version, func(t *testing.T) {
				s := settings{"clusterName": "a", "autoDiscovery.clusterName": "a", "hubble.enabled": false, "prometheus.enabled": true}
				wantAsHelm(t, must(cache.Document(t.Context(), p.source)), p.first, s)
			})
		}
	}
}
