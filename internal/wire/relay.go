package wire

import (
	"context"
	"errors"
	"io"
	"net"
	"time"
)

// Relay joins each connection accepted on l to the one that dial returns, until l is closed.
// It passes bytes through untouched, so client certificates reach the server behind it.
func Relay(ctx context.Context, l net.Listener, dial func(context.Context) (net.Conn, error)) {
	defer context.AfterFunc(ctx, func() { _ = l.Close() })()
	for {
		client, err := l.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			time.Sleep(50 * time.Millisecond) // out of descriptors: let connections finish
			continue
		}
		go func() {
			defer client.Close()
			server, err := dial(ctx)
			if err != nil {
				return
			}
			defer server.Close()
			go func() {
				_, _ = io.Copy(server, client)
				_ = server.(interface{ CloseWrite() error }).CloseWrite()
			}()
			_, _ = io.Copy(client, server)
		}()
	}
}

// DialFirst connects to the first of the addresses that answers.
func DialFirst(ctx context.Context, addresses []string) (net.Conn, error) {
	err := errors.New("no address to dial")
	dialer := net.Dialer{Timeout: 2 * time.Second}
	for _, address := range addresses {
		var conn net.Conn
		if conn, err = dialer.DialContext(ctx, "tcp", address); err == nil {
			return conn, nil
		}
	}
	return nil, err
}
