package aws

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	dnstypes "github.com/aws/aws-sdk-go-v2/service/route53/types"

	"github.com/prusik-k8s/prusik/internal/plan"
)

// ledgerName names the TXT record that lists a cluster's names in a zone. Records take no tags,
// so this is how prusik knows which are its own. A name is entered before it is first written.
func (p *Provider) ledgerName(z *zone) string {
	return domain(shorten("_prusik-"+p.UID, 63) + "." + z.name)
}

// entered returns the names in the zone's ledger.
func (z *zone) entered() []string {
	var names []string
	if z.ledger != nil {
		for _, value := range z.ledger.ResourceRecords {
			names = append(names, strings.Trim(*value.Value, `"`))
		}
	}
	return names
}

func (n *network) planRecords() {
	internal, public, bastion := namesOf(n.set.Cluster)
	if !usesRoute53(n.set.Cluster) {
		if bastion != "" && n.bastion != nil {
			n.plan.Notef("The cluster has no hosted zone, so %s gets no record: reach the bastions by the name of load balancer %s.", bastion, n.bastion.Name)
		}
		if n.api == nil {
			n.plan.Notef("The cluster has neither a hosted zone nor a load balancer, so %s resolves only if you see to it.", public)
		}
		return
	}
	z, err := chooseZone(n.have.zones, n.set.Cluster)
	if err != nil {
		n.refusals = append(n.refusals, err)
		return
	}
	n.zone, z.kept = z, slices.Compact([]string{internal, public})
	if bastion != "" && n.bastion != nil {
		z.kept = append(z.kept, bastion)
	}
	n.planZoneAssociation(z)
	ledger := n.planLedger(z)
	if n.api != nil {
		if public == internal {
			n.refusef("masterPublicName, %s, leads to the load balancer, so it cannot also be the internal name, which leads to the instances", public)
		}
		n.planAlias(public, n.api, ledger)
	}
	if slices.Contains(z.kept, bastion) {
		n.planAlias(bastion, n.bastion, ledger)
	}
}

func (n *network) planZoneAssociation(z *zone) {
	if !z.private || slices.Contains(z.vpcs, n.vpc.id) {
		return
	}
	if n.spec.NetworkID != "" {
		n.refusef("%s does not see the private zone %s (%s): associate them; prusik does not change how a shared VPC resolves names", n.vpc.id, z.name, z.id)
		return
	}
	r := n.resource(kindZone, z.name)
	r.change("+ VPC "+n.vpc.label(), func(ctx context.Context) error {
		err := eventually(ctx, func() error {
			return errOf(n.route53.AssociateVPCWithHostedZone(ctx, &route53.AssociateVPCWithHostedZoneInput{HostedZoneId: &z.id, VPC: n.zoneVPC(n.vpc.id)}))
		}, "InvalidVPCId")
		if hasCode(err, "ConflictingDomainExists") { // With another zone of that name, or with our own attempt whose reply was lost?
			if vpcs, _ := n.vpcsOf(ctx, z); slices.Contains(vpcs, n.vpc.id) {
				return nil
			}
		}
		return err
	}, n.vpc)
	n.commit(r)
}

func (n *network) zoneVPC(id string) *dnstypes.VPC {
	return &dnstypes.VPC{VPCId: &id, VPCRegion: dnstypes.VPCRegion(n.region)}
}

func (n *network) planLedger(z *zone) *resource {
	r := n.resource(kindRecord, "_prusik-<uid>."+z.name) // A preview comes before there is a UID.
	if n.UID != "" {
		r.Name = n.ledgerName(z)
	}
	missing := slices.DeleteFunc(slices.Clone(z.kept), func(name string) bool { return slices.Contains(z.entered(), name) })
	for _, name := range missing {
		if !z.holds(name) {
			n.refusef("%s is not in hosted zone %s", name, z.name)
		} else if len(z.records[name]) > 0 {
			n.refusef("%s %s exists, but prusik did not create it for this cluster and will not touch it: remove it, or choose another name", kindRecord, name)
		}
	}
	if z.ledger == nil {
		r.Action = plan.Create
	}
	if len(missing) > 0 {
		r.change("TXT, marks as this cluster's "+strings.Join(missing, ", "), func(ctx context.Context) error {
			return n.writeLedger(ctx, z, append(z.entered(), missing...))
		})
	}
	return n.commit(r)
}

func (n *network) writeLedger(ctx context.Context, z *zone, names []string) error {
	if len(names) == 0 {
		return n.deleteRecords(ctx, z, n.ledgerName(z), dnstypes.RRTypeTxt)
	}
	ledger := dnstypes.ResourceRecordSet{Name: new(n.ledgerName(z)), Type: dnstypes.RRTypeTxt, TTL: new(int64(300))}
	for _, name := range names {
		ledger.ResourceRecords = append(ledger.ResourceRecords, dnstypes.ResourceRecord{Value: new(`"` + name + `"`)})
	}
	return n.changeRecord(ctx, z, dnstypes.ChangeActionUpsert, ledger)
}

func (n *network) planAlias(name string, to *front, ledger *resource) {
	r := n.resource(kindRecord, name)
	detail := "alias of " + to.Name
	if have := n.zone.records[name]; len(have) == 0 {
		r.Action = plan.Create
	} else if current := targetOf(have[0]); to.id == "" || current != domain(*to.is.DNSName) {
		detail = current + " -> " + detail
	} else {
		return
	}
	r.change(detail, func(ctx context.Context) error {
		return n.changeRecord(ctx, n.zone, dnstypes.ChangeActionUpsert, dnstypes.ResourceRecordSet{
			Name: &name, Type: dnstypes.RRTypeA, AliasTarget: &dnstypes.AliasTarget{DNSName: to.is.DNSName, HostedZoneId: to.is.CanonicalHostedZoneId},
		})
	}, to.resource, ledger)
	n.commit(r)
}

// targetOf returns the name or the addresses that a record leads to.
func targetOf(record dnstypes.ResourceRecordSet) string {
	if record.AliasTarget != nil {
		return domain(aws.ToString(record.AliasTarget.DNSName))
	}
	var values []string
	for _, value := range record.ResourceRecords {
		values = append(values, *value.Value)
	}
	return strings.Join(values, " ")
}

func (n *network) changeRecord(ctx context.Context, z *zone, action dnstypes.ChangeAction, record dnstypes.ResourceRecordSet) error {
	return errOf(n.route53.ChangeResourceRecordSets(ctx, &route53.ChangeResourceRecordSetsInput{
		HostedZoneId: &z.id, ChangeBatch: &dnstypes.ChangeBatch{Changes: []dnstypes.Change{{Action: action, ResourceRecordSet: &record}}},
	}))
}

// deleteRecords reads each time before it deletes: a deletion must repeat the values, and agents change those.
func (n *network) deleteRecords(ctx context.Context, z *zone, name string, kind dnstypes.RRType) error {
	return eventually(ctx, func() error {
		records, err := n.recordsAt(ctx, z, name, kind)
		for _, record := range records {
			err = errors.Join(err, n.changeRecord(ctx, z, dnstypes.ChangeActionDelete, record))
		}
		return err
	}, "InvalidChangeBatch")
}

// removeRecords removes the names that are entered in a ledger but not kept, and then their entries.
func (n *network) removeRecords(after []*plan.Step) (removals []*plan.Step) {
	for _, z := range n.have.zones {
		var gone []*plan.Step
		for _, name := range z.entered() {
			if !slices.Contains(z.kept, name) {
				gone = append(gone, n.add(plan.Change{Action: plan.Delete, Kind: kindRecord, Name: name}, func(ctx context.Context) error {
					return n.deleteRecords(ctx, z, name, dnstypes.RRTypeA)
				}, after...))
			}
		}
		if len(gone) == 0 {
			continue
		}
		change := plan.Change{Kind: kindRecord, Name: n.ledgerName(z)}
		if len(z.kept) == 0 {
			change.Action, gone = plan.Delete, append(gone, n.leaveZone(z, after))
		}
		removals = append(removals, n.add(change, func(ctx context.Context) error { return n.writeLedger(ctx, z, z.kept) }, gone...))
	}
	return removals
}

// leaveZone ends a private zone's association with the cluster's own VPC. A zone cannot lose its last.
func (n *network) leaveZone(z *zone, after []*plan.Step) *plan.Step {
	vpc := n.have.vpc
	if vpc == nil || !n.owns(vpc.tags) || !slices.Contains(z.vpcs, vpc.id) {
		return nil
	}
	return n.add(plan.Change{Action: plan.Modify, Kind: kindZone, Name: z.name, Details: []string{"- VPC " + vpc.id}}, func(ctx context.Context) error {
		_, err := n.route53.DisassociateVPCFromHostedZone(ctx, &route53.DisassociateVPCFromHostedZoneInput{HostedZoneId: &z.id, VPC: n.zoneVPC(vpc.id)})
		return ignore(err, "VPCAssociationNotFound", "LastVPCAssociation")
	}, after...)
}
