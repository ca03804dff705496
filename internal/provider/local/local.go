// Package local is the provider that runs real Kubernetes on one Linux machine.
// A daemon plays each cluster's cloud; this package is the operator's end of it.
package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/prusik-k8s/prusik/internal/fleet"
	"github.com/prusik-k8s/prusik/internal/provider"
	"github.com/prusik-k8s/prusik/internal/provider/local/api"
	"github.com/prusik-k8s/prusik/internal/trace"
	"github.com/prusik-k8s/prusik/internal/wire"
)

// Provider is one local cluster's cloud.
type Provider struct {
	config api.Config
	client wire.Client
	// program returns the path of prusik-node, which is also the daemon.
	program func() (string, error)
}

// Options says which cluster a Provider is for.
type Options struct {
	Cluster, UID string
	// Store is the state store's URL, and Cache the asset cache's folder.
	Store, Cache string
	Offline      bool
	// Program returns a path of prusik-node that stays valid while the cluster runs.
	Program func() (string, error)
}

// New returns the provider of a cluster. It starts nothing.
func New(o Options) (*Provider, error) {
	base, err := filepath.Abs(cmp.Or(os.Getenv("PRUSIK_LOCAL_DIR"), "/var/lib/prusik"))
	if err != nil {
		return nil, err
	}
	cache, err := filepath.Abs(o.Cache)
	if err != nil {
		return nil, err
	}
	dir := api.Dir(filepath.Join(base, fmt.Sprintf("%.100s-%s", o.Cluster, o.UID)))
	config := api.Config{Cluster: o.Cluster, UID: o.UID, Dir: dir, Store: o.Store, Cache: cache, Offline: o.Offline}
	return &Provider{config: config, client: wire.Unix(config.Socket()), program: o.Program}, nil
}

// call tells a daemon that is not there from one that refuses.
func call[Request, Reply any](ctx context.Context, p *Provider, m wire.Method[Request, Reply], request Request) (Reply, error) {
	began := time.Now()
	reply, err := m.Call(ctx, p.client, request)
	trace.Call(ctx, "local", string(m), began, trace.Result(err))
	if failure, ok := errors.AsType[*net.OpError](err); ok && failure.Op == "dial" && ctx.Err() == nil {
		if errors.Is(err, os.ErrPermission) {
			return reply, errNotRoot
		}
		return reply, fmt.Errorf("%w: start it with `prusik update cluster %s --yes`", provider.ErrAbsent, p.config.Cluster)
	}
	return reply, err
}

func do[Request any](ctx context.Context, p *Provider, m wire.Method[Request, wire.None], request Request) error {
	_, err := call(ctx, p, m, request)
	return err
}

// Endpoint implements provider.Provider.
func (p *Provider) Endpoint(ctx context.Context) (string, error) {
	return call(ctx, p, api.Endpoint, wire.None{})
}

// PutGroup implements provider.Provider.
func (p *Provider) PutGroup(ctx context.Context, group fleet.Group) error {
	return do(ctx, p, api.PutGroup, group)
}

// DeleteGroup implements provider.Provider.
func (p *Provider) DeleteGroup(ctx context.Context, name string) error {
	return do(ctx, p, api.DeleteGroup, name)
}

// CreateVolume implements provider.Provider. A local volume is in reach of every subnet.
func (p *Provider) CreateVolume(ctx context.Context, name, _ string) error {
	return do(ctx, p, api.CreateVolume, name)
}

// DeleteVolume implements provider.Provider.
func (p *Provider) DeleteVolume(ctx context.Context, name string) error {
	return do(ctx, p, api.DeleteVolume, name)
}

// List implements provider.Provider.
func (p *Provider) List(ctx context.Context) (fleet.Fleet, error) {
	return call(ctx, p, api.List, wire.None{})
}

// Launch implements provider.Provider.
func (p *Provider) Launch(ctx context.Context, launch fleet.Launch) error {
	return do(ctx, p, api.Launch, launch)
}

// Admit implements provider.Provider.
func (p *Provider) Admit(ctx context.Context, instance, old string) error {
	return do(ctx, p, api.Admit, api.Swap{New: instance, Old: old})
}

// Terminate implements provider.Provider.
func (p *Provider) Terminate(ctx context.Context, instance string) error {
	return do(ctx, p, api.Terminate, instance)
}

// Shrink implements provider.Provider.
func (p *Provider) Shrink(ctx context.Context, instance string) error {
	return do(ctx, p, api.Shrink, instance)
}

// Pin implements provider.Provider.
func (p *Provider) Pin(ctx context.Context, group, revision string) error {
	return do(ctx, p, api.Pin, api.Pinning{Group: group, Revision: revision})
}

// Console implements provider.Provider.
func (p *Provider) Console(_ context.Context, instance string) (string, error) {
	text, err := os.ReadFile(p.config.Dir.Console(filepath.Base(instance)))
	return string(text), err
}
