package daemon

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/prusik-k8s/prusik/internal/blob/gateway"
	"github.com/prusik-k8s/prusik/internal/fleet"
	"github.com/prusik-k8s/prusik/internal/provider/local/api"
	"github.com/prusik-k8s/prusik/internal/store"
	"github.com/prusik-k8s/prusik/internal/wire"
)

// guestCalls is one instance's view of the cloud: its metadata, and the store as far as its role allows.
func (c *cloud) guestCalls(r *running) http.Handler {
	mux := http.NewServeMux()
	role := fleet.Instance{ID: r.ID, ControlPlane: r.ControlPlane}
	allowed := func(write bool, key string) bool { return store.Allowed(role, write, key) }
	mux.Handle(api.StorePath+"/", http.StripPrefix(api.StorePath, gateway.Handler(c.store.Bucket, allowed)))
	api.List.Handle(mux, c.list)
	api.Attach.Handle(mux, changing(c, func(volume string) error { return c.attach(r, volume) }))
	api.Verify.Handle(mux, c.verify)
	api.Prove.Handle(mux, func(_ context.Context, digest []byte) (string, error) { return c.proof(r.ID, digest), nil })
	api.Route.Handle(mux, func(_ context.Context, route api.Routing) (wire.None, error) {
		c.mu.Lock()
		defer c.mu.Unlock()
		via := c.running[route.Instance]
		if !r.ControlPlane || via == nil {
			return wire.None{}, fmt.Errorf("%s may not route to %s", r.ID, route.Instance)
		}
		return wire.None{}, c.network.Route(route.Pods, via.Address)
	})
	api.Self.Handle(mux, func(context.Context, wire.None) (api.Identity, error) {
		c.mu.Lock()
		defer c.mu.Unlock()
		subnet, err := c.subnet(r.Subnet)
		return api.Identity{Instance: *r.Instance, Assigned: r.assigned, Balancer: gatewayOf(subnet)}, err
	})
	return mux
}

// proof says that an instance vouches for one request.
func (c *cloud) proof(id string, digest []byte) string {
	mac := hmac.New(sha256.New, c.secret)
	mac.Write([]byte(id + ":"))
	mac.Write(digest)
	return fmt.Sprintf("%s:%x", id, mac.Sum(nil))
}

func (c *cloud) verify(_ context.Context, claim api.Claim) (fleet.Instance, error) {
	id, _, _ := strings.Cut(claim.Proof, ":")
	c.mu.Lock()
	defer c.mu.Unlock()
	r := c.running[id]
	if r == nil || !hmac.Equal([]byte(claim.Proof), []byte(c.proof(id, claim.Digest))) {
		return fleet.Instance{}, errors.New("the proof is not that of one of this cluster's instances")
	}
	return *r.Instance, nil
}
