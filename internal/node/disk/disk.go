// Package disk mounts block devices, and formats one only when it is certainly blank.
package disk

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/prusik-k8s/prusik/internal/node/process"
)

// Disk is a block device and the file system that it should have.
type Disk struct {
	// Devices are the paths under which it may appear.
	Devices []string
	// Filesystem is ext4 by default.
	Filesystem                  string
	FormatOptions, MountOptions []string
}

// blank is blkid's exit status when it finds no signature of any kind.
const blank = 2

// Mount mounts the disk at dir, unless something is mounted there.
func (d Disk) Mount(ctx context.Context, dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	if process.Tool(ctx, "mountpoint", "-q", dir) == nil {
		return nil
	}
	at := slices.IndexFunc(d.Devices, func(path string) bool { _, err := os.Stat(path); return err == nil })
	if at < 0 {
		return fmt.Errorf("device %s has not appeared", d.Devices[0])
	}
	device := d.Devices[at]
	err := process.Tool(ctx, "blkid", "-p", device)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == blank {
		// blkid says the same of a device that it cannot read.
		if err = readable(device); err == nil {
			err = process.Tool(ctx, "mkfs."+cmp.Or(d.Filesystem, "ext4"), append(slices.Clone(d.FormatOptions), device)...)
		}
	}
	if err != nil {
		return err
	}
	if len(d.MountOptions) == 0 {
		return process.Tool(ctx, "mount", device, dir)
	}
	return process.Tool(ctx, "mount", "-o", strings.Join(d.MountOptions, ","), device, dir)
}

func readable(device string) error {
	file, err := os.Open(device)
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := file.Read(make([]byte, 4096)); !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}
