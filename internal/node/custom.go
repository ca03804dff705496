package node

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/prusik-k8s/prusik/internal/node/disk"
	"github.com/prusik-k8s/prusik/internal/revision"
)

// customise applies the manifest's mounts, files and sysctls. It can be run again.
func customise(ctx context.Context, custom revision.Custom) error {
	for _, m := range custom.Mounts {
		d := disk.Disk{Devices: []string{m.Device}, Filesystem: m.Filesystem, FormatOptions: m.FormatOptions, MountOptions: m.MountOptions}
		if err := d.Mount(ctx, m.Path); err != nil {
			return err
		}
	}
	for _, f := range custom.Files {
		mode, err := strconv.ParseUint(f.Mode, 8, 32)
		if err == nil {
			err = errors.Join(os.MkdirAll(filepath.Dir(f.Path), 0o755), os.WriteFile(f.Path, f.Content, 0o600), os.Chmod(f.Path, os.FileMode(mode)))
		}
		if err != nil {
			return fmt.Errorf("file asset %s: %w", f.Path, err)
		}
	}
	for _, sysctl := range custom.Sysctls {
		key, value, _ := strings.Cut(sysctl, "=")
		path := strings.TrimSpace(key)
		if !strings.Contains(path, "/") { // with slashes, a dot is part of a name, as in eth0.100
			path = strings.ReplaceAll(path, ".", "/")
		}
		if err := os.WriteFile(filepath.Join("/proc/sys", filepath.Join("/", path)), []byte(strings.TrimSpace(value)), 0); err != nil {
			return fmt.Errorf("sysctl %s: %w", sysctl, err)
		}
	}
	return nil
}
