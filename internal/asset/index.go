package asset

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"
	"golang.org/x/mod/semver"
)

// Lookup returns exactly this version of an asset, if it is cached.
func (c *Cache) Lookup(name, version, arch string) (Asset, bool) {
	var a Asset
	if readRecord(c.indexFile(name, version, arch), &a) && c.has(a) {
		return a, true
	}
	return Asset{}, false
}

// StandIn returns the newest packaged build of an asset. Kubernetes's own programs have none,
// because their version is the point of an upgrade.
func (c *Cache) StandIn(name, arch string) (Asset, bool) {
	if isKubernetes(name) {
		return Asset{}, false
	}
	cached, _ := c.list(name, arch) // An unreadable index offers nothing.
	for _, a := range slices.Backward(cached) {
		if a.URL == "" {
			return a, true
		}
	}
	return Asset{}, false
}

// Versions returns the cached versions of an asset, oldest first.
func (c *Cache) Versions(name, arch string) ([]string, error) {
	cached, err := c.list(name, arch)
	if err != nil {
		return nil, fmt.Errorf("listing cached versions of %s: %w", name, err)
	}
	var versions []string
	for _, a := range cached {
		versions = append(versions, a.Version)
	}
	return versions, nil
}

func (c *Cache) list(name, arch string) ([]Asset, error) {
	entries, err := os.ReadDir(c.indexDir(name, arch))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var cached []Asset
	for _, e := range entries {
		if a, ok := c.Lookup(name, strings.TrimSuffix(e.Name(), ".json"), arch); ok {
			cached = append(cached, a)
		}
	}
	slices.SortFunc(cached, func(a, b Asset) int {
		return cmp.Or(semver.Compare("v"+a.Version, "v"+b.Version), cmp.Compare(a.Version, b.Version))
	})
	return cached, nil
}

func (c *Cache) indexDir(name, arch string) string {
	return filepath.Join(c.Dir, "index", name, arch)
}

func (c *Cache) indexFile(name, version, arch string) string {
	return filepath.Join(c.indexDir(name, arch), version+".json")
}

func (c *Cache) record(a Asset) error {
	if err := writeRecord(c.indexFile(a.Name, a.Version, a.Arch), a); err != nil {
		return fmt.Errorf("recording %s: %w", a, err)
	}
	return nil
}

// readRecord treats a damaged record as a missing one, which the caller then makes again.
func readRecord(file string, v any) bool {
	data, err := os.ReadFile(file)
	return err == nil && json.Unmarshal(data, v) == nil
}

func writeRecord(file string, v any) error {
	data, err := json.Marshal(v)
	if err != nil {
		return err
	}
	dir := filepath.Dir(file)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	return renameio.WriteFile(file, data, 0o644, renameio.WithTempDir(dir))
}
