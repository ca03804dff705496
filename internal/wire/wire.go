// Package wire makes typed JSON calls over HTTP between prusik's own processes.
package wire

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"regexp"
	"strings"
	"time"
)

// maxRequest is far above any request that prusik makes, and bounds what a stranger can send.
const maxRequest = 1 << 20

// None is the request or reply of a call that has none.
type None struct{}

// Method is the path of a call, with its request and reply types. Both ends share one value.
type Method[Request, Reply any] string

// Client reaches one server.
type Client struct {
	HTTP *http.Client
	URL  string
}

// Unix returns a client for a server on a unix socket.
func Unix(socket string) Client {
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", socket)
	}
	return Client{HTTP: &http.Client{Transport: &http.Transport{DialContext: dial}}, URL: "http://prusik"}
}

// Handle answers the method on mux with serve.
func (m Method[Request, Reply]) Handle(mux *http.ServeMux, serve func(context.Context, Request) (Reply, error)) {
	mux.HandleFunc("POST "+string(m), func(w http.ResponseWriter, r *http.Request) {
		var request Request
		if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxRequest)).Decode(&request); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		reply, err := serve(r.Context(), request)
		if err != nil {
			http.Error(w, err.Error(), http.StatusUnprocessableEntity)
			return
		}
		_ = json.NewEncoder(w).Encode(reply) // a caller that has gone needs no answer
	})
}

// Call makes the call. An error from the server's function arrives as its text.
func (m Method[Request, Reply]) Call(ctx context.Context, c Client, request Request) (Reply, error) {
	var reply Reply
	body, err := json.Marshal(request)
	if err != nil {
		return reply, err
	}
	post, err := http.NewRequestWithContext(ctx, http.MethodPost, c.URL+string(m), bytes.NewReader(body))
	if err != nil {
		return reply, err
	}
	response, err := c.HTTP.Do(post)
	if err != nil {
		return reply, err
	}
	defer response.Body.Close()
	body, err = io.ReadAll(response.Body)
	if err != nil {
		return reply, fmt.Errorf("reading the answer to %s: %w", m, err)
	}
	if response.StatusCode != http.StatusOK {
		return reply, errors.New(strings.TrimSpace(string(body)))
	}
	return reply, json.Unmarshal(body, &reply)
}

// Serve answers requests on l until ctx ends or l is closed.
func Serve(ctx context.Context, l net.Listener, h http.Handler) {
	server := &http.Server{Handler: h, ReadHeaderTimeout: 30 * time.Second, ErrorLog: log.New(withoutKnocks{}, "", 0)}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	_ = server.Serve(l) // it ends only with the listener
}

var knock = regexp.MustCompile(`TLS handshake error from .*(EOF|reset by peer)\n`)

// withoutKnocks logs all but connections that close before their handshake, as health checks do.
// They would push out of a console what it is read for.
type withoutKnocks struct{}

func (withoutKnocks) Write(line []byte) (int, error) {
	if !knock.Match(line) {
		log.Printf("%s", line)
	}
	return len(line), nil
}
