package cluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/prusik-k8s/prusik/internal/blob"
	"github.com/prusik-k8s/prusik/internal/fleet"
	"github.com/prusik-k8s/prusik/internal/kops/kopstest"
	"github.com/prusik-k8s/prusik/internal/manifest"
	"github.com/prusik-k8s/prusik/internal/pki"
	"github.com/prusik-k8s/prusik/internal/provider"
	"github.com/prusik-k8s/prusik/internal/release"
	"github.com/prusik-k8s/prusik/internal/revision"
	"github.com/prusik-k8s/prusik/internal/rollout"
	"github.com/prusik-k8s/prusik/internal/store"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got error %v, want %q", err, text)
	}
}

// stubborn is a cloud that is never waited for, and whose one instance stays.
type stubborn struct{ provider.Provider }

func (stubborn) Pace() rollout.Pace                       { return rollout.Pace{} }
func (stubborn) Endpoint(context.Context) (string, error) { return "https://127.0.0.1:1", nil }
func (stubborn) Terminate(context.Context, string) error  { return errors.New("it is protected") }
func (stubborn) List(context.Context) (fleet.Fleet, error) {
	return fleet.Fleet{Instances: []fleet.Instance{{ID: "i-1", State: fleet.Running}}}, nil
}

// founded returns a cluster that is only in a store, under its lease, and gives the test a kubeconfig of its own.
func founded(t *testing.T) *Cluster {
	const name = "a.k8s.local"
	ctx := t.Context()
	t.Setenv("KUBECONFIG", filepath.Join(t.TempDir(), "config"))
	s := must(store.Open(ctx, "file://"+t.TempDir()))
	must(0, Store(ctx, s, must(manifest.Generate(manifest.Options{Name: name, KubernetesVersion: "1.34.3"})), nil, manifest.Create))
	c := must(Open(ctx, s, name, Operator{Say: func(string) {}}))
	writer := must(c.Files.Lock(ctx, "test", nil))
	t.Cleanup(func() { writer.Unlock(ctx) })
	c.writer, c.State = writer, &writer.State
	must(0, c.makeIdentity(ctx))
	c.State.Founded, c.known, c.knownUID = true, stubborn{}, c.State.UID
	prove(ctx, c, wanted(ctx, c))
	return c
}

// wanted builds the manifest with the keys as they are now, and no programs.
func wanted(ctx context.Context, c *Cluster) revision.Bundle {
	return must(revision.Build(c.Set, revision.Inputs{Version: release.Default(), Trust: must(c.trust(ctx))}))
}

// prove leaves the store as a finished roll does.
func prove(ctx context.Context, c *Cluster, b revision.Bundle) {
	must(0, errors.Join(c.Files.PutBundle(ctx, b), c.settle(ctx, b.Revision, b.Revision), c.writer.Save(ctx)))
}

func TestTheAPIServerIsAURL(t *testing.T) {
	c := founded(t)
	for _, bare := range []string{"127.0.0.1:8443", "localhost:8443", "localhost"} {
		_, err := c.restConfig(t.Context(), Access{Server: bare})
		wantError(t, err, "is not a URL")
		_, err = c.ExportKubeconfig(t.Context(), Export{Access: Access{Server: bare}})
		wantError(t, err, "is not a URL")
	}
	if host := must(c.restConfig(t.Context(), Access{Server: "https://localhost:8443/"})).Host; host != "https://localhost:8443" {
		t.Errorf("probes would add their paths to %s", host)
	}
}

func TestExportMakesAnInsecureEntrySecure(t *testing.T) {
	c := founded(t)
	must(0, os.WriteFile(os.Getenv("KUBECONFIG"), []byte("clusters: [{name: "+c.Name+", cluster: {insecure-skip-tls-verify: true}}]"), 0o600))
	must(c.ExportKubeconfig(t.Context(), Export{Admin: time.Hour}))
	if _, err := c.client(t.Context(), Access{UseKubeconfig: true}); err != nil {
		t.Error(err)
	}
}

func TestAnInstanceThatWillNotEndIsNamedWithTheCause(t *testing.T) {
	err := founded(t).terminateAll(t.Context(), stubborn{}, func(fleet.Instance) (bool, error) { return true, nil })
	wantError(t, err, "terminating i-1: it is protected")
}

type refusing struct{ blob.Bucket }

func (refusing) Get(context.Context, string) (io.ReadCloser, blob.Version, error) {
	return nil, blob.Absent, errors.New("access denied")
}

func TestABackupThatCannotBeReadIsNotCalledDamaged(t *testing.T) {
	c := &Cluster{Files: store.Cluster{Bucket: refusing{}}}
	wantError(t, c.checkSnapshot(t.Context(), "b"), "reading backup b: access denied")
	c.Files.Bucket = blob.OpenDir(t.TempDir())
	wantError(t, c.checkSnapshot(t.Context(), "b"), "backup b is damaged")
}

func TestASecretHoldsAnObject(t *testing.T) {
	c := founded(t)
	for _, content := range []string{"", "\n", "# to do\n", "null"} {
		wantError(t, c.PutSecret(t.Context(), revision.EncryptionConfig, []byte(content), true), "holds no JSON or YAML object")
	}
}

func TestImportKeepsTheKeysOfAClusterThatLacksItsManifest(t *testing.T) {
	c := founded(t)
	dir := strings.TrimPrefix(c.store.URL, "file://")
	theirs := kopstest.Cluster{T: t, Root: blob.OpenDir(dir), Name: c.Name}
	theirs.PutManifest(string(c.Set.Marshal()))
	for _, name := range []string{pki.KubernetesCA, pki.ServiceAccount} {
		theirs.PutKeyset(name, "1", pki.Keypair{ID: "1", Pair: must(pki.Generate(name)).Pair})
	}
	_, err := PlanImport(t.Context(), c.store, c.store, c.Name, ImportOptions{})
	wantError(t, err, "another cluster named")
	must(0, os.Remove(fmt.Sprintf("%s/prusik/manifests/%s.yaml", dir, c.Name)))
	_, err = PlanImport(t.Context(), c.store, c.store, c.Name, ImportOptions{})
	wantError(t, err, "only its manifest is missing")
}
