package aws

import (
	"cmp"
	"context"
	"net/netip"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/prusik-k8s/prusik/internal/manifest"
)

// placement is what instances need to know of the network.
type placement struct {
	securityGroups map[manifest.Role]string
	targetGroups   map[manifest.Role][]string
	// balancer holds the private addresses of the API's load balancer.
	balancer []netip.Addr
	// zone is the hosted zone's id, or "" with gossip and dns None.
	zone string
	// publicName is masterPublicName if the agents are to publish it.
	publicName string
}

// placedSubnets is keyed by the manifest's names.
type placedSubnets map[string]placedSubnet

type placedSubnet struct{ id, zone string }

// placement returns the network as it is, and so lacks what has not been made yet. Applying a plan makes it read again.
// It ignores why the manifest could not be applied: a roll must be able to go back whatever has been edited since.
func (p *Provider) placement(ctx context.Context) (placement, error) {
	return p.placed.get(func() (placement, error) {
		n, err := p.newNetwork(ctx, p.applied(), false)
		if err != nil {
			return placement{}, err
		}
		n.converge()
		return n.placement(ctx)
	})
}

// ownSubnets is like placement, but takes one call where that takes twenty.
func (p *Provider) ownSubnets(ctx context.Context) (placedSubnets, error) {
	return p.subnetsPlaced.get(func() (placedSubnets, error) {
		set, have := p.applied(), new(survey)
		if err := p.surveySubnets(ctx, have, set); err != nil {
			return nil, err
		}
		n := p.networkOf(set, have, false)
		n.vpc = new(resource)
		n.planSubnets()
		return n.placedSubnets(), nil
	})
}

func (p *Provider) forgetNetwork() {
	p.placed.forget()
	p.subnetsPlaced.forget()
}

// applied returns the manifest that was last planned for, or else the stored one.
func (p *Provider) applied() *manifest.Set { return cmp.Or(p.planned.Load(), p.Set) }

func (n *network) placement(ctx context.Context) (placement, error) {
	placed := placement{securityGroups: map[manifest.Role]string{}, targetGroups: map[manifest.Role][]string{}}
	for role, label := range map[manifest.Role]string{manifest.RoleControlPlane: sgControlPlane, manifest.RoleNode: sgNodes, manifest.RoleBastion: sgBastion} {
		if f := n.have.securityGroups.first(func(f *found[ec2types.SecurityGroup]) bool { return f.name == label+"."+n.name && n.owns(f.tags) }); f != nil {
			placed.securityGroups[role] = f.id
		}
		placed.targetGroups[role] = slices.DeleteFunc(idsOf(n.targetGroups[role]), func(id string) bool { return id == "" })
	}
	if n.zone != nil {
		if placed.zone = n.zone.id; n.api == nil {
			placed.publicName = n.spec.MasterPublicName
		}
	}
	var err error
	if n.api != nil && n.api.id != "" {
		placed.balancer, err = n.balancerAddresses(ctx)
	}
	return placed, err
}

// placedSubnets includes the cluster's own that the manifest has dropped, since old instances may still run in them.
func (n *network) placedSubnets() placedSubnets {
	subnets := placedSubnets{}
	for _, f := range unkept(n, n.have.subnets) {
		subnets[strings.TrimSuffix(f.name, "."+n.name)] = placedSubnet{f.id, *f.is.AvailabilityZone}
	}
	for _, subnet := range n.spec.Subnets {
		if id := n.subnets[subnet.Name].id; id != "" {
			subnets[subnet.Name] = placedSubnet{id, subnet.Zone}
		}
	}
	return subnets
}

// tablesInUse returns the route tables of the cluster's subnets, own and shared.
func (n *network) tablesInUse() listing[ec2types.RouteTable] {
	var tables listing[ec2types.RouteTable]
	for _, f := range n.have.subnets {
		_, lent := f.tags[n.lentTag()]
		if n.owns(f.tags) || lent || slices.ContainsFunc(n.spec.Subnets, func(s manifest.Subnet) bool { return s.ID == f.id }) {
			if table, _ := n.have.routeTableOf(f.id); table != nil && !slices.Contains(tables, table) {
				tables = append(tables, table)
			}
		}
	}
	slices.SortFunc(tables, func(a, b *found[ec2types.RouteTable]) int { return strings.Compare(a.id, b.id) })
	return tables
}

// balancerAddresses returns the private addresses of the API's load balancer, which only its network interfaces tell.
// Those appear a little after it does, and are waited for if workers have no other way to the API.
func (n *network) balancerAddresses(ctx context.Context) (addresses []netip.Addr, err error) {
	_, path, _ := strings.Cut(n.api.id, ":loadbalancer/")
	err = n.await(ctx, "the addresses of "+n.api.Name, releaseLimit, func() (bool, error) {
		interfaces, err := n.networkInterfaces(ctx, where("description", "ELB "+path))
		addresses = nil
		for _, i := range interfaces {
			if address, err := netip.ParseAddr(aws.ToString(i.PrivateIpAddress)); err == nil {
				addresses = append(addresses, address)
			}
		}
		return !n.byBalancer() || len(addresses) >= len(n.api.is.AvailabilityZones), err
	})
	slices.SortFunc(addresses, netip.Addr.Compare)
	return addresses, err
}
