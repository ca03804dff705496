// Package image builds the container images that every cluster needs and serves them to
// containerd, so that a cluster starts without a registry.
package image

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/prusik-k8s/prusik/internal/asset"
)

// The images that Build makes.
const (
	Pause = "localhost/prusik/pause:1"
	Probe = "localhost/prusik/probe:1"
	DNS   = "localhost/prusik/coredns:1"
)

const (
	assetName = "images"
	// recipe must change whenever the same inputs would give other images, or caches keep the old ones.
	recipe = "1"
)

// refName is the annotation under which an OCI layout names an image.
const refName = "org.opencontainers.image.ref.name"

// Build returns an asset whose Path is an OCI layout of Pause, Probe and DNS, for coredns's
// architecture. Both inputs must be cached. The same inputs give the same asset, built once.
func Build(cache *asset.Cache, probe, coredns asset.Asset) (asset.Asset, error) {
	version := fmt.Sprintf("%.8x", sha256.Sum256([]byte(recipe+probe.SHA256+coredns.SHA256)))
	if a, ok := cache.Lookup(assetName, version, coredns.Arch); ok {
		return a, nil
	}
	return cache.Add(assetName, version, coredns.Arch, func(dir string) error {
		probeLayer, err := programLayer(filepath.Join(cache.Path(probe), probe.Name), "prusik-probe")
		if err != nil {
			return err
		}
		dnsLayer, err := programLayer(filepath.Join(cache.Path(coredns), coredns.Name), "coredns")
		if err != nil {
			return err
		}
		return writeLayout(dir, coredns.Arch, []spec{
			{Pause, probeLayer, v1.Config{Entrypoint: []string{"/prusik-probe", "pause"}}},
			{Probe, probeLayer, v1.Config{Entrypoint: []string{"/prusik-probe"}, Cmd: []string{"serve"}}},
			{DNS, dnsLayer, v1.Config{Entrypoint: []string{"/coredns"}}},
		})
	})
}

type spec struct {
	ref    string
	layer  v1.Layer
	config v1.Config
}

func (s spec) image(arch string) (v1.Image, error) {
	base := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON)
	base, err := mutate.ConfigFile(base, &v1.ConfigFile{
		OS: "linux", Architecture: arch, Config: s.config, RootFS: v1.RootFS{Type: "layers"},
	})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(base, s.layer)
}

func writeLayout(dir, arch string, specs []spec) error {
	out, err := layout.Write(dir, empty.Index)
	if err != nil {
		return err
	}
	for _, s := range specs {
		img, err := s.image(arch)
		if err != nil {
			return fmt.Errorf("assembling %s: %w", s.ref, err)
		}
		if err := out.AppendImage(img, layout.WithAnnotations(map[string]string{refName: s.ref})); err != nil {
			return fmt.Errorf("writing %s: %w", s.ref, err)
		}
	}
	return nil
}

// programLayer holds one program at the root. It is not compressed, since it only ever crosses
// loopback and every node would pay to inflate it.
func programLayer(file, name string) (v1.Layer, error) {
	program, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	var layer bytes.Buffer
	w := tar.NewWriter(&layer)
	if err := w.WriteHeader(&tar.Header{Name: name, Mode: 0o755, Size: int64(len(program))}); err != nil {
		return nil, err
	}
	if _, err := w.Write(program); err != nil {
		return nil, err
	}
	if err := w.Close(); err != nil {
		return nil, err
	}
	return static.NewLayer(layer.Bytes(), types.OCIUncompressedLayer), nil
}
