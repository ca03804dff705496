// Command dist builds a release: archives, Debian packages and their checksums. With -install it
// puts the same files below a prefix instead.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
)

func main() {
	log.SetFlags(0)
	log.SetPrefix("dist: ")
	version := flag.String("version", "0.0.0-dev", "version of the release")
	out := flag.String("out", "dist", "write the release to this `folder`")
	systems := flag.String("systems", "linux darwin", "operating systems to build the command line for")
	archs := flag.String("archs", "amd64 arm64", "architectures to build for, both of the command line and of instances")
	prefix := flag.String("install", "", "install for this machine below this `prefix`, and write no release")
	flag.Parse()
	syscall.Umask(0o022) // what is installed is for every user to read

	scratch, err := os.MkdirTemp("", "prusik-dist")
	if err != nil {
		log.Fatal(err)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	r := release{version: *version, archs: strings.Fields(*archs), scratch: scratch}
	if *prefix != "" {
		err = r.install(ctx, *prefix)
	} else {
		err = r.publish(ctx, strings.Fields(*systems), *out)
	}
	stop()
	if err := errors.Join(err, os.RemoveAll(scratch)); err != nil {
		log.Fatal(err)
	}
}

type release struct {
	version string
	archs   []string
	// scratch holds the programs, in a folder for each platform, and the trees made of them.
	scratch string
}

type platform struct{ os, arch string }

func (p platform) String() string { return p.os + "-" + p.arch }

func (r release) platforms(systems ...string) []platform {
	var all []platform
	for _, system := range systems {
		for _, arch := range r.archs {
			all = append(all, platform{system, arch})
		}
	}
	return all
}

func (r release) publish(ctx context.Context, systems []string, out string) error {
	if _, err := exec.LookPath("dpkg-deb"); err != nil && slices.Contains(systems, "linux") {
		return errors.New("the .deb needs dpkg-deb: install it with `apt-get install dpkg`, `dnf install dpkg` or `brew install dpkg`")
	}
	targets := r.platforms(systems...)
	if err := r.compile(ctx, targets, "-trimpath"); err != nil {
		return err
	}
	return r.pack(ctx, targets, out)
}

// install leaves -trimpath out, so that it reuses what `make build` has compiled.
func (r release) install(ctx context.Context, prefix string) error {
	host := platform{runtime.GOOS, runtime.GOARCH}
	if host.os == "linux" && !slices.Contains(r.archs, host.arch) {
		r.archs = append(r.archs, host.arch)
	}
	if err := r.compile(ctx, []platform{host}); err != nil {
		return err
	}
	if err := r.layOut(host, prefix); errors.Is(err, os.ErrPermission) {
		return fmt.Errorf("%w: choose a prefix of your own, as in `make install PREFIX=~/.local`", err)
	} else if err != nil {
		return err
	}
	log.Printf("installed %s. It downloads Kubernetes when it first needs it.", filepath.Join(prefix, "bin", "prusik"))
	return nil
}

// compile builds the command line for the targets, and the agents for each architecture.
func (r release) compile(ctx context.Context, targets []platform, flags ...string) error {
	build := func(p platform, programs ...string) error {
		log.Printf("building %s for %s", strings.Join(programs, " and "), p)
		args := append([]string{"build", "-o", r.programs(p) + "/", "-ldflags", "-s -w -X " + module + "/internal/cli.version=" + r.version}, flags...)
		for _, program := range programs {
			args = append(args, module+"/cmd/"+program)
		}
		return run(ctx, []string{"CGO_ENABLED=0", "GOOS=" + p.os, "GOARCH=" + p.arch}, "go", args...)
	}
	for _, p := range targets {
		if err := build(p, "prusik"); err != nil {
			return err
		}
	}
	for _, p := range r.platforms("linux") {
		if err := build(p, agents...); err != nil {
			return err
		}
	}
	return nil
}

func (r release) programs(p platform) string { return filepath.Join(r.scratch, p.String()) }

func run(ctx context.Context, env []string, program string, args ...string) error {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env = append(os.Environ(), env...)
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("running %s %s: %w\n%s", program, args[0], err, output)
	}
	return nil
}
