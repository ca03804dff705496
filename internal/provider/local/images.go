package local

import (
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/prusik-k8s/prusik/internal/asset/image"
)

// LoadImages offers the images of a `docker save` archive to the cluster's nodes, present and future, and returns their names.
func (p *Provider) LoadImages(file string) (names []string, err error) {
	if os.Geteuid() != 0 {
		return nil, errNotRoot
	}
	open := func() (io.ReadCloser, error) { return openArchive(file) }
	images, err := tarball.LoadManifest(open)
	if err != nil {
		return nil, fmt.Errorf("reading %s, which must be an archive from `docker save` or `podman save`: %w", file, err)
	}
	lock := flock.New(p.config.Dir.Images() + ".lock")
	if err := lock.Lock(); err != nil {
		return nil, fmt.Errorf("locking the cluster's images: %w", err)
	}
	defer lock.Close()
	for _, listed := range images {
		for _, tag := range listed.RepoTags {
			loaded, err := p.loadImage(open, tag)
			if err != nil {
				return names, fmt.Errorf("loading %s from %s: %w", tag, file, err)
			}
			names = append(names, loaded)
		}
	}
	if names == nil {
		return nil, fmt.Errorf("no image in %s has a name: save it by its tag, not by its ID", file)
	}
	return names, nil
}

func (p *Provider) loadImage(open tarball.Opener, written string) (string, error) {
	tag, err := name.NewTag(written)
	if err != nil {
		return "", err
	}
	img, err := tarball.Image(open, &tag)
	if err != nil {
		return "", err
	}
	full := nameInContainerd(tag, written)
	return full, image.Put(p.config.Dir.Images(), full, img)
}

// nameInContainerd differs from the library's name in two ways: Docker Hub is docker.io, and localhost is a registry.
func nameInContainerd(tag name.Tag, written string) string {
	if strings.HasPrefix(written, "localhost/") {
		return written
	}
	return strings.Replace(tag.Name(), name.DefaultRegistry+"/", "docker.io/", 1)
}

func openArchive(file string) (io.ReadCloser, error) {
	archive, err := os.Open(file)
	if err != nil || !strings.HasSuffix(filepath.Ext(file), "gz") {
		return archive, err
	}
	plain, err := gzip.NewReader(archive)
	if err != nil {
		return nil, errors.Join(err, archive.Close())
	}
	return struct {
		io.Reader
		io.Closer
	}{plain, archive}, nil
}
