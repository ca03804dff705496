package daemon

import (
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/url"
	"regexp"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"github.com/prusik-k8s/prusik/internal/asset"
	"github.com/prusik-k8s/prusik/internal/asset/image"
	"github.com/prusik-k8s/prusik/internal/provider/local/api"
	"github.com/prusik-k8s/prusik/internal/wire"
)

// serveImages is how nodes with no route out get images: first those that were loaded, then any that the host can pull.
func (c *cloud) serveImages(ctx context.Context) error {
	listener, err := c.network.Listen(api.RegistryPort)
	if err != nil {
		return fmt.Errorf("opening the registry: %w", err)
	}
	upstream := pullThrough{network: (&asset.Cache{Offline: c.config.Offline}).Transport()}
	go wire.Serve(ctx, listener, loadedFirst(c.config.Dir.Images(), upstream))
	return nil
}

// loadedFirst reads the layout at each request, so that an image is served as soon as it is loaded. It reads no layer, and a pull makes few requests.
func loadedFirst(dir string, upstream http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if _, err := layout.FromPath(dir); err != nil { // no load has finished yet
			upstream.ServeHTTP(w, r)
		} else if loaded, err := image.Handler(dir, upstream); err != nil {
			failPull(w, r, err)
		} else {
			loaded.ServeHTTP(w, r)
		}
	}
}

// pullThrough passes pulls, and nothing else, to the registry that containerd names. It lends them none of the host's credentials.
type pullThrough struct{ network http.RoundTripper }

var pullPath = regexp.MustCompile(`^/v2/(.+)/((?:manifests|blobs)/\w[\w.:-]*)$`)

func (p pullThrough) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	parts := pullPath.FindStringSubmatch(r.URL.Path)
	if parts == nil || r.Method != http.MethodGet && r.Method != http.MethodHead {
		http.NotFound(w, r)
		return
	}
	response, err := p.fetch(r, r.URL.Query().Get("ns")+"/"+parts[1], parts[2])
	if err != nil {
		failPull(w, r, err)
		return
	}
	defer response.Body.Close()
	for _, header := range []string{"Content-Type", "Content-Length", "Content-Range", "Docker-Content-Digest"} {
		w.Header()[header] = response.Header[header]
	}
	w.WriteHeader(response.StatusCode)
	_, _ = io.Copy(w, response.Body) // containerd verifies what it gets
}

func (p pullThrough) fetch(r *http.Request, repository, object string) (*http.Response, error) {
	repo, err := name.NewRepository(repository)
	if err != nil {
		return nil, err
	}
	authorized, err := transport.NewWithContext(r.Context(), repo.Registry, authn.Anonymous, p.network, []string{repo.Scope(transport.PullScope)})
	if err != nil {
		return nil, err
	}
	target := url.URL{Scheme: repo.Scheme(), Host: repo.RegistryStr(), Path: "/v2/" + repo.RepositoryStr() + "/" + object}
	request, err := http.NewRequestWithContext(r.Context(), r.Method, target.String(), nil)
	if err != nil {
		return nil, err
	}
	request.Header["Accept"], request.Header["Range"] = r.Header["Accept"], r.Header["Range"]
	return (&http.Client{Transport: authorized}).Do(request)
}

// failPull also logs the cause, since a pod's events show only the status.
func failPull(w http.ResponseWriter, r *http.Request, err error) {
	log.Printf("pulling %q: %v", r.URL, err)
	http.Error(w, err.Error(), http.StatusBadGateway)
}
