package asset

import (
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// dripping answers after a delay, and then sends a byte at each of the intervals.
type dripping struct {
	delay     time.Duration
	intervals []time.Duration
}

func (d dripping) RoundTrip(r *http.Request) (*http.Response, error) {
	pause := func(length time.Duration) error {
		select {
		case <-r.Context().Done():
			return r.Context().Err()
		case <-time.After(length):
			return nil
		}
	}
	if err := pause(d.delay); err != nil {
		return nil, err
	}
	body, w := io.Pipe()
	go func() {
		var err error
		for n := 0; n < len(d.intervals) && err == nil; n++ {
			if err = pause(d.intervals[n]); err == nil {
				_, err = w.Write([]byte("x"))
			}
		}
		w.CloseWithError(err)
	}()
	return &http.Response{StatusCode: http.StatusOK, Body: body}, nil
}

func TestADownloadMayBeSlowButNotSilent(t *testing.T) {
	const slow = 2 * time.Minute
	for name, c := range map[string]struct {
		server dripping
		want   error
	}{
		"slow":      {dripping{slow, []time.Duration{slow, slow, slow}}, nil},
		"no answer": {dripping{delay: time.Hour}, errStalled},
		"cut off":   {dripping{0, []time.Duration{0, time.Hour, 0}}, errStalled},
	} {
		synctest.Test(t, func(t *testing.T) {
			cache := &Cache{Dir: t.TempDir(), transport: c.server}
			_, err := cache.Ensure(t.Context(), Asset{Name: Kubelet, SHA256: sum("xxx"), URL: "https://mirror.invalid/kubelet"})
			if !errors.Is(err, c.want) {
				t.Errorf("%s: got %v, want %v", name, err, c.want)
			}
		})
	}
}

func TestNoMirrorIsAdvisedForAUsersOwnURL(t *testing.T) {
	c := &Cache{Offline: true, transport: noNetwork{t}}
	_, err := c.Download(t.Context(), "https://addons.invalid/channel.yaml")
	if !errors.Is(err, errOffline) || strings.Contains(err.Error(), "mirror") {
		t.Errorf("got %v", err)
	}
}
