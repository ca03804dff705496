package blob

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"
)

// OpenDir returns a Bucket whose objects are plain files under path, readable by their owner
// only. The first write creates the folder. A key cannot also be the folder of other keys.
func OpenDir(path string) Tree {
	return dir{path}
}

type dir struct{ path string }

func (d dir) Get(ctx context.Context, key string) (io.ReadCloser, Version, error) {
	if err := cmp.Or(ctx.Err(), CheckKey(key)); err != nil {
		return nil, Absent, err
	}
	f, version, err := versioned(os.OpenInRoot(d.path, key))
	if err != nil {
		return nil, Absent, fmt.Errorf("reading %s: %w", key, err)
	}
	return f, version, nil
}

func (d dir) Put(ctx context.Context, key string, body io.ReadSeeker, expect Version) (Version, error) {
	if err := cmp.Or(ctx.Err(), CheckKey(key)); err != nil {
		return Absent, err
	}
	version, err := d.put(ctx, key, body, expect)
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		return Absent, fullError{d.path, err}
	}
	if err != nil {
		return Absent, fmt.Errorf("writing %s: %w", key, err)
	}
	return version, nil
}

// fullError leaves out its cause's text, which names a draft.
type fullError struct {
	path string
	error
}

func (e fullError) Unwrap() error { return e.error }

func (e fullError) Error() string {
	return "the disk of " + e.path + " is full; the file is as it was"
}

func (d dir) put(ctx context.Context, key string, body io.ReadSeeker, expect Version) (Version, error) {
	start, err := body.Seek(0, io.SeekCurrent)
	if err != nil {
		return Absent, err
	}
	for {
		version, err := d.putOnce(ctx, key, body, expect)
		// Only its condition keeps a second attempt from overwriting a later write.
		if !errors.Is(err, errEvicted) || expect == Any {
			return version, err
		}
		if _, err := body.Seek(start, io.SeekStart); err != nil {
			return Absent, err
		}
	}
}

func (d dir) putOnce(ctx context.Context, key string, body io.Reader, expect Version) (Version, error) {
	c, err := newClaim(d.path, key)
	if err != nil {
		return Absent, err
	}
	defer c.close()
	version, err := c.fill(body)
	if err != nil {
		return Absent, err
	}
	if err := c.acquire(ctx); err != nil {
		return Absent, err
	}
	if err := c.check(expect); err != nil {
		return Absent, err
	}
	return version, c.replace()
}

func (d dir) Delete(ctx context.Context, key string) error {
	if err := cmp.Or(ctx.Err(), CheckKey(key)); err != nil {
		return err
	}
	if err := d.delete(ctx, key); err != nil && !errors.Is(err, ErrNotFound) {
		return fmt.Errorf("deleting %s: %w", key, err)
	}
	return nil
}

func (d dir) delete(ctx context.Context, key string) error {
	f, _, err := versioned(os.OpenInRoot(d.path, key))
	if err != nil {
		return err
	}
	_ = f.Close()
	c, err := newClaim(d.path, key)
	if err != nil {
		return err
	}
	defer c.close()
	c.sweep()
	if err := c.acquire(ctx); err != nil {
		return err
	}
	return c.remove()
}

func (d dir) List(ctx context.Context, prefix string) ([]string, error) {
	if err := cmp.Or(ctx.Err(), CheckPrefix(prefix)); err != nil {
		return nil, err
	}
	keys, err := d.list(prefix)
	if err != nil && !isAbsent(err) {
		return nil, fmt.Errorf("listing %q: %w", prefix, err)
	}
	slices.Sort(keys) // A walk visits "a/b" before "a.b".
	return keys, nil
}

func (d dir) list(prefix string) ([]string, error) {
	root, err := os.OpenRoot(d.path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = root.Close() }()
	var keys []string
	start := path.Dir(prefix + "x")
	err = fs.WalkDir(root.FS(), start, func(name string, e fs.DirEntry, err error) error {
		switch {
		case isAbsent(err): // Deleted during the walk.
		case err != nil:
			return err
		case name == start:
		case !strings.HasPrefix(name, prefix) || strings.HasPrefix(e.Name(), reserved):
			if e.IsDir() {
				return fs.SkipDir
			}
		case e.Type().IsRegular():
			keys = append(keys, name)
		}
		return nil
	})
	return keys, err
}

// versioned adds an object's version to the result of opening it.
func versioned(f *os.File, err error) (*os.File, Version, error) {
	if isAbsent(err) {
		return nil, Absent, ErrNotFound
	}
	if err != nil {
		return nil, Absent, err
	}
	version, err := versionOf(f)
	if err != nil {
		_ = f.Close()
		return nil, Absent, err
	}
	return f, version, nil
}

// hashLimit keeps Get cheap. Leases and journals are far below it, backups far above.
const hashLimit = 256 << 10

// versionOf hashes a small object, which is exact on any file system. A large one goes by its
// size and the time that its writer stamped on it.
func versionOf(f *os.File) (Version, error) {
	info, err := f.Stat()
	switch {
	case err != nil:
		return Absent, err
	case info.IsDir():
		return Absent, ErrNotFound
	case info.Size() > hashLimit:
		return Version(fmt.Sprintf("%d-%d", info.Size(), info.ModTime().UnixNano())), nil
	}
	data := make([]byte, info.Size())
	if _, err := f.ReadAt(data, 0); err != nil {
		return Absent, err
	}
	return Version(fmt.Sprintf("%.16x", sha256.Sum256(data))), nil
}

func isAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}
