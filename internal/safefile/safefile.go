// Package safefile keeps a user's file from being lost when it is rewritten on a full disk.
package safefile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"
)

// Rewrite calls write, which may change the files in place, and puts them back if it breaks off. Replacing them by a
// rename every time would be simpler, but would undo links, and fail on a file that is mounted into a container.
func Rewrite(paths []string, write func() error) error {
	var copies []*renameio.PendingFile
	var created []string
	for _, path := range paths {
		if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
			created = append(created, path)
			continue
		}
		spare, err := keepCopy(path)
		if spare != nil {
			defer func() { _ = spare.Cleanup() }() // at worst a hidden file stays
			copies = append(copies, spare)
		}
		if err != nil {
			return fmt.Errorf("%s is as it was, since no copy of it could be kept: %w", path, err)
		}
	}
	err := write()
	if failure, ok := errors.AsType[*fs.PathError](err); !ok || failure.Op == "open" {
		return err // no file is half written, and one that is locked is another program's to change
	}
	for _, path := range created {
		_ = os.Remove(path) // write may not have got to it
	}
	for _, spare := range copies {
		if undoErr := spare.CloseAtomicallyReplace(); undoErr != nil {
			return errors.Join(err, undoErr)
		}
	}
	return fmt.Errorf("%w; the file is as it was", err)
}

// keepCopy returns nil for what cannot be lost, such as /dev/null or a read-only file, or cannot be replaced.
func keepCopy(path string) (*renameio.PendingFile, error) {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return nil, nil //nolint:nilerr // write reports it
	}
	if path, err = filepath.EvalSymlinks(path); err != nil || unix.Access(path, unix.W_OK) != nil || unix.Access(filepath.Dir(path), unix.W_OK) != nil {
		return nil, nil //nolint:nilerr // the same
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	spare, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithStaticPermissions(info.Mode().Perm()))
	if err != nil {
		return nil, err
	}
	owner := info.Sys().(*syscall.Stat_t)
	_ = spare.Chown(int(owner.Uid), int(owner.Gid)) // it matters under sudo, where it works
	if _, err := spare.Write(content); err != nil {
		return spare, err
	}
	return spare, spare.Sync()
}
