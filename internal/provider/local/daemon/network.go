package daemon

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"net/netip"
	"slices"

	"github.com/prusik-k8s/prusik/internal/provider/local/api"
	"github.com/prusik-k8s/prusik/internal/revision"
	"github.com/prusik-k8s/prusik/internal/wire"
)

// gatewayOf returns a subnet's first address, which is its router and its load balancer.
func gatewayOf(s api.Subnet) netip.Addr { return s.CIDR.Masked().Addr().Next() }

// addSubnet has no opposite: a subnet that has left the manifest may still have instances.
func (c *cloud) addSubnet(s api.Subnet) error {
	if known, err := c.subnet(s.Name); err != nil {
		c.state.Subnets = append(c.state.Subnets, s)
	} else if known != s {
		return fmt.Errorf("subnet %s exists as %s in zone %s", s.Name, known.CIDR, known.Zone)
	}
	return c.network.AddGateway(gatewayOf(s))
}

func (c *cloud) subnet(name string) (api.Subnet, error) {
	at := slices.IndexFunc(c.state.Subnets, func(s api.Subnet) bool { return s.Name == name })
	if at < 0 {
		return api.Subnet{}, fmt.Errorf("there is no subnet %s", name)
	}
	return c.state.Subnets[at], nil
}

// allocate returns the next free address of a subnet, going round so that none is reused soon.
func (c *cloud) allocate(name string) (api.Subnet, netip.Addr, error) {
	subnet, err := c.subnet(name)
	if err != nil {
		return subnet, netip.Addr{}, err
	}
	used := map[netip.Addr]bool{}
	for _, r := range c.running {
		used[r.Address] = true
	}
	address := c.state.Cursors[name]
	for range len(used) + 1 {
		if address = address.Next(); !subnet.CIDR.Contains(address) {
			address = gatewayOf(subnet).Next()
		}
		if !used[address] && subnet.CIDR.Contains(address) {
			c.state.Cursors[name] = address
			return subnet, address, nil
		}
	}
	return subnet, netip.Addr{}, fmt.Errorf("subnet %s has no free address", name)
}

// balance serves the load balancer: to the cluster on the gateways, and to operators on the host's loopback.
func (c *cloud) balance(ctx context.Context) error {
	// Keeping the port keeps exported kubeconfigs good after a reboot.
	outside, err := net.Listen("tcp4", fmt.Sprintf("127.0.0.1:%d", c.state.Port))
	if err != nil {
		if outside, err = net.Listen("tcp4", "127.0.0.1:0"); err != nil {
			return fmt.Errorf("opening the load balancer: %w", err)
		}
	}
	c.state.Port = outside.Addr().(*net.TCPAddr).Port
	go wire.Relay(ctx, outside, c.dialControlPlane(revision.APIPort))
	for _, port := range []int{revision.APIPort, revision.JoinPort} {
		inside, err := c.network.Listen(port)
		if err != nil {
			return fmt.Errorf("opening the load balancer: %w", err)
		}
		go wire.Relay(ctx, inside, c.dialControlPlane(port))
	}
	return nil
}

// dialControlPlane needs no health check: an agent opens its ports only once it can serve.
func (c *cloud) dialControlPlane(port int) func(context.Context) (net.Conn, error) {
	return func(ctx context.Context) (net.Conn, error) {
		var targets []string
		c.mu.Lock()
		for _, r := range c.running {
			if r.ControlPlane && r.InGroup {
				targets = append(targets, netip.AddrPortFrom(r.Address, uint16(port)).String())
			}
		}
		c.mu.Unlock()
		rand.Shuffle(len(targets), func(a, b int) { targets[a], targets[b] = targets[b], targets[a] })
		return c.network.DialFirst(ctx, targets)
	}
}
