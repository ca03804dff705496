package image

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/match"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/renameio/v2"
)

// Put gives an image a name in an OCI layout, which it makes if need be. Writers must take turns.
// The library rewrites the index in place; here a reader sees the old one or the new, however Put ends.
func Put(layoutDir, ref string, img v1.Image) error {
	var index v1.ImageIndex = empty.Index
	old := registry{dir: layoutDir, routes: map[string]v1.Descriptor{}}
	if existing, err := layout.FromPath(layoutDir); !errors.Is(err, fs.ErrNotExist) {
		index, err = existing.ImageIndex()
		if err == nil {
			err = old.load()
		}
		if err != nil {
			return fmt.Errorf("%w: remove %s, and load its images again", err, layoutDir)
		}
	}
	if err := old.sweep(); err != nil {
		return err
	}
	out := layout.Path(layoutDir)
	if err := errors.Join(out.WriteFile("oci-layout", []byte(`{"imageLayoutVersion": "1.0.0"}`), 0o644), out.WriteImage(img)); err != nil {
		return err
	}
	named := mutate.IndexAddendum{Add: img, Descriptor: v1.Descriptor{Annotations: map[string]string{refName: ref}}}
	text, err := mutate.AppendManifests(mutate.RemoveManifests(index, match.Annotation(refName, ref)), named).RawManifest()
	if err != nil {
		return err
	}
	return renameio.WriteFile(filepath.Join(layoutDir, "index.json"), text, 0o644, renameio.WithTempDir(layoutDir))
}

// sweep removes the blobs of images that were replaced, and those of a Put that was cut short, which the library would take for whole.
func (r registry) sweep() error {
	used := map[string]bool{}
	for _, d := range r.routes {
		used[d.Digest.Hex] = true
	}
	dir := filepath.Join(r.dir, "blobs", "sha256")
	blobs, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, blob := range blobs {
		if !used[blob.Name()] {
			err = errors.Join(err, os.Remove(filepath.Join(dir, blob.Name())))
		}
	}
	return err
}
