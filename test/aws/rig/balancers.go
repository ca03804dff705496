package rig

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
)

const sshPort = 22

var dnsName = regexp.MustCompile(`<DNSName>[^<]*</DNSName>`)

// renameBalancers gives each load balancer, for a name, a loopback address of its own: operators need no look-up.
func (r *Rig) renameBalancers(reply []byte) []byte {
	return dnsName.ReplaceAllFunc(reply, func(name []byte) []byte {
		h := sha256.Sum256(append([]byte(r.dir), name...))
		return fmt.Appendf(nil, "<DNSName>127.%d.%d.%d</DNSName>", 1+h[0]%254, h[1], h[2])
	})
}

func (r *Rig) balancerAddresses(name string) []netip.Addr {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.balancers[strings.TrimSuffix(name, ".")]
}

// followBalancers opens and closes listeners, and gives each its targets.
func (r *Rig) followBalancers(ctx context.Context) error {
	all, err := r.elb.DescribeLoadBalancers(ctx, &elb.DescribeLoadBalancersInput{})
	if err != nil {
		return err
	}
	addresses, wanted := map[string][]netip.Addr{}, map[string]service{}
	for _, balancer := range all.LoadBalancers {
		if addresses[*balancer.DNSName], err = r.privateAddresses(ctx, balancer); err != nil {
			return err
		}
		listeners, err := r.elb.DescribeListeners(ctx, &elb.DescribeListenersInput{LoadBalancerArn: balancer.LoadBalancerArn})
		if err != nil {
			return err
		}
		for _, l := range listeners.Listeners {
			if *l.Port == sshPort { // bastions run nothing
				continue
			}
			s, err := r.serviceOf(ctx, l)
			if err != nil {
				return err
			}
			for _, address := range append([]netip.Addr{netip.MustParseAddr(*balancer.DNSName)}, addresses[*balancer.DNSName]...) {
				wanted[fmt.Sprint(address, ":", *l.Port)] = s
			}
		}
	}
	r.mu.Lock()
	r.balancers = addresses
	r.mu.Unlock()
	return r.keepListeners(ctx, wanted)
}

func (r *Rig) privateAddresses(ctx context.Context, balancer types.LoadBalancer) (addresses []netip.Addr, err error) {
	_, name, _ := strings.Cut(*balancer.LoadBalancerArn, ":loadbalancer/")
	out, err := r.ec2.DescribeNetworkInterfaces(ctx, &ec2.DescribeNetworkInterfacesInput{
		Filters: []ec2types.Filter{{Name: aws.String("description"), Values: []string{"ELB " + name}}},
	})
	if err != nil {
		return nil, err
	}
	for _, link := range out.NetworkInterfaces {
		addresses = append(addresses, netip.MustParseAddr(*link.PrivateIpAddress))
	}
	return addresses, nil
}

func (r *Rig) serviceOf(ctx context.Context, l types.Listener) (service, error) {
	arn := aws.ToString(l.DefaultActions[0].TargetGroupArn)
	groups, err := r.elb.DescribeTargetGroups(ctx, &elb.DescribeTargetGroupsInput{TargetGroupArns: []string{arn}})
	if err != nil {
		return service{}, err
	}
	health, err := r.elb.DescribeTargetHealth(ctx, &elb.DescribeTargetHealthInput{TargetGroupArn: &arn})
	if err != nil {
		return service{}, err
	}
	group := groups.TargetGroups[0]
	s := service{endsTLS: l.Protocol == types.ProtocolEnumTls, encrypts: group.Protocol == types.ProtocolEnumTls}
	for _, target := range health.TargetHealthDescriptions {
		if i := r.instance(*target.Target.Id); i != nil && i.running() && target.TargetHealth.State != types.TargetHealthStateEnumDraining {
			s.targets = append(s.targets, fmt.Sprint(i.Address, ":", *group.Port))
		}
	}
	return s, nil
}

func (r *Rig) keepListeners(ctx context.Context, wanted map[string]service) (err error) {
	for address, l := range r.listeners {
		if _, ok := wanted[address]; !ok {
			err = errors.Join(err, l.Close())
			delete(r.listeners, address)
		}
	}
	for address, s := range wanted {
		if l := r.listeners[address]; l != nil {
			l.service.Store(&s)
		} else {
			err = errors.Join(err, r.listen(ctx, address, s))
		}
	}
	return err
}
