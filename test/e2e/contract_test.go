package e2e

import (
	"context"
	"crypto/rand"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/prusik-k8s/prusik/internal/asset"
	"github.com/prusik-k8s/prusik/internal/manifest"
	"github.com/prusik-k8s/prusik/internal/provider/local"
	"github.com/prusik-k8s/prusik/internal/provider/providertest"
	"github.com/prusik-k8s/prusik/internal/revision"
	"github.com/prusik-k8s/prusik/internal/store"
)

// The instances really boot. With no orders in the store, their agents get no further.
func TestLocalProviderKeepsTheContract(t *testing.T) {
	t.Setenv("PRUSIK_OFFLINE", "1")
	t.Setenv("PRUSIK_LOCAL_DIR", t.TempDir())
	shape := withControlPlanes(3)
	objects := must(manifest.Decode("cluster.yaml", []byte(shape.Manifest())))
	set := must(manifest.Merge(nil, objects, manifest.Create, time.Now()))[shape.Name]
	state, cache := must(store.Open(t.Context(), "file://"+t.TempDir())), must(asset.DefaultCache())
	agent := must(cache.AddProgram("prusik-node", "../../bin/prusik-node"))
	revise := func(machineType string) string {
		node := revision.Node{Group: "nodes", Agent: agent, Machine: revision.Machine{Type: machineType, Arch: runtime.GOARCH}}
		check(state.Cluster(shape.Name).Node(node.ID()).Create(t.Context(), node))
		return node.ID()
	}
	p := must(local.New(local.Options{
		Cluster: shape.Name, UID: strings.ToLower(rand.Text()[:10]), Store: state.URL, Cache: cache.Dir,
		Program: func() (string, error) { return filepath.Join(cache.Path(agent), agent.Name), nil },
	}))
	t.Cleanup(func() {
		ctx := context.Background()
		check(must(p.PlanDestroy(ctx)).Apply(ctx, func(context.Context) error { return nil }))
	})
	providertest.Run(t, providertest.Fixture{Provider: p, Set: set, Group: "nodes", Old: revise("t3.small"), New: revise("t3.medium")})
}
