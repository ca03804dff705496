package instance

import (
	"context"
	"net/netip"
	"time"

	"github.com/prusik-k8s/prusik/internal/asset"
	"github.com/prusik-k8s/prusik/internal/fleet"
	"github.com/prusik-k8s/prusik/internal/store"
)

// Cloud is what an agent needs of its provider.
type Cloud interface {
	Platform() Platform
	// Self describes this instance as it is now.
	Self(ctx context.Context) (Identity, error)
	// ControlPlane returns the cluster's live control-plane instances.
	ControlPlane(ctx context.Context) ([]fleet.Instance, error)
	// Prove returns evidence that this instance made the request with that digest.
	Prove(ctx context.Context, digest []byte) (proof string, err error)
	// KubeletFlags returns, as name=value, flags that the machine calls for. The manifest's own win.
	KubeletFlags(machineType string) ([]string, error)
	Privileged
}

// Privileged is the part of a Cloud that only control-plane instances may use.
type Privileged interface {
	// Instances returns the cluster's live instances, with their volumes, in a stable order.
	Instances(ctx context.Context) ([]fleet.Instance, error)
	// Attach takes a volume that no other instance has, and returns where it is mounted.
	Attach(ctx context.Context, volume string) (dir string, err error)
	// Verify returns the live instance of this cluster that gave a proof.
	Verify(ctx context.Context, proof string, digest []byte) (fleet.Instance, error)
	// ProviderID returns an instance's name in its Node's spec.
	ProviderID(i fleet.Instance) string
	// Route has the network send a range of pod addresses to an instance.
	Route(ctx context.Context, instance string, pods netip.Prefix) error
	// TendRoutes removes the routes into the cluster's pod range whose instances have gone.
	TendRoutes(ctx context.Context, pods netip.Prefix) error
	// Publish points a name in the cloud's DNS at these instances.
	Publish(ctx context.Context, name string, servers []fleet.Instance) error
}

// Platform is what does not change while an instance runs.
type Platform struct {
	Store store.Cluster
	Cache *asset.Cache
	// Poll is how often to read the orders while an operator watches, and Heartbeat how often to report then.
	Poll, Heartbeat time.Duration
	// Patience is how long a staged instance retries a step, such as finding the API, before it tells the roll to stop waiting.
	Patience time.Duration
}

// Identity is an instance's own description.
type Identity struct {
	fleet.Instance
	// Assigned is the volume that the instance was launched for, if any.
	Assigned string
	// Balancer holds the addresses of the API's load balancer.
	Balancer []netip.Addr
	// Registry is the URL of a mirror of all registries, for an instance that can reach none itself.
	Registry string
}
