package aws

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	dnstypes "github.com/aws/aws-sdk-go-v2/service/route53/types"
	"golang.org/x/sync/errgroup"

	"github.com/prusik-k8s/prusik/internal/manifest"
	"github.com/prusik-k8s/prusik/internal/revision"
)

// zone is a hosted zone that holds, or may have held, the cluster's names.
type zone struct {
	id, name string
	private  bool

	// vpcs are those that see a private zone.
	vpcs []string
	// ledger is the record that lists the cluster's names, or nil.
	ledger *dnstypes.ResourceRecordSet
	// records holds what the manifest's names resolve to now.
	records map[string][]dnstypes.ResourceRecordSet
	// kept is the names that the manifest needs here.
	kept []string
}

// domain spells a name as it is compared.
func domain(name string) string { return strings.ToLower(strings.TrimSuffix(name, ".")) }

func (z *zone) holds(name string) bool { return strings.HasSuffix("."+domain(name), "."+z.name) }

func usesRoute53(c *manifest.Cluster) bool {
	return !c.Gossip() && c.Spec.Topology.DNS.Type != manifest.DNSNone
}

// namesOf returns the names that a cluster with a hosted zone may have.
func namesOf(c *manifest.Cluster) (internal, public, bastion string) {
	if b := c.Spec.Topology.Bastion; b != nil {
		bastion = b.BastionPublicName
	}
	return domain(revision.APIName(c)), domain(c.Spec.MasterPublicName), domain(bastion)
}

// hostedZone returns the id of the zone that holds the cluster's names, or "" with gossip and dns None.
func (p *Provider) hostedZone(ctx context.Context, set *manifest.Set) (string, error) {
	if !usesRoute53(set.Cluster) {
		return "", nil
	}
	zones, err := p.listZones(ctx, set.Cluster)
	if err != nil {
		return "", err
	}
	z, err := chooseZone(zones, set.Cluster)
	if err != nil {
		return "", err
	}
	return z.id, nil
}

// listZones returns the zones that could hold the cluster's names.
func (p *Provider) listZones(ctx context.Context, c *manifest.Cluster) ([]*zone, error) {
	all, err := p.hostedZones.get(func() ([]dnstypes.HostedZone, error) {
		return allPages(ctx, route53.NewListHostedZonesPaginator(p.route53, &route53.ListHostedZonesInput{}),
			func(page *route53.ListHostedZonesOutput) []dnstypes.HostedZone { return page.HostedZones })
	})
	if err != nil {
		return nil, fmt.Errorf("listing hosted zones: %w", err)
	}
	var zones []*zone
	for _, h := range all {
		if !present(h.Id, h.Name) || h.Config == nil {
			return nil, incomplete(kindZone, aws.ToString(h.Name))
		}
		z := &zone{id: path.Base(*h.Id), name: domain(*h.Name), private: h.Config.PrivateZone}
		if z.holds(c.Name()) || z.holds(revision.APIName(c)) || z.id == c.Spec.DNSZone {
			zones = append(zones, z)
		}
	}
	return zones, nil
}

// chooseZone returns the zone that dnsZone names, or else the one of the right kind that is nearest to the cluster's name.
func chooseZone(zones []*zone, c *manifest.Cluster) (*zone, error) {
	var best []*zone
	for _, z := range zones {
		if z.id == c.Spec.DNSZone {
			return z, nil
		}
		fits := z.name == domain(c.Spec.DNSZone) || c.Spec.DNSZone == "" && z.holds(c.Name())
		switch {
		case !fits || z.private != (c.Spec.Topology.DNS.Type == manifest.DNSPrivate):
		case len(best) == 0 || len(z.name) > len(best[0].name):
			best = []*zone{z}
		case z.name == best[0].name:
			best = append(best, z)
		}
	}
	if len(best) == 0 {
		return nil, fmt.Errorf("found no %s hosted zone for %s in Route 53: create one, set dnsZone, or set topology.dns.type to None",
			strings.ToLower(c.Spec.Topology.DNS.Type), cmp.Or(c.Spec.DNSZone, c.Name()))
	}
	if len(best) > 1 {
		return nil, fmt.Errorf("hosted zones %s and %s are both named %s: set dnsZone to the id of one", best[0].id, best[1].id, best[0].name)
	}
	return best[0], nil
}

// surveyZones reads every candidate's ledger, because the cluster may have left names in a zone that it no longer uses.
func (p *Provider) surveyZones(ctx context.Context, c *manifest.Cluster) ([]*zone, error) {
	if c.Gossip() {
		return nil, nil
	}
	zones, err := p.listZones(ctx, c)
	if err == nil {
		chosen, _ := chooseZone(zones, c) // Planning says why there is none.
		reads, ctx := errgroup.WithContext(ctx)
		for _, z := range zones {
			reads.Go(func() error { return p.readZone(ctx, z, c, z == chosen && usesRoute53(c)) })
		}
		err = reads.Wait()
	}
	if !usesRoute53(c) && hasCode(err, "AccessDenied") { // With dns None an operator needs no right to Route 53.
		return nil, nil
	}
	return zones, err
}

// readZone makes one call at a time, since Route 53 allows an account five a second.
func (p *Provider) readZone(ctx context.Context, z *zone, c *manifest.Cluster, chosen bool) error {
	ledgers, err := p.recordsAt(ctx, z, p.ledgerName(z), dnstypes.RRTypeTxt)
	if err != nil {
		return err
	}
	if len(ledgers) > 0 {
		z.ledger = &ledgers[0]
	}
	z.records = map[string][]dnstypes.ResourceRecordSet{}
	internal, public, bastion := namesOf(c)
	for _, name := range []string{internal, public, bastion} {
		agents := name == internal && slices.Contains(z.entered(), name) // Once it is ours, what it holds is their business.
		if chosen && z.holds(name) && !agents {
			if z.records[name], err = p.recordsAt(ctx, z, name, dnstypes.RRTypeA, dnstypes.RRTypeCname); err != nil {
				return err
			}
		}
	}
	if z.private && (chosen || z.ledger != nil) {
		z.vpcs, err = p.vpcsOf(ctx, z)
	}
	return err
}

func (p *Provider) vpcsOf(ctx context.Context, z *zone) ([]string, error) {
	out, err := p.route53.GetHostedZone(ctx, &route53.GetHostedZoneInput{Id: &z.id})
	if err != nil {
		return nil, fmt.Errorf("reading hosted zone %s: %w", z.name, err)
	}
	var vpcs []string
	for _, vpc := range out.VPCs {
		vpcs = append(vpcs, aws.ToString(vpc.VPCId))
	}
	return vpcs, nil
}

// recordsAt returns a name's records of some types. A listing starts at a name, and goes on to others.
func (p *Provider) recordsAt(ctx context.Context, z *zone, name string, types ...dnstypes.RRType) ([]dnstypes.ResourceRecordSet, error) {
	var records []dnstypes.ResourceRecordSet
	in := &route53.ListResourceRecordSetsInput{HostedZoneId: &z.id, StartRecordName: &name, MaxItems: new(int32(10))}
	for {
		page, err := p.route53.ListResourceRecordSets(ctx, in)
		if err != nil {
			return nil, fmt.Errorf("looking for %s in hosted zone %s: %w", name, z.name, err)
		}
		for _, r := range page.ResourceRecordSets {
			if r.Name == nil || r.Type == "" || slices.ContainsFunc(r.ResourceRecords, func(v dnstypes.ResourceRecord) bool { return v.Value == nil }) {
				return nil, incomplete("a record of", z.name)
			}
			if domain(*r.Name) == name && slices.Contains(types, r.Type) {
				records = append(records, r)
			}
		}
		if !page.IsTruncated || domain(aws.ToString(page.NextRecordName)) != name {
			return records, nil
		}
		in.StartRecordType, in.StartRecordIdentifier = page.NextRecordType, page.NextRecordIdentifier
	}
}
