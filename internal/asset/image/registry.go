package image

import (
	"cmp"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/layout"
)

// Handler serves the images of an OCI layout, read-only, by the OCI distribution protocol, and passes other requests on.
// As a mirror does, it takes the registry from the parameter ns: localhost/prusik/pause:1 is /v2/prusik/pause/manifests/1?ns=localhost.
func Handler(layoutDir string, otherwise http.Handler) (http.Handler, error) {
	r := registry{dir: layoutDir, routes: map[string]v1.Descriptor{}, otherwise: otherwise}
	if err := r.load(); err != nil {
		return nil, fmt.Errorf("reading the images in %s: %w", layoutDir, err)
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /v2/{$}", func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc("GET /v2/", r.serve)
	return mux, nil
}

// registry knows every URL path in advance, so no part of a request ever names a file.
type registry struct {
	dir       string
	routes    map[string]v1.Descriptor
	otherwise http.Handler
}

func (r registry) load() error {
	index, err := layout.ImageIndexFromPath(r.dir)
	if err != nil {
		return err
	}
	list, err := index.IndexManifest()
	if err != nil {
		return err
	}
	for _, d := range list.Manifests {
		img, err := index.Image(d.Digest)
		if err != nil {
			return err
		}
		manifest, err := img.Manifest()
		if err != nil {
			return err
		}
		r.add(d, manifest)
	}
	return nil
}

func (r registry) add(d v1.Descriptor, manifest *v1.Manifest) {
	host, name, _ := strings.Cut(d.Annotations[refName], "/")
	repository, tag, _ := strings.Cut(name, ":")
	base := host + "/v2/" + repository
	r.routes[base+"/manifests/"+tag] = d
	r.routes[base+"/manifests/"+d.Digest.String()] = d
	r.routes[base+"/blobs/"+manifest.Config.Digest.String()] = manifest.Config
	for _, layer := range manifest.Layers {
		r.routes[base+"/blobs/"+layer.Digest.String()] = layer
	}
}

func (r registry) serve(w http.ResponseWriter, req *http.Request) {
	d, ok := r.routes[cmp.Or(req.URL.Query().Get("ns"), "localhost")+req.URL.Path]
	if !ok {
		r.otherwise.ServeHTTP(w, req)
		return
	}
	w.Header().Set("Content-Type", string(d.MediaType))
	w.Header().Set("Docker-Content-Digest", d.Digest.String())
	http.ServeFile(w, req, filepath.Join(r.dir, "blobs", d.Digest.Algorithm, d.Digest.Hex))
}
