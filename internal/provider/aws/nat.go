package aws

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/prusik-k8s/prusik/internal/manifest"
	"github.com/prusik-k8s/prusik/internal/plan"
)

// natLimit is far beyond the minute or two that a NAT gateway takes to come or go.
const natLimit = 10 * time.Minute

// planNAT returns the cluster's own gateway for a private subnet's zone. Neither a gateway's subnet nor its
// address can change, so another is made, the route moves to it, and the old one goes when the plan prunes.
func (n *network) planNAT(subnet manifest.Subnet) *resource {
	r := n.resource(kindNAT, subnet.Zone+"."+n.name)
	homes := n.subnetsIn(subnet.Zone, manifest.SubnetUtility, manifest.SubnetPublic)
	if len(homes) == 0 {
		n.refusef("subnet %s is private, and its NAT gateway needs a Utility subnet in %s: add one, or set egress", subnet.Name, subnet.Zone)
		return r
	}
	given := n.givenAddress(subnet)
	f := keep(n, n.have.nats, r.Name, func(f *found[ec2types.NatGateway]) bool {
		address := n.have.addresses.byID(addressOf(f.is))
		return f.is.State != ec2types.NatGatewayStateDeleting && slices.Contains(idsOf(homes), *f.is.SubnetId) &&
			address != nil && (address == given || given == nil && n.owns(address.tags))
	})
	address := n.planAddress(r.Name, given, f)
	if f != nil {
		n.adopt(r, f.id, f.tags)
	} else {
		n.createNAT(r, homes[0], address)
	}
	if f == nil || f.is.State != ec2types.NatGatewayStateAvailable {
		r.correct("pending -> available", func(ctx context.Context) error { return n.awaitNAT(ctx, r.id, ec2types.NatGatewayStateAvailable) })
	}
	if f == nil && n.have.nats.first(func(old *found[ec2types.NatGateway]) bool { return old.name == r.Name && n.owns(old.tags) }) != nil {
		r.Action = plan.Replace
		n.plan.Notef("Traffic from %s will leave from another address, and connections that are open will break.", subnet.Zone)
	}
	return n.commit(r)
}

// subnetsIn returns a zone's subnets of some types, in the order of those types.
func (n *network) subnetsIn(zone string, types ...string) []*resource {
	var subnets []*resource
	for _, subnetType := range types {
		for _, subnet := range n.spec.Subnets {
			if subnet.Zone == zone && subnet.Type == subnetType {
				subnets = append(subnets, n.subnets[subnet.Name])
			}
		}
	}
	return subnets
}

func (n *network) createNAT(r, home, address *resource) {
	r.create("in "+home.Name+", address "+address.label(), func(ctx context.Context) (*string, error) {
		// The SDK adds a client token, so its retries make no second gateway.
		out, err := n.newEC2.CreateNatGateway(ctx, &ec2.CreateNatGatewayInput{
			SubnetId: &home.id, AllocationId: &address.id, TagSpecifications: tagged(ec2types.ResourceTypeNatgateway, r.tags),
		})
		if err != nil || out.NatGateway == nil {
			return nil, err
		}
		return out.NatGateway.NatGatewayId, nil
	}, home, address, n.gateway) // It would fail in a VPC that has no internet gateway yet.
}

// givenAddress returns the address that the manifest names for a subnet's gateway, or nil.
func (n *network) givenAddress(subnet manifest.Subnet) *found[ec2types.Address] {
	id := cmp.Or(subnet.Egress, subnet.PublicIP)
	if id == "" {
		return nil
	}
	if f := n.have.addresses.first(func(f *found[ec2types.Address]) bool { return *f.is.PublicIp == id }); f != nil {
		id = f.id
	}
	return borrow(n, n.have.addresses, kindAddress, id)
}

// planAddress returns the address of a gateway, which is nil if it has yet to be made.
func (n *network) planAddress(name string, given *found[ec2types.Address], nat *found[ec2types.NatGateway]) *resource {
	free := func(f *found[ec2types.Address]) bool { return aws.ToString(f.is.AssociationId) == "" }
	if given != nil {
		if nat == nil && !free(given) {
			n.refusef("%s %s (%s) is in use, so a new NAT gateway cannot have it: free it, or name another", kindAddress, given.id, *given.is.PublicIp)
		}
		return &resource{id: given.id}
	}
	r := n.resource(kindAddress, name)
	if f := keep(n, n.have.addresses, name, func(f *found[ec2types.Address]) bool {
		return nat != nil && f.id == addressOf(nat.is) || nat == nil && f.name == name && free(f)
	}); f != nil {
		n.adopt(r, f.id, f.tags)
		return n.commit(r)
	}
	createOnce(n, r, "", n.have.addresses, n.listAddresses, func(ctx context.Context) (*string, error) {
		out, err := n.ec2.AllocateAddress(ctx,
			&ec2.AllocateAddressInput{Domain: ec2types.DomainTypeVpc, TagSpecifications: tagged(ec2types.ResourceTypeElasticIp, r.tags)}, noRetry)
		if err != nil {
			return nil, err
		}
		return out.AllocationId, nil
	})
	return n.commit(r)
}

// addressOf returns the allocation id of a gateway's primary address, or "".
func addressOf(nat ec2types.NatGateway) string {
	for _, address := range nat.NatGatewayAddresses {
		if address.IsPrimary == nil || *address.IsPrimary {
			return aws.ToString(address.AllocationId)
		}
	}
	return ""
}

// keepAddressOf is for a gateway of the cluster's own that the manifest names by id.
func (n *network) keepAddressOf(nat ec2types.NatGateway) {
	if f := n.have.addresses.byID(addressOf(nat)); f != nil {
		f.kept = true
	}
}

// awaitNAT waits until a gateway is available or deleted.
func (n *network) awaitNAT(ctx context.Context, id string, want ec2types.NatGatewayState) error {
	return n.await(ctx, fmt.Sprintf("%s %s to be %s", kindNAT, id, want), natLimit, func() (bool, error) {
		nats, err := n.describeNATs(ctx, where("nat-gateway-id", id))
		if err != nil || len(nats) == 0 {
			return want == ec2types.NatGatewayStateDeleted, err
		}
		if nats[0].State == ec2types.NatGatewayStateFailed {
			if want == ec2types.NatGatewayStateDeleted {
				return true, nil
			}
			return false, fmt.Errorf("%s failed: %s", id, aws.ToString(nats[0].FailureMessage))
		}
		return nats[0].State == want, nil
	})
}
