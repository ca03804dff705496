// Package vm runs a Debian guest under QEMU's software emulation, for what needs systemd, cgroup v2, a real disk or a reboot.
package vm

import (
	"context"
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/prusik-k8s/prusik/internal/asset"
)

const (
	suite = "bookworm"
	// debootstrap follows no virtual package, so cloud-init's python3-cffi-backend is named.
	packages = "linux-image-cloud-amd64,systemd-sysv,systemd-resolved,dbus,udev,cloud-init,python3-cffi-backend,curl,openssl,iptables,conntrack,iproute2,e2fsprogs"
)

//go:embed root
var settings embed.FS

// system returns the folder of an installed Debian, and installs it the first time.
func system(ctx context.Context) (string, error) {
	tools, err := asset.ToolsDir()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(tools, fmt.Sprintf("debian-%.4x", sha256.Sum256([]byte(suite+packages))))
	if _, err := os.Stat(dir); err == nil {
		return dir, nil
	}
	mirrors, err := exec.CommandContext(ctx, "apt-get", "indextargets", "--format", "$(REPO_URI)", "Codename: "+suite).Output()
	if err != nil || len(mirrors) == 0 {
		return "", errors.Join(fmt.Errorf("apt knows no mirror of Debian %s", suite), err)
	}
	partial := dir + ".partial"
	if err := os.RemoveAll(partial); err != nil {
		return "", err
	}
	if err := run(ctx, "debootstrap", "--variant=minbase", "--include="+packages, suite, partial, strings.Fields(string(mirrors))[0]); err != nil {
		return "", err
	}
	return dir, os.Rename(partial, dir)
}

// Install writes a guest's kernel and disks into dir: Debian with the files of overlay on top, and a blank second disk.
func Install(ctx context.Context, dir, overlay string) error {
	debian, err := system(ctx)
	if err != nil {
		return fmt.Errorf("installing Debian: %w", err)
	}
	own, _ := fs.Sub(settings, "root") // it is embedded
	if err := os.CopyFS(overlay, own); err != nil {
		return err
	}
	root := filepath.Join(dir, "root")
	defer os.RemoveAll(root)
	for _, command := range [][]string{
		{"cp", "--archive", debian, root},
		{"cp", "--recursive", "--link", "--remove-destination", overlay + "/.", root},
		{"chroot", root, "systemctl", "enable", "shell.service", "systemd-networkd.service"},
		{"cp", "--dereference", root + "/vmlinuz", root + "/initrd.img", dir},
		{"mkfs.ext4", "-q", "-d", root, filepath.Join(dir, "root.img"), "16G"},
		{"truncate", "--size", "2G", filepath.Join(dir, "blank.img")},
	} {
		if err := run(ctx, command[0], command[1:]...); err != nil {
			return err
		}
	}
	return nil
}

func run(ctx context.Context, name string, args ...string) error {
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS} // what debootstrap mounts ends with it
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %s", name, err, output[max(0, len(output)-2000):])
	}
	return nil
}
