package controlplane

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"sync"
	"time"

	"github.com/prusik-k8s/prusik/internal/node/instance"
	"github.com/prusik-k8s/prusik/internal/revision"
	"github.com/prusik-k8s/prusik/internal/wire"
)

// front holds the API port, so that API servers can come and go behind it. When there is none here,
// it passes connections to a peer: a client that has not heard of a swap yet is served all the same.
type front struct {
	others func() []netip.Addr

	mu sync.Mutex
	// server is the address of this instance's API server, if it has one.
	server string
	public net.Listener
	// own is open only while that server is ready, which is how peers know.
	own net.Listener
	// young holds the connections that are open and have just been passed on, by where to.
	young sync.Map
}

const (
	// youth is how long a new connection may take to deliver its first request.
	youth = 3 * time.Second
	// handshakeTimeout is client-go's, after which nobody waits on a connection any more.
	handshakeTimeout = 10 * time.Second
)

// route sends new connections to an API server, or with "" to none. Those under way stay where they are.
func (f *front) route(ctx context.Context, server string, ready bool) (err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.server = server
	if !ready {
		if f.own != nil {
			err, f.own = f.own.Close(), nil
		}
		return err
	}
	if f.public == nil {
		if f.public, err = f.open(ctx, revision.APIPort, f.anywhere); err != nil {
			return err
		}
	}
	if f.own == nil {
		f.own, err = f.open(ctx, revision.OwnAPIPort, f.here)
	}
	return err
}

func (f *front) open(ctx context.Context, port int, targets func() []string) (net.Listener, error) {
	l, err := net.Listen("tcp", fmt.Sprintf(":%d", port))
	if err != nil {
		return nil, err
	}
	go wire.Relay(ctx, l, func(ctx context.Context) (net.Conn, error) { return f.dial(ctx, targets()) })
	return l, nil
}

// serveControllers lets the controllers start beside the API server. Refused, they would back off for seconds.
func (f *front) serveControllers(ctx context.Context) error {
	l, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", revision.ControllersAPIPort))
	if err != nil {
		return err
	}
	go wire.Relay(ctx, l, func(ctx context.Context) (net.Conn, error) {
		ctx, cancel := context.WithTimeout(ctx, handshakeTimeout)
		defer cancel()
		for !f.ready() {
			if !instance.Sleep(ctx, tick/10) {
				return nil, ctx.Err()
			}
		}
		return f.dial(ctx, f.here())
	})
	return nil
}

func (f *front) dial(ctx context.Context, targets []string) (net.Conn, error) {
	conn, err := wire.DialFirst(ctx, targets)
	if err != nil {
		return nil, err
	}
	return f.track(conn.(*net.TCPConn)), nil
}

// tracked is a connection that says when it is closed.
type tracked struct {
	*net.TCPConn
	closed func()
}

func (t tracked) Close() error {
	t.closed()
	return t.TCPConn.Close()
}

func (f *front) track(conn *net.TCPConn) net.Conn {
	f.young.Store(conn, conn.RemoteAddr().String())
	forget := func() { f.young.Delete(conn) }
	time.AfterFunc(youth, forget)
	return tracked{TCPConn: conn, closed: forget}
}

// settle waits until a server that gets no new connections has no young one. A stopping server finishes
// the requests that it has, and hangs up on a connection that has yet to make one.
func (f *front) settle(ctx context.Context, server string) {
	for busy := true; busy && instance.Sleep(ctx, 50*time.Millisecond); {
		busy = false
		f.young.Range(func(_, to any) bool {
			busy = to == server
			return !busy
		})
	}
}

func (f *front) ready() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.own != nil
}

func (f *front) here() []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.server == "" {
		return nil
	}
	return []string{f.server}
}

// anywhere prefers a ready server here, then a peer, and last a server here that was ready before.
func (f *front) anywhere() []string {
	var peers []string
	for _, peer := range f.others() {
		peers = append(peers, netip.AddrPortFrom(peer, revision.OwnAPIPort).String())
	}
	if f.ready() {
		return append(f.here(), peers...)
	}
	return append(peers, f.here()...)
}
