package aws

import (
	"context"
	"errors"
	"net/netip"

	"github.com/prusik-k8s/prusik/internal/manifest"
)

// placement is what instances need to know of the network.
type placement struct {
	// subnets is keyed by the manifest's names.
	subnets        map[string]placedSubnet
	securityGroups map[manifest.Role]string
	targetGroups   map[manifest.Role][]string
	// routeTables are those that the cluster's subnets use.
	routeTables []string
	// balancer holds the private addresses of the API's load balancer.
	balancer []netip.Addr
	// zone is the hosted zone's id, or "" with gossip and dns None.
	zone string
	// publicName is masterPublicName if the agents are to publish it.
	publicName string
}

type placedSubnet struct {
	id, zone string
	public   bool
}

// placement returns the network as it is. Applying a plan makes it read again.
func (p *Provider) placement(ctx context.Context) (placement, error) {
	return p.placed.get(func() (placement, error) { return placement{}, errors.Join(ctx.Err(), errors.ErrUnsupported) })
}

// hostedZone returns the id of the zone that holds the cluster's names, or "" with gossip and dns None.
func (p *Provider) hostedZone(ctx context.Context, set *manifest.Set) (string, error) {
	return "", errors.ErrUnsupported
}
