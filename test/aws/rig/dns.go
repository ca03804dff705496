package rig

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"
	"github.com/miekg/dns"
)

// serveVPC gives an instance's VPC its router and its resolver, unless it has them.
func (r *Rig) serveVPC(ctx context.Context, i *instance) error {
	if r.resolvers[i.resolver()] {
		return nil
	}
	if err := errors.Join(r.network.AddGateway(i.gateway()), r.network.AddGateway(i.resolver())); err != nil {
		return err
	}
	server := &dns.Server{Handler: dns.HandlerFunc(func(w dns.ResponseWriter, query *dns.Msg) { _ = w.WriteMsg(r.answer(ctx, query)) })}
	err := r.network.Inside(func() (err error) {
		server.PacketConn, err = net.ListenPacket("udp4", netip.AddrPortFrom(i.resolver(), 53).String())
		return err
	})
	if err != nil {
		return err
	}
	r.resolvers[i.resolver()] = true
	context.AfterFunc(ctx, func() { _ = server.PacketConn.Close() })
	r.work.Go(func() { _ = server.ActivateAndServe() }) // it ends only with its socket
	return nil
}

func (r *Rig) answer(ctx context.Context, query *dns.Msg) *dns.Msg {
	reply, question := new(dns.Msg).SetReply(query), query.Question[0]
	reply.RecursionAvailable = true
	addresses, err := r.Resolve(ctx, question.Name)
	switch {
	case err != nil:
		reply.Rcode = dns.RcodeServerFailure
	case len(addresses) == 0:
		reply.Rcode = dns.RcodeNameError
	case question.Qtype == dns.TypeA:
		for _, address := range addresses {
			reply.Answer = append(reply.Answer, &dns.A{Hdr: dns.RR_Header{Name: question.Name, Rrtype: dns.TypeA, Class: dns.ClassINET}, A: address.AsSlice()})
		}
	}
	return reply
}

// Resolve returns the addresses that Route 53 has for a name, as instances see them.
func (r *Rig) Resolve(ctx context.Context, name string) ([]netip.Addr, error) {
	zones, err := r.route53.ListHostedZones(ctx, &route53.ListHostedZonesInput{})
	if err != nil {
		return nil, err
	}
	for _, zone := range zones.HostedZones {
		if !r.sees(ctx, zone) {
			continue
		}
		records, err := r.route53.ListResourceRecordSets(ctx, &route53.ListResourceRecordSetsInput{HostedZoneId: zone.Id})
		if err != nil {
			return nil, err
		}
		at := slices.IndexFunc(records.ResourceRecordSets, func(set types.ResourceRecordSet) bool {
			return set.Type == types.RRTypeA && strings.EqualFold(dns.Fqdn(aws.ToString(set.Name)), dns.Fqdn(name))
		})
		if at >= 0 {
			return r.addressesOf(records.ResourceRecordSets[at]), nil
		}
	}
	return nil, nil
}

// sees reports whether a zone is public, or is associated with the instances' VPC.
func (r *Rig) sees(ctx context.Context, zone types.HostedZone) bool {
	if zone.Config == nil || !zone.Config.PrivateZone {
		return true
	}
	out, err := r.route53.GetHostedZone(ctx, &route53.GetHostedZoneInput{Id: zone.Id})
	return err == nil && slices.ContainsFunc(out.VPCs, func(vpc types.VPC) bool {
		return slices.ContainsFunc(r.running(), func(i *instance) bool { return i.VPC == aws.ToString(vpc.VPCId) })
	})
}

func (r *Rig) addressesOf(set types.ResourceRecordSet) (addresses []netip.Addr) {
	if set.AliasTarget != nil {
		return r.balancerAddresses(aws.ToString(set.AliasTarget.DNSName))
	}
	for _, record := range set.ResourceRecords {
		addresses = append(addresses, netip.MustParseAddr(*record.Value))
	}
	return addresses
}
