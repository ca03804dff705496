package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"
	"time"

	"github.com/prusik-k8s/prusik/internal/finding"
	"github.com/prusik-k8s/prusik/internal/fleet"
	"github.com/prusik-k8s/prusik/internal/node/gossip"
	"github.com/prusik-k8s/prusik/internal/node/instance"
	"github.com/prusik-k8s/prusik/internal/node/join"
	"github.com/prusik-k8s/prusik/internal/revision"
)

// gossiper is an instance's part in the gossip.
type gossiper struct {
	*instance.Instance
	key  []byte
	peer *gossip.Peer
	// met is when it last called on the seeds, and unreachable is why that failed.
	met         time.Time
	unreachable error
}

// api returns the published addresses, or says which link of the chain is broken.
func (g *gossiper) api(ctx context.Context) ([]netip.Addr, error) {
	if err := g.start(ctx); err != nil {
		return nil, err
	}
	if since := time.Since(g.met); since > meetEvery || len(g.peer.API()) == 0 && since > 2*g.Poll {
		g.unreachable = g.meet(ctx)
	}
	if addresses := g.peer.API(); len(addresses) > 0 {
		return addresses, nil
	}
	if g.unreachable != nil {
		return nil, finding.GossipBlocked.Errorf("gossip does not reach the control plane on port %d: %w", revision.GossipPort, g.unreachable)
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
	// Thousands of workers must not each ask the cloud every minute.
	var known []netip.AddrPort
	for _, address := range g.peer.API() {
		known = append(known, netip.AddrPortFrom(address, revision.GossipPort))
	}
	if !g.ControlPlane && g.peer.Meet(known) == nil {
		return nil
	}
	seeds, err := g.seeds(ctx)
	if err != nil {
		return err
	}
	return g.peer.Meet(seeds)
}

// seeds returns whom to ask: the control plane's groups. A control-plane instance may be
// the only one, so it also calls on a few workers.
func (g *gossiper) seeds(ctx context.Context) ([]netip.AddrPort, error) {
	list := g.Cloud.ControlPlane
	if g.ControlPlane {
		list = g.Cloud.Instances
	}
	instances, err := list(ctx)
	instances = slices.DeleteFunc(instances, func(i fleet.Instance) bool { return i.ID == g.ID })
	rand.Shuffle(len(instances), func(a, b int) { instances[a], instances[b] = instances[b], instances[a] })
	workers := addressesOf(instances, false, revision.GossipPort)
	return append(addressesOf(instances, true, revision.GossipPort), workers[:min(len(workers), 5)]...), err
}
