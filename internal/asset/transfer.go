package asset

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
)

// Export writes a cached asset as a tar archive, for a machine that has no URL to get it from.
func (c *Cache) Export(a Asset, w io.Writer) error {
	archive := tar.NewWriter(w)
	return errors.Join(archive.AddFS(os.DirFS(c.Path(a))), archive.Close())
}

// Import caches what Export wrote, if it has the asset's hash.
func (c *Cache) Import(ctx context.Context, a Asset, r io.Reader) error {
	return c.stage(ctx, a.Name, func(dir string) error {
		if err := untar(dir, r); err != nil {
			return fmt.Errorf("unpacking %s: %w", a, err)
		}
		if hash, err := hashTree(os.DirFS(dir), a.Name); err != nil || hash != a.SHA256 {
			return errors.Join(fmt.Errorf("%s has SHA-256 %s, not %s", a, hash, a.SHA256), err)
		}
		return c.publish(a, dir)
	})
}

func untar(dir string, r io.Reader) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for archive := tar.NewReader(r); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil && header.Typeflag == tar.TypeReg {
			if err = root.MkdirAll(path.Dir(header.Name), 0o755); err == nil {
				err = writeProgram(root, header.Name, archive)
			}
		}
		if err != nil {
			return err
		}
	}
}
