package asset

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// unpack puts the programs of a download directly into dir.
func unpack(a Asset, download io.Reader, dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	if strings.HasSuffix(a.URL, ".tgz") || strings.HasSuffix(a.URL, ".tar.gz") {
		return unpackArchive(root, download)
	}
	return writeProgram(root, a.Name, download)
}

// unpackArchive keeps only executable regular files, without their folders: upstream's archives
// differ in layout, and links and devices are of use only to an attacker.
func unpackArchive(root *os.Root, r io.Reader) error {
	gz, err := gzip.NewReader(r)
	if err != nil {
		return err
	}
	archive, programs := tar.NewReader(gz), 0
	for {
		h, err := archive.Next()
		switch {
		case errors.Is(err, io.EOF) && programs == 0:
			return errors.New("the archive holds no program")
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case !filepath.IsLocal(h.Name):
			return fmt.Errorf("entry %q points outside the archive", h.Name)
		case h.Typeflag != tar.TypeReg || h.Mode&0o111 == 0:
			continue
		}
		if err := writeProgram(root, path.Base(h.Name), archive); err != nil {
			return err
		}
		programs++
	}
}

func writeProgram(root *os.Root, name string, r io.Reader) error {
	f, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o755)
	if err != nil {
		return err
	}
	_, err = io.Copy(f, r)
	return errors.Join(err, f.Close())
}
