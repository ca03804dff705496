package asset

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// An archive has one entry of any type, such as a link, and then a program. Only plain files may come of it, in its folder.
func FuzzArchivesStayInTheirFolder(f *testing.F) {
	f.Add("top/chart/a", byte(tar.TypeSymlink), "..", "top/chart/a/b")
	f.Add("a", byte(tar.TypeLink), "../b", "a")
	f.Add("a/..", byte(tar.TypeReg), "", "top/chart/../../../b")
	f.Add("a", byte(tar.TypeFifo), "", "../b")
	f.Fuzz(func(t *testing.T, first string, kind byte, link, second string) {
		var plain, packed bytes.Buffer
		packer := gzip.NewWriter(&packed)
		archive := tar.NewWriter(&plain)
		_ = archive.WriteHeader(&tar.Header{Name: first, Typeflag: kind, Linkname: link, Mode: 0o4777})
		_ = archive.WriteHeader(&tar.Header{Name: second, Typeflag: tar.TypeReg, Mode: 0o4777})
		_, _ = packer.Write(plain.Bytes())
		must(t, packer.Close())

		outer := t.TempDir()
		dir := filepath.Join(outer, "asset")
		must(t, os.Mkdir(dir, 0o755))
		_ = untar(dir, &plain)
		_ = unpack(Asset{URL: "a.tgz"}, bytes.NewReader(packed.Bytes()), dir)
		must(t, fs.WalkDir(os.DirFS(outer), ".", func(name string, entry fs.DirEntry, _ error) error {
			if info, err := entry.Info(); err == nil && name != "." && (!strings.HasPrefix(name+"/", "asset/") || info.Mode()&^(fs.ModePerm|fs.ModeDir) != 0) {
				t.Errorf("%q was written, with mode %s", name, info.Mode())
			}
			return nil
		}))
		files, _ := readFolder(&packed, "chart")
		for name := range files {
			if !filepath.IsLocal(name) {
				t.Errorf("a document would be written to %q", name)
			}
		}
	})
}
