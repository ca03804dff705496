// Package gossip spreads the API's addresses among a cluster's instances, encrypted.
// Each control-plane agent publishes its own, so the name depends on no pod.
package gossip

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/memberlist"
)

// Peer is one instance's part in the gossip.
type Peer struct {
	list    *memberlist.Memberlist
	serving atomic.Bool

	mu         sync.Mutex
	publishers map[string]netip.Addr
}

// Start listens for gossip.
func Start(name string, address netip.AddrPort, key []byte) (*Peer, error) {
	p := &Peer{publishers: map[string]netip.Addr{}}
	config := memberlist.DefaultLANConfig()
	config.Name, config.SecretKey = name, key
	config.BindAddr, config.BindPort, config.AdvertisePort = address.Addr().String(), int(address.Port()), int(address.Port())
	config.TCPTimeout = 2 * time.Second
	config.Delegate, config.Events, config.LogOutput = delegate{p}, delegate{p}, io.Discard
	var err error
	if p.list, err = memberlist.Create(config); err != nil {
		return nil, fmt.Errorf("starting gossip: %w", err)
	}
	return p, nil
}

// Meet exchanges all that is known with the first of the seeds that answers.
func (p *Peer) Meet(seeds []netip.AddrPort) error {
	err := errors.New("there is no other instance to gossip with")
	for _, seed := range seeds {
		if _, err = p.list.Join([]string{seed.String()}); err == nil {
			return nil
		}
	}
	return err
}

// Publish says whether this instance serves the API.
func (p *Peer) Publish(serving bool) {
	if p.serving.Swap(serving) != serving {
		_ = p.list.UpdateNode(time.Millisecond) // it spreads whether or not we wait for it
	}
}

// API returns the addresses that are published.
func (p *Peer) API() []netip.Addr {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Collect(maps.Values(p.publishers))
}

// delegate is memberlist's view of a Peer. All that travels is one byte of each member's metadata.
type delegate struct{ *Peer }

func (d delegate) NodeMeta(int) []byte {
	if d.serving.Load() {
		return []byte{1}
	}
	return nil
}

func (d delegate) NotifyJoin(n *memberlist.Node)   { d.note(n, len(n.Meta) > 0) }
func (d delegate) NotifyUpdate(n *memberlist.Node) { d.note(n, len(n.Meta) > 0) }
func (d delegate) NotifyLeave(n *memberlist.Node)  { d.note(n, false) }
func (delegate) NotifyMsg([]byte)                  {}
func (delegate) GetBroadcasts(int, int) [][]byte   { return nil }
func (delegate) LocalState(bool) []byte            { return nil }
func (delegate) MergeRemoteState([]byte, bool)     {}

func (d delegate) note(n *memberlist.Node, serving bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.publishers, n.Name)
	if address, ok := netip.AddrFromSlice(n.Addr); ok && serving {
		d.publishers[n.Name] = address.Unmap()
	}
}
