package aws

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/prusik-k8s/prusik/internal/manifest"
)

const (
	anywhere     = "0.0.0.0/0"
	tableRoleTag = "kubernetes.io/kops/role"
)

// planRouting gives the cluster's own subnets a way out: one table for the public ones, and one a zone for the private.
// Of a table's routes it manages only the default; those to pods are the agents'.
func (n *network) planRouting() {
	var public []manifest.Subnet
	private := map[string][]manifest.Subnet{}
	for _, subnet := range n.spec.Subnets {
		switch {
		case subnet.ID != "" || subnet.Egress == "External":
		case isPublic(subnet.Type):
			public = append(public, subnet)
		default:
			private[subnet.Zone] = append(private[subnet.Zone], subnet)
		}
	}
	if len(public) > 0 {
		if n.gateway.label() == "" && n.have.vpc != nil {
			n.refusef("subnet %s is %s, but %s has no internet gateway, and being shared it gets none", public[0].Name, public[0].Type, n.vpc.id)
		}
		n.planRouteTable(n.name, "public", n.gateway, public)
	}
	for _, zone := range slices.Sorted(maps.Keys(private)) {
		subnets := private[zone]
		for _, other := range subnets[1:] {
			if other.Egress != subnets[0].Egress || other.PublicIP != subnets[0].PublicIP {
				n.refusef("subnets %s and %s share the route table of %s, so they need the same egress and publicIP", subnets[0].Name, other.Name, zone)
			}
		}
		n.planRouteTable("private-"+zone+"."+n.name, "private-"+zone, n.planEgress(subnets[0]), subnets)
	}
}

// planEgress returns what a private subnet's default route leads to.
func (n *network) planEgress(subnet manifest.Subnet) *resource {
	switch kind, _, _ := strings.Cut(subnet.Egress, "-"); kind {
	case "", "eipalloc":
		return n.planNAT(subnet)
	case "nat":
		if f := borrow(n, n.have.nats, kindNAT, subnet.Egress); f != nil {
			n.keepAddressOf(f.is)
			if *f.is.VpcId != n.vpc.id {
				n.refusef("the egress of subnet %s, %s, is in %s, which is not the cluster's VPC", subnet.Name, f.id, *f.is.VpcId)
			}
		}
	case "i", "tgw":
	default:
		n.refusef("the egress of subnet %s, %q, is not External or an id that starts with nat-, eipalloc-, i- or tgw-", subnet.Name, subnet.Egress)
	}
	return &resource{id: subnet.Egress}
}

func (n *network) planRouteTable(name, role string, exit *resource, subnets []manifest.Subnet) {
	r := n.resource(kindRouteTable, name)
	r.tags[tableRoleTag] = role
	current := ""
	if f := keep(n, n.have.routeTables, name, named[ec2types.RouteTable](name),
		func(f *found[ec2types.RouteTable]) bool { return f.tags[tableRoleTag] == role }); f != nil {
		n.adopt(r, f.id, f.tags)
		current = exitOf(f.is)
	} else {
		r.create(anywhere+" to "+cmp.Or(exit.id, exit.Kind+" "+exit.Name), func(ctx context.Context) (*string, error) {
			// The SDK adds a client token, so its retries make no second table.
			out, err := n.newEC2.CreateRouteTable(ctx, &ec2.CreateRouteTableInput{VpcId: &n.vpc.id, TagSpecifications: tagged(ec2types.ResourceTypeRouteTable, r.tags)})
			if err != nil || out.RouteTable == nil {
				return nil, err
			}
			return out.RouteTable.RouteTableId, nil
		}, n.vpc)
	}
	if exit.id == "" || current != exit.id {
		r.correct(anywhere+" "+cmp.Or(current, "unrouted")+" -> "+exit.label(), func(ctx context.Context) error {
			return n.routeOut(ctx, r.id, exit.id)
		}, exit)
	}
	for _, subnet := range subnets {
		n.associate(r, n.subnets[subnet.Name])
	}
	n.commit(r)
}

// exitOf returns where a table's default route leads, or "".
func exitOf(table ec2types.RouteTable) string {
	for _, r := range table.Routes {
		if aws.ToString(r.DestinationCidrBlock) == anywhere {
			return aws.ToString(cmp.Or(r.NatGatewayId, r.TransitGatewayId, r.InstanceId, r.GatewayId, r.NetworkInterfaceId, r.VpcPeeringConnectionId))
		}
	}
	return ""
}

// routeOut sets a table's default route. One that exists is replaced in one call, so that there is always one.
func (n *network) routeOut(ctx context.Context, table, exit string) error {
	ifKind := func(prefix string) *string {
		if strings.HasPrefix(exit, prefix) {
			return &exit
		}
		return nil
	}
	gateway, nat, instance, transit := ifKind("igw-"), ifKind("nat-"), ifKind("i-"), ifKind("tgw-")
	_, err := n.newEC2.CreateRoute(ctx, &ec2.CreateRouteInput{
		RouteTableId: &table, DestinationCidrBlock: new(anywhere), GatewayId: gateway, NatGatewayId: nat, InstanceId: instance, TransitGatewayId: transit,
	})
	if hasCode(err, "RouteAlreadyExists") {
		_, err = n.newEC2.ReplaceRoute(ctx, &ec2.ReplaceRouteInput{
			RouteTableId: &table, DestinationCidrBlock: new(anywhere), GatewayId: gateway, NatGatewayId: nat, InstanceId: instance, TransitGatewayId: transit,
		})
	}
	return err
}

func (n *network) associate(table, subnet *resource) {
	current, association := n.have.routeTableOf(subnet.id)
	if association != "" && current.id == table.id {
		return
	}
	table.correct("+ subnet "+subnet.Name, func(ctx context.Context) (err error) {
		if association == "" {
			_, err = n.newEC2.AssociateRouteTable(ctx, &ec2.AssociateRouteTableInput{RouteTableId: &table.id, SubnetId: &subnet.id})
		} else {
			_, err = n.newEC2.ReplaceRouteTableAssociation(ctx, &ec2.ReplaceRouteTableAssociationInput{RouteTableId: &table.id, AssociationId: &association})
		}
		if hasCode(err, "Resource.AlreadyAssociated", "InvalidAssociationID.NotFound") { // Was that our own attempt, whose reply was lost?
			if l, _ := n.listRouteTables(ctx, where("association.subnet-id", subnet.id)); l.byID(table.id) != nil {
				return nil
			}
		}
		return err
	}, subnet)
}
