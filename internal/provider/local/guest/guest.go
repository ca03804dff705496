// Package guest is the local provider as an agent sees it.
package guest

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"path/filepath"
	"runtime"
	"time"

	"golang.org/x/sys/unix"

	"github.com/prusik-k8s/prusik/internal/asset"
	"github.com/prusik-k8s/prusik/internal/blob/gateway"
	"github.com/prusik-k8s/prusik/internal/fleet"
	"github.com/prusik-k8s/prusik/internal/node/instance"
	"github.com/prusik-k8s/prusik/internal/provider/local/api"
	"github.com/prusik-k8s/prusik/internal/store"
	"github.com/prusik-k8s/prusik/internal/wire"
)

// Cloud implements instance.Cloud.
type Cloud struct{ client wire.Client }

// New returns the cloud of the instance that this process runs in.
func New() Cloud { return Cloud{client: wire.Unix(api.GuestSocket)} }

// Platform implements instance.Cloud.
func (c Cloud) Platform() instance.Platform {
	return instance.Platform{
		Store: store.Cluster{Bucket: gateway.Client(c.client.HTTP, c.client.URL+api.StorePath)},
		Cache: &asset.Cache{Dir: api.CacheMount, Offline: true},
		Poll:  100 * time.Millisecond, Heartbeat: 500 * time.Millisecond, Patience: 12 * time.Second,
	}
}

// Self implements instance.Cloud.
func (c Cloud) Self(ctx context.Context) (instance.Identity, error) {
	self, err := api.Self.Call(ctx, c.client, wire.None{})
	return instance.Identity{
		Instance: self.Instance, Assigned: self.Assigned, Balancer: []netip.Addr{self.Balancer},
		Registry: "http://" + netip.AddrPortFrom(self.Balancer, api.RegistryPort).String(),
	}, err
}

// Instances implements instance.Cloud.
func (c Cloud) Instances(ctx context.Context) ([]fleet.Instance, error) {
	f, err := api.List.Call(ctx, c.client, wire.None{})
	return f.Live(nil), err
}

// ControlPlane implements instance.Cloud.
func (c Cloud) ControlPlane(ctx context.Context) ([]fleet.Instance, error) {
	f, err := api.List.Call(ctx, c.client, wire.None{})
	return f.Live(func(i fleet.Instance) bool { return i.ControlPlane }), err
}

// Attach implements instance.Cloud.
func (c Cloud) Attach(ctx context.Context, volume string) (string, error) {
	_, err := api.Attach.Call(ctx, c.client, volume)
	return filepath.Join(api.VolumeMount, volume), err
}

// Route implements instance.Cloud.
func (c Cloud) Route(ctx context.Context, instance string, pods netip.Prefix) error {
	_, err := api.Route.Call(ctx, c.client, api.Routing{Instance: instance, Pods: pods})
	return err
}

// TendRoutes implements instance.Cloud. A local route goes with its instance's link.
func (Cloud) TendRoutes(context.Context, netip.Prefix) error { return nil }

// Publish implements instance.Cloud.
func (Cloud) Publish(context.Context, string, []fleet.Instance) error {
	return errors.New("the local provider has no DNS")
}

// Prove implements instance.Cloud.
func (c Cloud) Prove(ctx context.Context, digest []byte) (string, error) {
	return api.Prove.Call(ctx, c.client, digest)
}

// Verify implements instance.Cloud.
func (c Cloud) Verify(ctx context.Context, proof string, digest []byte) (fleet.Instance, error) {
	return api.Verify.Call(ctx, c.client, api.Claim{Proof: proof, Digest: digest})
}

// ProviderID implements instance.Cloud.
func (Cloud) ProviderID(i fleet.Instance) string { return "local:///" + i.Zone + "/" + i.ID }

// KubeletFlags implements instance.Cloud. The kubelet sees the whole host, so it reserves
// whatever the host has beyond the machine type.
func (Cloud) KubeletFlags(machineType string) ([]string, error) {
	capacity, err := fleet.CapacityOf(machineType)
	if err != nil {
		return nil, err
	}
	var host unix.Sysinfo_t
	if err := unix.Sysinfo(&host); err != nil {
		return nil, err
	}
	hostMiB := int(host.Totalram * uint64(host.Unit) >> 20)
	return []string{fmt.Sprintf("system-reserved=cpu=%d,memory=%dMi",
		max(runtime.NumCPU()-capacity.CPUs, 0), max(hostMiB-capacity.MiB, 0))}, nil
}
