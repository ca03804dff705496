package asset

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

const lockRetry = 20 * time.Millisecond

// stage lends work an empty folder. There is one for each name, under a lock, so that racing
// callers download once and a killed one's leftovers go with the next use.
func (c *Cache) stage(ctx context.Context, name string, work func(dir string) error) error {
	dir := filepath.Join(c.Dir, "staging", name)
	lock := flock.New(dir + ".lock")
	err := os.MkdirAll(filepath.Dir(dir), 0o755)
	if err == nil {
		_, err = lock.TryLockContext(ctx, lockRetry)
	}
	if errors.Is(err, fs.ErrPermission) { // `sudo -E` keeps HOME, so root writes to the user's cache.
		return fmt.Errorf("%w: take the cache back with `sudo chown -R $USER %s`, or name another in PRUSIK_CACHE", err, c.Dir)
	}
	if err != nil {
		return fmt.Errorf("locking %s: %w", lock.Path(), err)
	}
	defer func() { _ = lock.Unlock() }()
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o755); err != nil {
		return err
	}
	return errors.Join(work(dir), os.RemoveAll(dir))
}

// publish makes a staged folder the asset's Path. Readers trust that folder without hashing
// it, so its content reaches the disk before its name does.
func (c *Cache) publish(a Asset, dir string) error {
	if c.has(a) {
		return nil
	}
	err := filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		f, err := os.Open(path)
		if err != nil {
			return err
		}
		return errors.Join(f.Sync(), f.Close())
	})
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(c.Path(a)), 0o755); err != nil {
		return err
	}
	return os.Rename(dir, c.Path(a))
}
