package cluster

import (
	"debug/elf"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/prusik-k8s/prusik/internal/asset"
)

// ownProgram caches a program that is installed beside this one. Instances run the copy,
// so installing another prusik changes nothing until it has been rolled out.
func (c *Cluster) ownProgram(name, arch string) (asset.Asset, error) {
	self, err := os.Executable()
	if err == nil {
		self, err = filepath.EvalSymlinks(self) // packages link to it from bin, and macOS reports the link
	}
	if err != nil {
		return asset.Asset{}, fmt.Errorf("finding where prusik is installed: %w", err)
	}
	path, target := filepath.Join(filepath.Dir(self), name), "build"
	if runtime.GOOS != "linux" || runtime.GOARCH != arch {
		path, target = filepath.Join(filepath.Dir(self), "linux-"+arch, name), "agents-"+arch
	}
	// The probe runs in an empty image, and a cloud's instances have another C library than this machine.
	if (name == probeProgram || !c.local()) && needsLibraries(path) {
		return asset.Asset{}, fmt.Errorf("%s needs this machine's C library, which instances lack: build or `go install` it again with CGO_ENABLED=0", path)
	}
	a, err := c.cache.AddProgram(name, path)
	if errors.Is(err, os.ErrNotExist) {
		return a, fmt.Errorf("instances need %s: install a whole release of prusik, or in a checkout run `make %s`", path, target)
	}
	return a, err
}

// needsLibraries reports whether a program is linked dynamically.
func needsLibraries(path string) bool {
	program, err := elf.Open(path)
	if err != nil {
		return false // copying it will say why
	}
	defer program.Close()
	return slices.ContainsFunc(program.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP })
}
