package cluster

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/prusik-k8s/prusik/internal/blob"
	"github.com/prusik-k8s/prusik/internal/manifest"
	"github.com/prusik-k8s/prusik/internal/provider"
	"github.com/prusik-k8s/prusik/internal/store"
)

type talkative struct {
	provider.Provider
	console string
}

func (p talkative) Console(context.Context, string) (string, error) { return p.console, nil }

func TestTheJournalQuotesAConsoleWithoutSecrets(t *testing.T) {
	objects, _ := manifest.Generate(manifest.Options{Name: "a.k8s.local"})
	objects.Clusters[0], _ = objects.Clusters[0].Edit([]string{"spec.fileAssets=[{name: a, content: licence-hunter2}]"}, nil)
	sets, err := manifest.Merge(nil, objects, manifest.Create, time.Now())
	c := &Cluster{Set: sets["a.k8s.local"], Files: store.Cluster{Bucket: blob.OpenDir(t.TempDir())}}
	if err := errors.Join(err, c.PutSecret(t.Context(), "encryptionconfig", []byte("login: hunter2"), false)); err != nil {
		t.Fatal(err)
	}
	w := world{cluster: c, cloud: talkative{console: "+ echo licence-hunter2\nlogin: hunter2\n+ TOKEN=hunter2\nrc.local failed\n"}}
	if got := w.Console(t.Context(), "i-1"); strings.Contains(got, "hunter2") || !strings.HasSuffix(got, "rc.local failed") {
		t.Errorf("got\n%s", got)
	}
}
