package daemon

import (
	"errors"
	"io/fs"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/prusik-k8s/prusik/internal/blob"
	"github.com/prusik-k8s/prusik/internal/blob/gateway"
	"github.com/prusik-k8s/prusik/internal/fleet"
	"github.com/prusik-k8s/prusik/internal/provider/local/api"
	"github.com/prusik-k8s/prusik/internal/store"
	"github.com/prusik-k8s/prusik/internal/wire"
)

// lendToWorker returns a cloud with a worker and a control plane, and the worker's way to it.
func lendToWorker(t *testing.T, secret string) (*cloud, wire.Client) {
	c := &cloud{
		config: api.Config{Dir: api.Dir(t.TempDir())}, store: store.Cluster{Bucket: blob.OpenDir(t.TempDir())}, secret: []byte(secret),
		running: map[string]*running{
			"i-1": {Instance: &fleet.Instance{ID: "i-1", State: fleet.Running}},
			"i-2": {Instance: &fleet.Instance{ID: "i-2", State: fleet.Running, ControlPlane: true}},
		},
	}
	server := httptest.NewServer(c.guestCalls(c.running["i-1"]))
	t.Cleanup(server.Close)
	return c, wire.Client{HTTP: server.Client(), URL: server.URL}
}

func TestAWorkerGetsOnlyWhatIsItsOwn(t *testing.T) {
	c, worker := lendToWorker(t, "ours")
	ctx, files := t.Context(), gateway.Client(worker.HTTP, worker.URL+api.StorePath)
	read := func(key string) error { _, _, err := blob.Read(ctx, files, key); return err }
	write := func(key string) error { _, err := blob.Write(ctx, files, key, nil, blob.Any); return err }
	if err := errors.Join(write("reports/workers/i-1.json"), c.createVolume("etcd")); err != nil {
		t.Fatal(err)
	}
	for n, err := range []error{
		read("keys.json"), read("secrets.json"), read("backups/a.db.gz"),
		write("orders.json"), write("reports/workers/i-3.json"), write("reports/control-plane/i-1.json"),
	} {
		if !errors.Is(err, fs.ErrPermission) {
			t.Errorf("call %d gave %v", n, err)
		}
	}
	_, attachErr := api.Attach.Call(ctx, worker, "etcd")
	_, routeErr := api.Route.Call(ctx, worker, api.Routing{Instance: "i-1"})
	for _, err := range []error{attachErr, routeErr} {
		if err == nil || !strings.Contains(err.Error(), "may not") {
			t.Errorf("a control plane's call gave %v", err)
		}
	}
}

func TestAProofHoldsForOneInstanceAndOneRequest(t *testing.T) {
	c, worker := lendToWorker(t, "ours")
	other, _ := lendToWorker(t, "theirs")
	keys := []byte("keys")
	genuine, err := api.Prove.Call(t.Context(), worker, keys)
	if i, verifyErr := c.verify(t.Context(), api.Claim{Proof: genuine, Digest: keys}); i.ID != "i-1" {
		t.Fatalf("a worker is taken for %+v: %v", i, errors.Join(err, verifyErr))
	}
	for name, claim := range map[string]api.Claim{
		"replayed for other keys": {Proof: genuine, Digest: []byte("other keys")},
		"naming another instance": {Proof: strings.Replace(genuine, "i-1", "i-2", 1), Digest: keys},
		"from another cluster":    {Proof: other.proof("i-1", keys), Digest: keys},
		"of an ended instance":    {Proof: c.proof("i-0", keys), Digest: keys},
	} {
		if i, err := c.verify(t.Context(), claim); err == nil {
			t.Errorf("a proof %s is taken for %s", name, i.ID)
		}
	}
}
