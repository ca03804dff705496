package machine

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"runtime"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netns"

	"github.com/prusik-k8s/prusik/internal/wire"
)

// guestLink is an instance's network interface.
const guestLink = "eth0"

// Network is a cluster's router: a namespace with a link to each instance and no way out.
// Nothing names it, so it ends with this process.
type Network struct {
	namespace netns.NsHandle
	links     *netlink.Handle
}

// NewNetwork makes a router.
func NewNetwork() (*Network, error) {
	n := &Network{}
	enter := func() (err error) {
		n.namespace, err = netns.New()
		return err
	}
	err := within(enter, func() (err error) {
		if n.links, err = netlink.NewHandle(); err != nil {
			return err
		}
		return os.WriteFile("/proc/sys/net/ipv4/ip_forward", []byte("1"), 0)
	})
	if err != nil {
		return nil, fmt.Errorf("making the cluster's network namespace: %w", err)
	}
	return n, nil
}

// AddGateway gives the router an address.
func (n *Network) AddGateway(address netip.Addr) error {
	loopback, err := n.links.LinkByName("lo")
	if err != nil {
		return err
	}
	return errors.Join(n.links.LinkSetUp(loopback),
		n.links.AddrReplace(loopback, &netlink.Addr{IPNet: netlink.NewIPNet(address.AsSlice())}))
}

// Plug connects a machine and routes its address to it.
func (n *Network) Plug(m *Machine, address netip.Addr) error {
	link := &netlink.Veth{LinkAttrs: netlink.NewLinkAttrs(), PeerName: guestLink, PeerNamespace: netlink.NsPid(m.PID())}
	link.Name, link.Flags = linkName(address), net.FlagUp
	if err := n.links.LinkAdd(link); err != nil {
		return fmt.Errorf("making a network link: %w", err)
	}
	return n.links.RouteAdd(&netlink.Route{LinkIndex: link.Index, Dst: netlink.NewIPNet(address.AsSlice()), Scope: netlink.SCOPE_LINK})
}

// Unplug removes an address's link and its routes, so that senders are refused at once.
func (n *Network) Unplug(address netip.Addr) {
	if link, err := n.links.LinkByName(linkName(address)); err == nil {
		_ = n.links.LinkDel(link) // it also goes with the instance's namespace
	}
}

// Route sends a range of pod addresses to an instance.
func (n *Network) Route(pods netip.Prefix, via netip.Addr) error {
	return n.links.RouteReplace(&netlink.Route{Dst: ipNet(pods), Gw: via.AsSlice()})
}

// Unroute undoes Route.
func (n *Network) Unroute(pods netip.Prefix) {
	_ = n.links.RouteDel(&netlink.Route{Dst: ipNet(pods)}) // it also goes with the instance's link
}

func ipNet(p netip.Prefix) *net.IPNet {
	return &net.IPNet{IP: p.Addr().AsSlice(), Mask: net.CIDRMask(p.Bits(), p.Addr().BitLen())}
}

// Inside runs work in the router's namespace, where the sockets that it makes stay.
func (n *Network) Inside(work func() error) error { return within(n.enter, work) }

// Close lets the router end before this process does, once its sockets are closed too.
func (n *Network) Close() error {
	n.links.Close()
	return n.namespace.Close()
}

// Listen listens on the router's addresses.
func (n *Network) Listen(port int) (l net.Listener, err error) {
	err = n.Inside(func() (err error) {
		l, err = net.Listen("tcp4", fmt.Sprintf(":%d", port))
		return err
	})
	return l, err
}

// DialFirst connects, from the router, to the first of the addresses that answers.
func (n *Network) DialFirst(ctx context.Context, addresses []string) (conn net.Conn, err error) {
	err = n.Inside(func() (err error) {
		conn, err = wire.DialFirst(ctx, addresses)
		return err
	})
	return conn, err
}

func (n *Network) enter() error { return netns.Set(n.namespace) }

// Listen listens inside the machine, on a port or an abstract unix socket.
func (m *Machine) Listen(network, address string) (l net.Listener, err error) {
	err = m.Inside(func() (err error) {
		l, err = net.Listen(network, address)
		return err
	})
	return l, err
}

// Inside runs work in the machine's network namespace.
func (m *Machine) Inside(work func() error) error {
	namespace, err := netns.GetFromPid(m.PID())
	if err != nil {
		return err
	}
	defer namespace.Close()
	return within(func() error { return netns.Set(namespace) }, work)
}

// within runs work on a thread that enter has moved to another network namespace.
// Sockets stay in the namespace in which they were made.
func within(enter, work func() error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	home, err := netns.Get()
	if err != nil {
		return err
	}
	defer home.Close()
	if err = enter(); err == nil {
		err = work()
	}
	if err := netns.Set(home); err != nil {
		panic(fmt.Errorf("a thread is stranded in another network namespace: %w", err))
	}
	return err
}

func linkName(address netip.Addr) string { return fmt.Sprintf("to-%x", address.AsSlice()) }
