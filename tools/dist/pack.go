package main

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"strings"
)

// pack writes each target's archive, a .deb for those of Linux, and the checksums of them all.
func (r release) pack(ctx context.Context, targets []platform, out string) error {
	if err := os.MkdirAll(out, 0o755); err != nil {
		return err
	}
	var files []string
	for _, p := range targets {
		name := fmt.Sprintf("prusik_%s_%s_%s", r.version, p.os, p.arch)
		root := filepath.Join(r.scratch, name)
		log.Printf("packing %s", name)
		if err := r.layOut(p, filepath.Join(root, "usr")); err != nil {
			return err
		}
		files = append(files, name+".tar.gz")
		if err := archive(filepath.Join(root, "usr"), name, filepath.Join(out, name+".tar.gz")); err != nil {
			return fmt.Errorf("writing %s.tar.gz: %w", name, err)
		}
		if p.os == "linux" {
			deb := fmt.Sprintf("prusik_%s_%s.deb", r.version, p.arch)
			files = append(files, deb)
			if err := r.deb(ctx, p, root, filepath.Join(out, deb)); err != nil {
				return err
			}
		}
	}
	return checksums(out, files)
}

// archive packs a tree as the folder top. It records no owner, so that root unpacks it as root's.
func archive(dir, top, file string) error {
	out, err := os.Create(file)
	if err != nil {
		return err
	}
	packed := gzip.NewWriter(out)
	w, tree := tar.NewWriter(packed), os.DirFS(dir)
	err = fs.WalkDir(tree, ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		return addEntry(w, tree, name, filepath.Join(top, name))
	})
	return errors.Join(err, w.Close(), packed.Close(), out.Close())
}

func addEntry(w *tar.Writer, tree fs.FS, name, as string) error {
	info, err := fs.Lstat(tree, name)
	if err != nil {
		return err
	}
	header := &tar.Header{Name: as, Mode: int64(info.Mode().Perm()), ModTime: info.ModTime()}
	var content []byte
	switch info.Mode().Type() {
	case fs.ModeDir:
		header.Name += "/"
	case fs.ModeSymlink:
		header.Typeflag = tar.TypeSymlink
		header.Linkname, err = fs.ReadLink(tree, name)
	default:
		content, err = fs.ReadFile(tree, name)
		header.Size = int64(len(content))
	}
	if err == nil {
		err = w.WriteHeader(header)
	}
	if err == nil {
		_, err = w.Write(content)
	}
	return err
}

const control = `Package: prusik
Version: %s
Architecture: %s
Maintainer: The prusik project
Section: admin
Priority: optional
Homepage: https://` + module + `
Recommends: ca-certificates, iptables, conntrack, nftables
Description: create, upgrade and repair Kubernetes clusters
 prusik runs clusters from kops's manifests, on AWS and on one local machine.
 An upgrade finishes, or returns to the last state that was proven to work.
 .
 Kubernetes itself is downloaded when it is first needed.
`

// deb makes a package of a root that has the installation in usr.
func (r release) deb(ctx context.Context, p platform, root, file string) error {
	t := &tree{root: root}
	t.write("DEBIAN/control", 0o644, func(w io.Writer) error {
		_, err := fmt.Fprintf(w, control, strings.Replace(r.version, "-", "~", 1), p.arch) // ~ sorts before the release
		return err
	})
	t.link("usr/share/zsh/vendor-completions/_prusik", "../site-functions/_prusik") // where Debian's zsh looks
	t.link("usr/share/doc/prusik/copyright", "LICENSE")
	if t.err != nil {
		return t.err
	}
	return run(ctx, nil, "dpkg-deb", "--root-owner-group", "-Zgzip", "-z6", "--build", root, file)
}

// checksums writes a file that `sha256sum --check` reads.
func checksums(dir string, files []string) error {
	var sums []byte
	for _, name := range files {
		content, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil {
			return err
		}
		sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(content), name)
	}
	return os.WriteFile(filepath.Join(dir, "SHA256SUMS"), sums, 0o644)
}
