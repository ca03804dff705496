package asset

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/prusik-k8s/prusik/internal/input"
)

// Document is a pinned file that is read rather than run, or a folder of them in a source archive.
type Document struct {
	Name string
	URL  string
	// Folder, if set, is taken from the .tar.gz at URL, in which it is below one top folder.
	Folder string
	// SHA256 is the file's. Source archives are made on demand and their bytes may change, so a folder's
	// is that of what sha256sum prints for its files, in the order of their names.
	SHA256 string
}

// Document returns the path of a document's file or folder, and fetches it first unless it is cached.
func (c *Cache) Document(ctx context.Context, d Document) (string, error) {
	a := Asset{Name: d.Name, SHA256: d.SHA256}
	found := c.Path(a)
	if d.Folder == "" {
		found = filepath.Join(found, path.Base(d.URL))
	}
	if c.has(a) {
		return found, nil
	}
	err := c.stage(ctx, a.Name, func(dir string) error {
		files, err := c.fetchDocument(ctx, d)
		if err != nil {
			return err
		}
		for name, content := range files {
			file := filepath.Join(dir, name)
			if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o755), os.WriteFile(file, content, 0o644)); err != nil {
				return err
			}
		}
		return c.publish(a, dir)
	})
	if err != nil {
		return "", fmt.Errorf("fetching %s: %w", d.URL, err)
	}
	return found, nil
}

// fetchDocument returns a document's files once their hash is verified.
func (c *Cache) fetchDocument(ctx context.Context, d Document) (files map[string][]byte, err error) {
	body, err := c.get(ctx, d.URL)
	if err != nil {
		return nil, err
	}
	defer func() { _ = body.Close() }()
	var hashed []byte
	if d.Folder == "" {
		hashed, err = input.Bytes(body, input.MaxAddon)
		files = map[string][]byte{path.Base(d.URL): hashed}
	} else {
		files, err = readFolder(body, d.Folder)
		hashed = checksums(files)
	}
	if got := fmt.Sprintf("%x", sha256.Sum256(hashed)); err == nil && got != d.SHA256 {
		err = fmt.Errorf("it has SHA-256 %s, want %s", got, d.SHA256)
	}
	return files, err
}

func checksums(files map[string][]byte) []byte {
	var list bytes.Buffer
	for _, name := range slices.Sorted(maps.Keys(files)) {
		fmt.Fprintf(&list, "%x  %s\n", sha256.Sum256(files[name]), name)
	}
	return list.Bytes()
}

func readFolder(download io.Reader, folder string) (map[string][]byte, error) {
	gz, err := gzip.NewReader(download)
	if err != nil {
		return nil, err
	}
	files, room := map[string][]byte{}, input.MaxAddon
	for archive := tar.NewReader(gz); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return files, nil
		} else if err != nil {
			return nil, err
		}
		_, name, _ := strings.Cut(header.Name, "/")
		if name, inside := strings.CutPrefix(name, folder+"/"); inside && header.Typeflag == tar.TypeReg && filepath.IsLocal(name) {
			if files[name], err = input.Bytes(archive, room); err != nil {
				return nil, err
			}
			room -= len(files[name])
		}
	}
}

// Download returns the text at a user's own URL. No mirror stands in for it, and nothing is cached.
func (c *Cache) Download(ctx context.Context, url string) ([]byte, error) {
	body, err := c.open(ctx, url)
	if err != nil {
		return nil, err
	}
	defer func() { _ = body.Close() }()
	return input.Text(body, input.MaxAddon)
}
