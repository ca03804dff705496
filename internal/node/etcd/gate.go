package etcd

import (
	"context"
	"net/http"
	"strings"
	"sync"
	"time"

	"google.golang.org/grpc"
)

const (
	gatePath = "/prusik/hold"
	// longestHold frees the clients if whoever holds the gate hangs.
	longestHold = 2 * time.Second
)

// gate holds back a member's requests while leadership moves. Raft drops what is proposed at that
// moment, which clients see as an error or a wait of seven seconds; held, they are milliseconds late.
type gate struct{ requests sync.RWMutex }

func (g *gate) intercept(ctx context.Context, request any, info *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
	if !strings.HasPrefix(info.FullMethod, "/etcdserverpb.KV/") && !strings.HasPrefix(info.FullMethod, "/etcdserverpb.Lease/") {
		return handle(ctx, request)
	}
	g.requests.RLock()
	// One slow request must not keep a waiting hold, and with it all other requests, for long.
	release := sync.OnceFunc(g.requests.RUnlock)
	defer time.AfterFunc(longestHold/2, release).Stop()
	defer release()
	return handle(ctx, request)
}

// ServeHTTP answers once the requests under way have ended, and holds new ones until the caller hangs up.
func (g *gate) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	g.requests.Lock()
	defer g.requests.Unlock()
	w.WriteHeader(http.StatusOK)
	_ = http.NewResponseController(w).Flush()
	select {
	case <-r.Context().Done():
	case <-time.After(longestHold):
	}
}

// holdGates holds the gates of the members at these URLs until release is called.
// A member that does not answer has no requests to protect.
func holdGates(ctx context.Context, client *http.Client, members []string) (release func()) {
	ctx, release = context.WithTimeout(ctx, longestHold)
	var held sync.WaitGroup
	for _, url := range members {
		held.Go(func() {
			request, err := http.NewRequestWithContext(ctx, http.MethodGet, url+gatePath, nil)
			if err != nil {
				return
			}
			if response, err := client.Do(request); err == nil {
				context.AfterFunc(ctx, func() { _ = response.Body.Close() })
			}
		})
	}
	held.Wait()
	return release
}
