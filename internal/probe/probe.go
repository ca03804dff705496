// Package probe measures availability: it makes a request at a steady rate, with no retries, and keeps the score.
package probe

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/prusik-k8s/prusik/internal/rollout"
)

// timeout is when a request that has no answer counts as failed.
const timeout = 5 * time.Second

// StatusError is an answer that is not a success.
type StatusError struct {
	Code int
	Body string
}

func (e StatusError) Error() string {
	return strings.TrimSpace(fmt.Sprintf("%d %s %s", e.Code, http.StatusText(e.Code), e.Body))
}

// Request returns a function that makes one request. Any status below 400 is a success.
func Request(client *http.Client, method, url, body string) func(context.Context) error {
	return func(ctx context.Context) error {
		request, err := http.NewRequestWithContext(ctx, method, url, strings.NewReader(body))
		if err != nil {
			return err
		}
		request.Header.Set("Content-Type", "application/json")
		response, err := client.Do(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		text, err := io.ReadAll(io.LimitReader(response.Body, 300))
		if response.StatusCode >= http.StatusBadRequest {
			return StatusError{Code: response.StatusCode, Body: strings.Join(strings.Fields(string(text)), " ")}
		}
		return err
	}
}

// Get returns a function that fetches a URL.
func Get(client *http.Client, url string) func(context.Context) error {
	return Request(client, http.MethodGet, url, "")
}

// Score is what a probe has seen.
type Score struct {
	Name             string
	Requests, Failed int
	// LongestGap is the longest time without a success.
	LongestGap time.Duration
	// FirstFailure is when the first request that failed began.
	FirstFailure time.Time
	FirstError   string
}

func (s Score) String() string {
	text := fmt.Sprintf("%s: %d of %d requests failed, longest gap %s", s.Name, s.Failed, s.Requests, s.LongestGap.Round(10*time.Millisecond))
	if s.Failed > 0 {
		text += fmt.Sprintf(" (first at %s: %s)", s.FirstFailure.UTC().Format("15:04:05.0"), s.FirstError)
	}
	return text
}

// Probe is a request being made over and over.
type Probe struct {
	stop     context.CancelFunc
	requests sync.WaitGroup

	mu    sync.Mutex
	score Score
	state rollout.Probe
	// latest is when the request that state describes began.
	latest time.Time
}

// Start returns after the first request, and makes one at every interval until Stop.
// A request that hangs does not hold up the next.
func Start(ctx context.Context, name string, interval time.Duration, request func(context.Context) error) *Probe {
	p := &Probe{score: Score{Name: name}, state: rollout.Probe{LastSuccess: time.Now()}}
	attempt := func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), timeout)
		defer cancel()
		began := time.Now()
		p.record(began, request(ctx))
	}
	attempt()
	running, stop := context.WithCancel(ctx)
	p.stop = stop
	p.requests.Go(func() {
		ticker := time.NewTicker(interval)
		defer ticker.Stop()
		for {
			select {
			case <-running.Done():
				return
			case <-ticker.C:
				p.requests.Go(attempt)
			}
		}
	})
	return p
}

func (p *Probe) record(began time.Time, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	p.score.Requests++
	p.score.LongestGap = max(p.score.LongestGap, now.Sub(p.state.LastSuccess))
	if err == nil {
		p.state.LastSuccess = now
	} else {
		p.state.LastFailure = now
		if p.score.Failed++; p.score.Failed == 1 {
			p.score.FirstFailure, p.score.FirstError = began, err.Error()
		}
	}
	if began.After(p.latest) {
		p.latest, p.state.Error = began, ""
		status, _ := errors.AsType[StatusError](err)
		p.state.Rejected = status.Code == http.StatusUnauthorized || status.Code == http.StatusForbidden
		if err != nil {
			p.state.Error = err.Error()
		}
	}
}

// State is for the engine.
func (p *Probe) State() rollout.Probe {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.state
}

// Score returns the score so far.
func (p *Probe) Score() Score {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.score
}

// Stop waits for the requests under way, and returns the score.
func (p *Probe) Stop() Score {
	p.stop()
	p.requests.Wait()
	return p.score
}
