package store

import (
	"strings"
	"testing"

	"github.com/prusik-k8s/prusik/internal/blob"
	"github.com/prusik-k8s/prusik/internal/control"
	"github.com/prusik-k8s/prusik/internal/fleet"
)

var worker, seated = fleet.Instance{ID: "i-1"}, fleet.Instance{ID: "i-2", ControlPlane: true}

// Whatever a worker writes, the others' reports are read, and it says nothing of the control plane.
func FuzzAWorkerSpeaksOnlyOfItself(f *testing.F) {
	const all = `{"beat": 7, "snapshot": {"id": "a"}, "addons": {"id": "a"}, "api": {"serving": true}, "etcd": [{"leader": true}], "dataLost": true}`
	for _, seed := range []string{all, all[:20], "", "null", `{"faults": [{"code": "none"}], "expires": 1}`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, written string) {
		reports := reportsAfter(t, written, all)
		if r := reports[worker.ID]; r.Snapshot != (control.Result{}) || r.Addons != (control.Result{}) || r.API.Serving || r.Etcd[0].Leader || r.DataLost {
			t.Errorf("the worker's report is %+v", r)
		}
		if r := reports[seated.ID]; r.Snapshot.ID != "a" {
			t.Errorf("the control plane's report is %+v", r)
		}
	})
}

func TestAWorkersDamagedReportIsItsFault(t *testing.T) {
	for _, written := range []string{"", `{"tested": true, "joi`, `{"tested": true, "failure": "` + strings.Repeat("x", maxFromAgent) + `"}`} {
		if r := reportsAfter(t, written, "{}")[worker.ID]; r.Tested || !strings.Contains(r.Problem(), "cannot be read") {
			t.Errorf("%.30q reads as %.200v", written, r.Problem())
		}
	}
}

func reportsAfter(t *testing.T, byWorker, byControlPlane string) map[string]control.Report {
	c := Cluster{Bucket: &memory{
		data:     map[string][]byte{reportKey(worker): []byte(byWorker), reportKey(seated): []byte(byControlPlane)},
		versions: map[string]blob.Version{reportKey(worker): "1", reportKey(seated): "1"},
	}}
	reports, err := c.Reports(t.Context(), []fleet.Instance{worker, seated})
	if err != nil {
		t.Fatal(err)
	}
	return reports
}
