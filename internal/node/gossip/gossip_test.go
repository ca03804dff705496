package gossip

import (
	"bytes"
	"net/netip"
	"slices"
	"testing"
	"time"
)

func start(t *testing.T, address string, key byte) (*Peer, netip.AddrPort) {
	t.Helper()
	p, err := Start(address, netip.AddrPortFrom(netip.MustParseAddr(address), 0), bytes.Repeat([]byte{key}, 32))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = p.list.Shutdown() })
	return p, netip.MustParseAddrPort(p.list.LocalNode().Address())
}

func TestTheAPIsAddressSpreadsToThoseWithTheKey(t *testing.T) {
	server, at := start(t, "127.0.0.2", 1)
	worker, _ := start(t, "127.0.0.3", 1)
	stranger, _ := start(t, "127.0.0.4", 2)
	server.Publish(true)

	if err := stranger.Meet([]netip.AddrPort{at}); err == nil || len(stranger.API()) > 0 {
		t.Errorf("a peer with another key has learnt %v", stranger.API())
	}
	if err := worker.Meet([]netip.AddrPort{at}); err != nil || !slices.Equal(worker.API(), []netip.Addr{at.Addr()}) {
		t.Fatalf("the worker has learnt %v, with error %v", worker.API(), err)
	}
	server.Publish(false)
	// A broadcast may be lost, and memberlist's first full exchange comes up to a minute after the start.
	for deadline := time.Now().Add(3 * time.Minute); len(worker.API()) > 0; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the address is still published after it was withdrawn")
		}
	}
}
