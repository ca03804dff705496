package asset

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
)

// Cache keeps assets in a folder that any number of goroutines and processes may share.
type Cache struct {
	Dir string
	// Mirror is a manifest's assets.fileRepository: a base URL that serves upstream's paths.
	Mirror string
	// Offline forbids dialling anything but loopback.
	Offline bool

	transport http.RoundTripper // replaces the network in tests
}

// DefaultDir returns $PRUSIK_CACHE, or else prusik under the user's cache folder.
func DefaultDir() (string, error) {
	if dir := os.Getenv("PRUSIK_CACHE"); dir != "" {
		return filepath.Abs(dir)
	}
	dir, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("finding the asset cache (PRUSIK_CACHE would name it): %w", err)
	}
	return filepath.Join(dir, "prusik"), nil
}

// ToolsDir returns where `make setup` puts what only tests need: $PRUSIK_TOOLS, or else a folder in DefaultDir.
func ToolsDir() (string, error) {
	cache, err := DefaultDir()
	return cmp.Or(os.Getenv("PRUSIK_TOOLS"), filepath.Join(cache, "tools")), err
}

// DefaultCache returns the cache in DefaultDir, offline if PRUSIK_OFFLINE is 1.
func DefaultCache() (*Cache, error) {
	dir, err := DefaultDir()
	if err != nil {
		return nil, err
	}
	return &Cache{Dir: dir, Offline: os.Getenv("PRUSIK_OFFLINE") == "1"}, nil
}

// Path returns the folder that holds an asset's programs. It exists only once it is complete.
func (c *Cache) Path(a Asset) string {
	return filepath.Join(c.Dir, "assets", a.Name, a.SHA256)
}

// Resolve returns a version of an asset, and fetches it first unless it is cached.
//
// A packaged build of containerd, runc, cni-plugins or coredns stands in for any version that
// is not cached; the result's Version says what it really is.
func (c *Cache) Resolve(ctx context.Context, name, version, arch string) (Asset, error) {
	a, cached, err := c.identify(ctx, name, version, arch)
	if err != nil || cached {
		return a, err
	}
	if _, err := c.Ensure(ctx, a); err != nil {
		return Asset{}, err
	}
	return a, c.record(a)
}

// Identify returns what Resolve would, but fetches no more than a checksum.
func (c *Cache) Identify(ctx context.Context, name, version, arch string) (Asset, error) {
	a, _, err := c.identify(ctx, name, version, arch)
	return a, err
}

func (c *Cache) identify(ctx context.Context, name, version, arch string) (a Asset, cached bool, err error) {
	version = strings.TrimPrefix(version, "v")
	if err := checkWords(name, version, arch); err != nil {
		return Asset{}, false, err
	}
	if a, ok := c.Lookup(name, version, arch); ok {
		return a, true, nil
	}
	if a, ok := c.StandIn(name, arch); ok {
		return a, true, nil
	}
	if a, err = c.locate(ctx, name, version, arch); err != nil {
		return Asset{}, false, fmt.Errorf("resolving %s %s: %w", name, version, err)
	}
	return a, false, nil
}

// Ensure returns Path(a), and fetches the asset first if it is absent. If it is present,
// nothing is written, so the cache may be read-only.
func (c *Cache) Ensure(ctx context.Context, a Asset) (dir string, err error) {
	if err := checkWords(a.Name); err != nil {
		return "", err
	}
	if !hashPattern.MatchString(a.SHA256) {
		return "", fmt.Errorf("%s has no valid SHA-256: %q", a, a.SHA256)
	}
	if c.has(a) {
		return c.Path(a), nil
	}
	if a.URL == "" {
		return "", fmt.Errorf("%s (sha256 %.12s) is not in %s and has no URL: it was built locally or added by `make setup`", a, a.SHA256, c.Dir)
	}
	if err := c.fetch(ctx, a); err != nil {
		return "", fmt.Errorf("fetching %s: %w", a, err)
	}
	return c.Path(a), nil
}

func (c *Cache) has(a Asset) bool {
	_, err := os.Stat(c.Path(a))
	return err == nil
}
