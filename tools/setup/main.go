// Command setup fills the asset cache, from packages where it can, and installs the tools that
// the tests need. It does only what is still missing.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/gofrs/flock"

	"github.com/prusik-k8s/prusik/internal/asset"
)

const arch = runtime.GOARCH

func main() {
	log.SetFlags(0)
	log.SetPrefix("setup: ")
	tools := flag.String("tools", "", "install moto and link kubectl in this `folder`")
	lint := flag.Bool("lint", false, "with -tools, install golangci-lint too")
	vm := flag.Bool("vm", false, "install what builds and runs the test guest too")
	flag.Parse()
	if err := run(*tools, *lint, *vm); err != nil {
		log.Fatal(err)
	}
}

// setup holds what the steps share.
type setup struct {
	cache *asset.Cache
	// scratch is on the cache's file system, so that programs move into the cache uncopied.
	scratch    string
	aptUpdated bool
}

func run(tools string, lint, vm bool) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	cache, err := asset.DefaultCache()
	if err != nil {
		return err
	}
	s := &setup{cache: cache, scratch: filepath.Join(cache.Dir, "setup")}
	if err := os.MkdirAll(cache.Dir, 0o755); err != nil {
		return err
	}
	lock := flock.New(s.scratch + ".lock")
	if err := lock.Lock(); err != nil {
		return fmt.Errorf("waiting for another setup: %w", err)
	}
	defer func() { _ = lock.Unlock() }()
	if err := os.RemoveAll(s.scratch); err != nil { // A killed run leaves it behind.
		return err
	}
	defer func() { _ = os.RemoveAll(s.scratch) }()

	for _, step := range []func(context.Context) error{s.fromDebian, s.hostPackages, s.fromConda, s.fromUpstream} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	if vm {
		if err := s.install(ctx, map[string]string{"debootstrap": "debootstrap", "qemu-system-x86_64": "qemu-system-x86", "mkfs.ext4": "e2fsprogs", "ip": "iproute2"}); err != nil {
			return err
		}
	}
	if tools == "" {
		return nil
	}
	return s.installTools(ctx, tools, lint)
}

// adopt moves programs into the cache, as one asset.
func (s *setup) adopt(name, version string, programs ...string) error {
	_, err := s.cache.Add(name, version, arch, func(dir string) error {
		for _, p := range programs {
			if err := os.Rename(p, filepath.Join(dir, filepath.Base(p))); err != nil {
				return err
			}
		}
		return nil
	})
	return err
}

// command runs a package tool in the scratch folder, and shows its output only if it fails.
func (s *setup) command(ctx context.Context, args ...string) error {
	line := strings.Join(args, " ")
	if s.cache.Offline {
		return fmt.Errorf("running %s: PRUSIK_OFFLINE=1 forbids fetching packages", line)
	}
	if err := os.MkdirAll(s.scratch, 0o755); err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Dir = s.scratch
	cmd.Env = append(os.Environ(), "DEBIAN_FRONTEND=noninteractive")
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("running %s: %w\n%s", line, err, out)
	}
	return nil
}

func onPath(program string) bool {
	_, err := exec.LookPath(program)
	return err == nil
}
