package channel

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/google/renameio/v2"

	"github.com/prusik-k8s/prusik/internal/asset"
	"github.com/prusik-k8s/prusik/internal/input"
)

const (
	// None is the location that asks for no channel.
	None = "none"

	// home is where a bare name such as stable is found.
	home = "https://raw.githubusercontent.com/kubernetes/kops/master/channels/"
	// fetchTimeout is short because the command can go on without the channel.
	fetchTimeout = 10 * time.Second
)

// ErrUnavailable is wrapped by the error for a channel that could not be fetched and is not cached.
var ErrUnavailable = errors.New("is not at hand")

var bareName = regexp.MustCompile(`^[\w-]+$`)

// Absolute turns a file's path into a URL, which means the same in any folder. Names and URLs stay as they are.
func Absolute(location string) (string, error) {
	if bareName.MatchString(location) || strings.Contains(location, "://") {
		return location, nil
	}
	path, err := filepath.Abs(location)
	return "file://" + path, err
}

// Load reads the channel at a bare name, a URL or a file's path. What it fetches is kept in the cache. If it has to
// use that copy, it says so through warn.
func Load(ctx context.Context, cache *asset.Cache, location string, warn func(line string)) (*Channel, error) {
	source, err := Absolute(location)
	if err != nil {
		return nil, err
	}
	switch path, isFile := strings.CutPrefix(source, "file://"); {
	case isFile:
		return readFile(path)
	case source == None:
		return nil, fmt.Errorf("a channel %w: it is set to %s", ErrUnavailable, None)
	case bareName.MatchString(source):
		source = home + source
	}
	address, err := url.Parse(source)
	if err != nil {
		return nil, fmt.Errorf("reading the channel's address: %w", err)
	}
	if source == location {
		location = address.Redacted()
	}
	kept := filepath.Join(cache.Dir, "channels", fmt.Sprintf("%x.yaml", sha256.Sum256([]byte(source))))
	channel, data, fetchErr := fetch(ctx, source, cache.Offline)
	if fetchErr == nil {
		if err := errors.Join(os.MkdirAll(filepath.Dir(kept), 0o755), renameio.WriteFile(kept, data, 0o644)); err != nil {
			warn(fmt.Sprintf("Note: channel %s was not kept in the cache: %v", location, err))
		}
		return channel, nil
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	info, err := os.Stat(kept)
	if err != nil {
		return nil, fmt.Errorf("channel %s %w: %w, and the cache has no copy", location, ErrUnavailable, fetchErr)
	}
	warn(fmt.Sprintf("Note: using the cache's copy of channel %s, from %s: %v", location, info.ModTime().Format(time.DateOnly), fetchErr))
	return readFile(kept)
}

func readFile(path string) (*Channel, error) {
	data, err := input.File(path, input.MaxFile)
	if err != nil {
		return nil, fmt.Errorf("reading the channel: %w", err)
	}
	channel, err := Parse(data)
	if err != nil {
		return nil, fmt.Errorf("%s is not a channel: %w", path, err)
	}
	return channel, nil
}

// fetch also parses, so that a proxy's error page never replaces a good copy.
func fetch(ctx context.Context, source string, offline bool) (*Channel, []byte, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, source, nil)
	if err != nil {
		return nil, nil, err
	}
	if req.URL.Scheme != "http" && req.URL.Scheme != "https" {
		return nil, nil, fmt.Errorf("channels are read from https, http and files, not %s", req.URL.Scheme)
	}
	client := http.Client{Timeout: fetchTimeout, Transport: (&asset.Cache{Offline: offline}).Transport()}
	resp, err := client.Do(req)
	if err != nil {
		return nil, nil, errors.Unwrap(err) // without the URL, which the caller names
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return nil, nil, fmt.Errorf("the server says %s", resp.Status)
	}
	data, err := input.Text(resp.Body, input.MaxFile)
	if err != nil {
		return nil, nil, err
	}
	channel, err := Parse(data)
	if err != nil {
		return nil, nil, fmt.Errorf("what the server sent is not a channel: %w", err)
	}
	return channel, data, nil
}
