package blob

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

const (
	// patience is how long a claim may hold a lock that is needed for a read and a rename.
	// Only progress depends on it, never safety.
	patience  = 2 * time.Second
	lockRetry = 2 * time.Millisecond
	// abandoned is the age at which a draft is taken to be a killed writer's.
	abandoned = 24 * time.Hour
)

var errEvicted = errors.New("stalled until another writer took over; nothing was changed")

// A claim is one writer's turn at one object of a directory bucket.
//
// A paused process would keep a flock for ever, and one that merely expired would let the
// process finish its write on waking. So the write goes through the lock itself:
//
//  1. The writer prepares DRAFT/ID/object beside the key. ID is random.
//  2. It renames DRAFT to LOCK, which fails while another claim is inside LOCK.
//  3. It checks the object's version, and renames LOCK/ID/object to the key.
//
// Anyone who tires of waiting removes LOCK/ID. From then on step 3 has nothing to rename.
type claim struct {
	root *os.Root
	key  string
	id   string
}

func newClaim(bucket, key string) (*claim, error) {
	if err := os.MkdirAll(bucket, 0o700); err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(bucket)
	if err != nil {
		return nil, err
	}
	c := &claim{root: root, key: key, id: rand.Text()}
	if err := c.makeDraft(); err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

func (c *claim) folder() string { return path.Dir(c.key) }
func (c *claim) draft() string  { return path.Join(c.folder(), reserved+"draft-"+c.id) }
func (c *claim) held() string   { return path.Join(c.lock(), c.id, "object") }

// lock is named by a hash, since the key's own name may already be as long as a name can be.
func (c *claim) lock() string {
	return path.Join(c.folder(), fmt.Sprintf("%slock-%.8x", reserved, sha256.Sum256([]byte(path.Base(c.key)))))
}

// makeDraft tries again when another writer prunes a folder that is still empty.
func (c *claim) makeDraft() (err error) {
	for range 100 {
		if err = c.root.MkdirAll(path.Join(c.draft(), c.id), 0o700); !errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	return err
}

// fill writes the new content. It is the slow part, and so comes before the lock.
func (c *claim) fill(body io.Reader) (Version, error) {
	name := path.Join(c.draft(), c.id, "object")
	f, err := c.root.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return Absent, err
	}
	defer func() { _ = f.Close() }() // Sync has reported any failure to write.
	if _, err := io.Copy(f, body); err != nil {
		return Absent, err
	}
	// The kernel's own stamp may be too coarse to tell two writes apart.
	if err := c.root.Chtimes(name, time.Time{}, time.Now()); err != nil {
		return Absent, err
	}
	if err := f.Sync(); err != nil {
		return Absent, err
	}
	return versionOf(f)
}

// acquire takes the lock, and evicts a claim that it sees holding it for too long.
func (c *claim) acquire(ctx context.Context) error {
	holder, since := "", time.Now()
	for {
		if err := c.root.Rename(c.draft(), c.lock()); !errors.Is(err, fs.ErrExist) {
			return err
		}
		switch inside, err := fs.ReadDir(c.root.FS(), c.lock()); {
		case err != nil && !isAbsent(err):
			return err
		case len(inside) == 0:
			_ = c.root.Remove(c.lock())
		case inside[0].Name() != holder:
			holder, since = inside[0].Name(), time.Now()
		case time.Since(since) > patience:
			// The holder may wake and delete its object meanwhile, which leaves its folder not empty.
			if err := c.evict(holder); err != nil && !errors.Is(err, syscall.ENOTEMPTY) {
				return fmt.Errorf("evicting a stalled writer: %w", err)
			}
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(lockRetry):
		}
	}
}

func (c *claim) evict(id string) error {
	err := c.root.RemoveAll(path.Join(c.lock(), id))
	_ = c.root.Remove(c.lock()) // This fails, rightly, if the next claim is already inside.
	return err
}

func (c *claim) check(expect Version) error {
	if expect == Any {
		return nil
	}
	f, current, err := versioned(c.root.Open(c.key))
	if err == nil {
		_ = f.Close()
	} else if !errors.Is(err, ErrNotFound) {
		return err
	}
	if current != expect {
		return ErrConflict
	}
	return nil
}

// replace moves the new content out of the lock and onto the key.
func (c *claim) replace() error {
	err := c.root.Rename(c.held(), c.key)
	if errors.Is(err, fs.ErrNotExist) {
		return errEvicted
	}
	if err != nil {
		return err
	}
	return c.commit()
}

// remove moves the object into the lock, which an evicted claim cannot do either.
func (c *claim) remove() error {
	if _, err := c.root.Lstat(c.key); isAbsent(err) {
		return ErrNotFound
	}
	err := c.root.Rename(c.key, c.held())
	if errors.Is(err, fs.ErrNotExist) {
		return errEvicted
	}
	if err != nil {
		return err
	}
	return c.commit()
}

// commit lets the next writer in and makes the rename durable, with any folder made for it.
func (c *claim) commit() error {
	_ = c.evict(c.id) // At worst the next writer does it.
	for folder := range folders(c.key) {
		f, err := c.root.Open(folder)
		if isAbsent(err) { // Emptied and pruned by a later writer.
			continue
		}
		if err != nil {
			return err
		}
		if err := errors.Join(f.Sync(), f.Close()); err != nil {
			return err
		}
	}
	return nil
}

// sweep removes the drafts of writers that were killed long ago, which may be whole backups.
func (c *claim) sweep() {
	entries, _ := fs.ReadDir(c.root.FS(), c.folder())
	for _, e := range entries {
		if !strings.HasPrefix(e.Name(), reserved+"draft-") {
			continue
		}
		if info, err := e.Info(); err == nil && time.Since(info.ModTime()) > abandoned {
			_ = c.root.RemoveAll(path.Join(c.folder(), e.Name()))
		}
	}
}

// close removes what is left of the claim, and the folders that this leaves empty.
// Nothing that it fails to remove is in anyone's way for long.
func (c *claim) close() {
	_ = c.root.RemoveAll(c.draft())
	_ = c.evict(c.id)
	for folder := range folders(c.key) {
		// Unlike os.Remove, Rmdir spares an object that has since taken the folder's name.
		if folder == "." || syscall.Rmdir(filepath.Join(c.root.Name(), folder)) != nil {
			break
		}
	}
	_ = c.root.Close()
}

// folders yields the folders above a key, from the nearest to ".".
func folders(key string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for key != "." {
			if key = path.Dir(key); !yield(key) {
				return
			}
		}
	}
}
