package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"time"

	"github.com/prusik-k8s/prusik/internal/fleet"
	"github.com/prusik-k8s/prusik/internal/node/controlplane"
	"github.com/prusik-k8s/prusik/internal/node/gossip"
	"github.com/prusik-k8s/prusik/internal/node/hosts"
	"github.com/prusik-k8s/prusik/internal/node/instance"
	"github.com/prusik-k8s/prusik/internal/node/join"
	"github.com/prusik-k8s/prusik/internal/revision"
)

const (
	hostsFile = "/etc/hosts"
	// namePatience is how long a staged worker looks for the API before it tells the roll to stop waiting.
	namePatience = 12 * time.Second
	// meetEvery heals a gossip that has split in two.
	meetEvery = time.Minute
)

// findAPI returns once the API's name is in the hosts file, and keeps it there until ctx ends.
func findAPI(ctx context.Context, i *instance.Instance) error {
	name, block := i.Node.Cluster.APIName, &hosts.Block{Path: hostsFile}
	g := &gossiper{Instance: i}
	refresh := func(ctx context.Context) error {
		addresses, err := i.Balancer, error(nil)
		if i.Node.Cluster.Discovery == revision.ByGossip {
			addresses, err = g.api(ctx)
		}
		if writeErr := block.Write(map[string][]netip.Addr{name: addresses}); writeErr != nil {
			err = fmt.Errorf("writing %s: %w", hostsFile, writeErr)
		}
		if err != nil {
			return fmt.Errorf("cannot resolve %s: %w", name, err)
		}
		return nil
	}
	began := time.Now()
	err := i.Until(ctx, "discovery", func(ctx context.Context) error {
		err := refresh(ctx)
		if err != nil && i.Staged() && time.Since(began) > namePatience {
			i.Fail(err)
		}
		return err
	})
	if err == nil {
		go i.Every(ctx, 500*time.Millisecond, "discovery", refresh)
	}
	return err
}

// publishAPI keeps a control-plane instance's hosts file, and tells the gossip while it serves.
// They are separate jobs, so that etcd's names never wait on gossip.
func publishAPI(ctx context.Context, cp *controlplane.ControlPlane) {
	block := &hosts.Block{Path: hostsFile}
	write := func(context.Context) error {
		entries := cp.EtcdHosts()
		entries[cp.Node.Cluster.APIName] = []netip.Addr{netip.MustParseAddr("127.0.0.1")}
		return block.Write(entries)
	}
	cp.SetProblem("hosts file", write(ctx))
	go cp.Every(ctx, 200*time.Millisecond, "hosts file", write)
	if cp.Node.Cluster.Discovery != revision.ByGossip {
		return
	}
	g := &gossiper{Instance: cp.Instance, key: cp.Keys.Gossip}
	go cp.Every(ctx, cp.Poll, "gossip", func(ctx context.Context) error {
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

// gossiper is an instance's part in the gossip.
type gossiper struct {
	*instance.Instance
	key  []byte
	peer *gossip.Peer
	met  time.Time
}

// api returns the published addresses, or says which link of the chain is broken.
func (g *gossiper) api(ctx context.Context) ([]netip.Addr, error) {
	if err := g.start(ctx); err != nil {
		return nil, err
	}
	if len(g.peer.API()) == 0 || time.Since(g.met) > meetEvery {
		if err := g.meet(ctx); err != nil && len(g.peer.API()) == 0 {
			return nil, fmt.Errorf("gossip does not reach the control plane on port %d: %w", revision.GossipPort, err)
		}
	}
	if addresses := g.peer.API(); len(addresses) > 0 {
		return addresses, nil
	}
	return nil, errors.New("no control-plane instance publishes it")
}

// start gets the key, which a worker must prove its identity for, and listens.
func (g *gossiper) start(ctx context.Context) (err error) {
	if g.peer != nil {
		return nil
	}
	if g.key == nil {
		seeds, err := g.seeds(ctx)
		for _, seed := range seeds {
			if g.key, err = join.GossipKey(ctx, g.Instance, seed.Addr().String()); err == nil {
				break
			}
		}
		if g.key == nil {
			return fmt.Errorf("no control-plane agent gives the gossip key: %w", cmp.Or(err, errors.New("there is none")))
		}
	}
	g.peer, err = gossip.Start(g.ID, netip.AddrPortFrom(g.Address, revision.GossipPort), g.key)
	return err
}

func (g *gossiper) meet(ctx context.Context) error {
	g.met = time.Now()
	seeds, err := g.seeds(ctx)
	if err != nil {
		return err
	}
	return g.peer.Meet(seeds)
}

// seeds returns whom to ask: the control plane's groups. A control-plane instance may be
// the only one, so it also calls on a few workers.
func (g *gossiper) seeds(ctx context.Context) ([]netip.AddrPort, error) {
	instances, err := g.Cloud.Instances(ctx)
	rand.Shuffle(len(instances), func(a, b int) { instances[a], instances[b] = instances[b], instances[a] })
	pick := func(controlPlane bool) []netip.AddrPort {
		var seeds []netip.AddrPort
		for _, i := range instances {
			if i.ControlPlane == controlPlane && i.InGroup && i.State == fleet.Running && i.ID != g.ID && len(seeds) < 5 {
				seeds = append(seeds, netip.AddrPortFrom(i.Address, revision.GossipPort))
			}
		}
		return seeds
	}
	if g.ControlPlane {
		return append(pick(true), pick(false)...), err
	}
	return pick(true), err
}
