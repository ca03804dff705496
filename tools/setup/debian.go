package main

import (
	"context"
	"fmt"
	"log"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/prusik-k8s/prusik/internal/asset"
)

// A deb is a Debian package that holds an asset.
type deb struct {
	name, asset string
	programs    []string // patterns, from the package's root
}

var debs = []deb{
	{"containerd", asset.Containerd, []string{"usr/bin/containerd", "usr/bin/containerd-shim-runc-v2", "usr/bin/ctr"}},
	{"runc", asset.Runc, []string{"usr/*bin/runc"}},
	{"containernetworking-plugins", asset.CNIPlugins, []string{"usr/lib/cni/*"}},
}

// fromDebian unpacks the container runtime. Installing it would start a service on the host.
func (s *setup) fromDebian(ctx context.Context) error {
	for _, d := range debs {
		if _, ok := s.cache.StandIn(d.asset, arch); ok || !onPath("apt-get") {
			continue
		}
		log.Printf("unpacking Debian's %s", d.name)
		if err := s.unpackDeb(ctx, d); err != nil {
			return err
		}
	}
	return nil
}

// debVersion finds upstream's version in a name such as runc_1.1.5+ds1-1_amd64.deb.
var debVersion = regexp.MustCompile(`\d+\.\d+\.\d+`)

func (s *setup) unpackDeb(ctx context.Context, d deb) error {
	if err := s.apt(ctx, "download", d.name); err != nil {
		return err
	}
	files, err := regularFiles(s.scratch, d.name+"_*.deb")
	if err != nil {
		return err
	}
	root := filepath.Join(s.scratch, d.name)
	if err := s.command(ctx, "dpkg", "-x", files[0], root); err != nil {
		return err
	}
	programs, err := regularFiles(root, d.programs...)
	if err != nil {
		return err
	}
	return s.adopt(d.asset, debVersion.FindString(filepath.Base(files[0])), programs...)
}

// regularFiles expands patterns under dir, each of which must match. It leaves links out.
func regularFiles(dir string, patterns ...string) ([]string, error) {
	var files []string
	for _, pattern := range patterns {
		matches, _ := filepath.Glob(filepath.Join(dir, pattern))
		before := len(files)
		for _, m := range matches {
			if info, err := os.Lstat(m); err == nil && info.Mode().IsRegular() {
				files = append(files, m)
			}
		}
		if len(files) == before {
			return nil, fmt.Errorf("finding %s in %s: no such file", pattern, dir)
		}
	}
	return files, nil
}

// hostPackages installs what kube-proxy and the CNI plugins run from the host's /usr.
func (s *setup) hostPackages(ctx context.Context) error {
	return s.install(ctx, map[string]string{"iptables": "iptables", "conntrack": "conntrack", "nft": "nftables"})
}

// install takes the package of each program that the host lacks.
func (s *setup) install(ctx context.Context, packages map[string]string) error {
	var missing []string
	for _, program := range slices.Sorted(maps.Keys(packages)) {
		if !onPath(program) && !onPath("/usr/sbin/"+program) {
			missing = append(missing, packages[program])
		}
	}
	if len(missing) == 0 {
		return nil
	}
	if !onPath("apt-get") || os.Geteuid() != 0 {
		log.Printf("these packages are needed too, and you must install them: %s", strings.Join(missing, " "))
		return nil
	}
	log.Printf("installing %s", strings.Join(missing, " "))
	return s.apt(ctx, append([]string{"install", "--yes", "--no-install-recommends"}, missing...)...)
}

// apt runs apt-get. Package lists that are absent or stale show only as a failure, so the
// first one is answered with an update.
func (s *setup) apt(ctx context.Context, args ...string) error {
	args = append([]string{"apt-get", "-o", "DPkg::Lock::Timeout=120"}, args...)
	err := s.command(ctx, args...)
	if err == nil || s.aptUpdated || s.cache.Offline {
		return err
	}
	s.aptUpdated = true
	if err := s.command(ctx, "apt-get", "update"); err != nil {
		return err
	}
	return s.command(ctx, args...)
}
