package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"time"

	"github.com/prusik-k8s/prusik/internal/finding"
	"github.com/prusik-k8s/prusik/internal/fleet"
	"github.com/prusik-k8s/prusik/internal/node/controlplane"
	"github.com/prusik-k8s/prusik/internal/node/hosts"
	"github.com/prusik-k8s/prusik/internal/node/instance"
	"github.com/prusik-k8s/prusik/internal/revision"
	"github.com/prusik-k8s/prusik/internal/wire"
)

const (
	hostsFile = "/etc/hosts"
	// meetEvery heals a gossip that has split in two.
	meetEvery = time.Minute
)

// findAPI returns once the API's name resolves. Without DNS, it keeps the name in the hosts file until ctx ends.
func findAPI(ctx context.Context, i *instance.Instance) error {
	if i.Node.Cluster.Discovery == revision.ByDNS {
		return prepare(ctx, i, instance.Discovery, func(ctx context.Context) error { return resolveAPI(ctx, i) })
	}
	name, block := i.Node.Cluster.APIName, &hosts.Block{Path: hostsFile}
	g := &gossiper{Instance: i}
	refresh := func(ctx context.Context) error {
		addresses, err := i.Balancer, error(nil)
		if i.Node.Cluster.Discovery == revision.ByGossip {
			addresses, err = g.api(ctx)
		}
		if err = cmp.Or(err, finding.HostsOverwritten.Wrap(keep(block, map[string][]netip.Addr{name: addresses}))); err != nil {
			return fmt.Errorf("cannot resolve %s: %w", name, err)
		}
		return nil
	}
	err := prepare(ctx, i, instance.Discovery, refresh)
	if err == nil {
		go i.Every(ctx, 500*time.Millisecond, instance.Discovery, refresh)
	}
	return err
}

// keep writes the block. A file that is overwritten once is mended in silence; one that
// is overwritten again and again lacks the names whenever a program looks.
func keep(block *hosts.Block, entries map[string][]netip.Addr) error {
	if err := block.Write(entries); err != nil {
		return fmt.Errorf("%s cannot be written: %w", hostsFile, cmp.Or(errors.Unwrap(err), err)) // without the temporary name
	}
	if block.Contested(time.Now()) {
		return fmt.Errorf("another program keeps overwriting %s, and the API's name with it", hostsFile)
	}
	return nil
}

// resolveAPI checks that the name leads to the control plane as it is now. A record that was never
// updated would seem to work, for as long as the instances that a roll holds pass connections on.
func resolveAPI(ctx context.Context, i *instance.Instance) error {
	name := i.Node.Cluster.APIName
	instances, err := i.Cloud.ControlPlane(ctx)
	if err != nil {
		return err
	}
	servers := addressesOf(instances, true, revision.JoinPort)
	// A resolver remembers for minutes that a name did not exist, so it is not asked before there is a control plane.
	conn, err := wire.DialFirst(ctx, stringsOf(servers))
	if err != nil {
		return finding.APIUnreachable.Errorf("no control-plane agent answers at %v: %w", servers, err)
	}
	_ = conn.Close()
	resolved, err := net.DefaultResolver.LookupNetIP(ctx, "ip4", name+".")
	if err != nil {
		return fmt.Errorf("cannot resolve %s: %w", name, err)
	}
	for _, address := range resolved {
		if slices.Contains(servers, netip.AddrPortFrom(address.Unmap(), revision.JoinPort)) {
			return nil
		}
	}
	return fmt.Errorf("cannot resolve %s to the control plane: it still has %v, so it has not been published again", name, resolved)
}

func stringsOf(addresses []netip.AddrPort) []string {
	texts := make([]string, len(addresses))
	for n, address := range addresses {
		texts[n] = address.String()
	}
	return texts
}

// addressesOf returns those of the control plane, or of the workers, that run in their groups.
func addressesOf(instances []fleet.Instance, controlPlane bool, port uint16) []netip.AddrPort {
	var addresses []netip.AddrPort
	for _, i := range instances {
		if i.ControlPlane == controlPlane && i.InGroup && i.State == fleet.Running {
			addresses = append(addresses, netip.AddrPortFrom(i.Address, port))
		}
	}
	return addresses
}

// publishAPI keeps a control-plane instance's hosts file, and tells the gossip while it serves.
// They are separate jobs, so that etcd's names never wait on gossip.
func publishAPI(ctx context.Context, cp *controlplane.ControlPlane) {
	block := &hosts.Block{Path: hostsFile}
	write := func(context.Context) error {
		entries := cp.EtcdHosts()
		entries[cp.Node.Cluster.APIName] = []netip.Addr{netip.MustParseAddr("127.0.0.1")}
		return keep(block, entries)
	}
	cp.SetProblem(instance.HostsFile, write(ctx))
	go cp.Every(ctx, 200*time.Millisecond, instance.HostsFile, write)
	if cp.Node.Cluster.Discovery != revision.ByGossip {
		return
	}
	g := &gossiper{Instance: cp.Instance, key: cp.Keys.Gossip}
	go cp.Every(ctx, cp.Poll, instance.Gossip, func(ctx context.Context) error {
		if err := g.start(ctx); err != nil {
			return err
		}
		g.peer.Publish(cp.Serving())
		if time.Since(g.met) > meetEvery {
			_ = g.meet(ctx) // the first instance has nobody to meet, and workers come to it
		}
		return nil
	})
}
