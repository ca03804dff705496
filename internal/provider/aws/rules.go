package aws

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

// ruleMark is the description of the rules that prusik adds. It removes no other.
const ruleMark = "Managed by prusik"

// ports is a range of ports or, for ICMP, a type and a code. Other protocols have neither.
type ports struct {
	protocol string
	from, to int32
}

func (p ports) ranged() bool {
	return p.protocol == "tcp" || p.protocol == "udp" || p.protocol == "icmp"
}

func (p ports) String() string {
	switch {
	case p == everything:
		return "all"
	case !p.ranged():
		return "protocol " + p.protocol
	case p.from < 0:
		return p.protocol
	case p.protocol == "icmp":
		return fmt.Sprintf("icmp %d/%d", p.from, p.to)
	case p.from == p.to:
		return fmt.Sprintf("%s %d", p.protocol, p.from)
	}
	return fmt.Sprintf("%s %d-%d", p.protocol, p.from, p.to)
}

// rule opens ports to one source: an address range, a prefix list or a security group.
type rule struct {
	ports
	source string
	ours   bool
}

func (r rule) same(other rule) bool { return r.ports == other.ports && r.source == other.source }

// broken reports a rule that AWS described incompletely, and that would be mistaken for one to remove.
func (r rule) broken() bool { return r.protocol == "" || r.source == "" }

// canonicalSource spells an address range as EC2 gives it back.
func canonicalSource(source string) string {
	if cidr, err := netip.ParsePrefix(source); err == nil {
		return cidr.Masked().String()
	}
	return source
}

func rulesOf(permissions []ec2types.IpPermission) []rule {
	var rules []rule
	for _, p := range permissions {
		open := ports{protocol: aws.ToString(p.IpProtocol)}
		if open.ranged() && present(p.FromPort, p.ToPort) {
			open.from, open.to = *p.FromPort, *p.ToPort
		} else if open.ranged() {
			open = ports{}
		}
		add := func(source, description *string) {
			rules = append(rules, rule{open, aws.ToString(source), aws.ToString(description) == ruleMark})
		}
		for _, r := range p.IpRanges {
			add(r.CidrIp, r.Description)
		}
		for _, r := range p.Ipv6Ranges {
			add(r.CidrIpv6, r.Description)
		}
		for _, list := range p.PrefixListIds {
			add(list.PrefixListId, list.Description)
		}
		for _, pair := range p.UserIdGroupPairs {
			add(pair.GroupId, pair.Description)
		}
	}
	return rules
}

// permissions is the reverse of rulesOf.
func permissions(rules []rule) []ec2types.IpPermission {
	var all []ec2types.IpPermission
	for _, r := range rules {
		p := ec2types.IpPermission{IpProtocol: &r.protocol}
		if r.ranged() {
			p.FromPort, p.ToPort = &r.from, &r.to
		}
		var mark *string
		if r.ours {
			mark = new(ruleMark)
		}
		switch {
		case strings.HasPrefix(r.source, "sg-"):
			p.UserIdGroupPairs = []ec2types.UserIdGroupPair{{GroupId: &r.source, Description: mark}}
		case strings.HasPrefix(r.source, "pl-"):
			p.PrefixListIds = []ec2types.PrefixListId{{PrefixListId: &r.source, Description: mark}}
		case strings.Contains(r.source, ":"):
			p.Ipv6Ranges = []ec2types.Ipv6Range{{CidrIpv6: &r.source, Description: mark}}
		default:
			p.IpRanges = []ec2types.IpRange{{CidrIp: &r.source, Description: mark}}
		}
		all = append(all, p)
	}
	return all
}

// planRules adds to r the calls that give a group the rules that it lacks and, after that, take away ours that it no longer needs.
func (n *network) planRules(r, group *resource, want, have []rule) {
	needs, missing := []*resource{group}, []rule(nil)
	for _, w := range want {
		if !slices.ContainsFunc(have, n.resolve(w).same) {
			missing = append(missing, w)
			r.Details = append(r.Details, fmt.Sprintf("+ %s from %s", w.ports, w.source))
			if source := n.securityGroups[w.source]; source != nil {
				needs = append(needs, source)
			}
		}
	}
	if len(missing) > 0 {
		r.change("", func(ctx context.Context) error { return n.authorize(ctx, group.id, missing) }, needs...)
	}
	extra := slices.DeleteFunc(have, func(h rule) bool {
		return !n.prune || !h.ours || slices.ContainsFunc(want, func(w rule) bool { return n.resolve(w).same(h) })
	})
	for _, e := range extra {
		r.Details = append(r.Details, fmt.Sprintf("- %s from %s", e.ports, e.source))
	}
	if len(extra) > 0 {
		r.change("", func(ctx context.Context) error { return n.revoke(ctx, group.id, extra) })
	}
}

// resolve puts a group's id in the place of its label.
func (n *network) resolve(r rule) rule {
	if group := n.securityGroups[r.source]; group != nil {
		r.source = group.id
	}
	return r
}

func (n *network) authorize(ctx context.Context, group string, rules []rule) error {
	for i, r := range rules {
		rules[i] = n.resolve(r)
	}
	return inBatch(rules, "InvalidPermission.Duplicate", func(p []ec2types.IpPermission) error {
		return errOf(n.newEC2.AuthorizeSecurityGroupIngress(ctx, &ec2.AuthorizeSecurityGroupIngressInput{GroupId: &group, IpPermissions: p}))
	})
}

func (n *network) revoke(ctx context.Context, group string, rules []rule) error {
	return inBatch(rules, "InvalidPermission.NotFound", func(p []ec2types.IpPermission) error {
		return errOf(n.ec2.RevokeSecurityGroupIngress(ctx, &ec2.RevokeSecurityGroupIngressInput{GroupId: &group, IpPermissions: p}))
	})
}

// inBatch changes rules in one call. EC2 refuses all if one is done already, and then each gets a call of its own.
func inBatch(rules []rule, done string, call func([]ec2types.IpPermission) error) error {
	if err := call(permissions(rules)); !hasCode(err, done) {
		return err
	}
	for one := range slices.Chunk(permissions(rules), 1) {
		if err := ignore(call(one), done); err != nil {
			return err
		}
	}
	return nil
}
