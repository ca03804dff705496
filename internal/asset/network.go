package asset

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"time"
)

// stallAfter limits silence and not a whole download, which on a slow line may rightly take an hour.
// A caching mirror may fetch all of a file before it sends the first byte.
const stallAfter = 3 * time.Minute

var errStalled = fmt.Errorf("the server has sent nothing for %s", stallAfter)

// open returns the body at a URL. A request that gets no answer fails with a *url.Error.
func (c *Cache) open(ctx context.Context, source string) (io.ReadCloser, error) {
	req, err := http.NewRequest(http.MethodGet, source, nil)
	if err != nil {
		return nil, err
	}
	// A mirror may label a .tar.gz as gzip-encoded, and decoding it would change its hash.
	req.Header.Set("Accept-Encoding", "identity")
	w := &watchedBody{body: http.NoBody}
	w.ctx, w.cancel = context.WithCancelCause(ctx)
	w.silence = time.AfterFunc(stallAfter, func() { w.cancel(errStalled) })
	resp, err := (&http.Client{Transport: c.Transport()}).Do(req.WithContext(w.ctx))
	if err == nil {
		if w.body = resp.Body; resp.StatusCode == http.StatusOK {
			return w, nil
		}
		err = fmt.Errorf("getting %s: %s", req.URL.Redacted(), resp.Status)
	} else if failure, ok := errors.AsType[*url.Error](err); ok {
		failure.Err = cmp.Or(context.Cause(w.ctx), failure.Err)
	}
	_ = w.Close()
	return nil, err
}

// watchedBody ends its request when the server falls silent.
type watchedBody struct {
	body    io.ReadCloser
	ctx     context.Context
	cancel  context.CancelCauseFunc
	silence *time.Timer
}

func (w *watchedBody) Read(p []byte) (int, error) {
	w.silence.Reset(stallAfter)
	n, err := w.body.Read(p)
	if errors.Is(err, context.Canceled) {
		err = cmp.Or(context.Cause(w.ctx), err)
	}
	return n, err
}

func (w *watchedBody) Close() error {
	defer w.cancel(nil)
	w.silence.Stop()
	return w.body.Close()
}

// Transport returns the way to the network, which offline leads to loopback alone.
func (c *Cache) Transport() http.RoundTripper {
	transport := cmp.Or(c.transport, http.DefaultTransport)
	if c.Offline {
		return loopbackOnly{transport}
	}
	return transport
}

var errOffline = errors.New("PRUSIK_OFFLINE=1 forbids dialling")

// loopbackOnly sees every request, redirects included. It judges by name, because
// resolving one would already leave the machine.
type loopbackOnly struct{ next http.RoundTripper }

func (t loopbackOnly) RoundTrip(req *http.Request) (*http.Response, error) {
	host := req.URL.Hostname()
	if ip, _ := netip.ParseAddr(host); host != "localhost" && !ip.IsLoopback() {
		return nil, fmt.Errorf("%w %s", errOffline, host)
	}
	return t.next.RoundTrip(req)
}
