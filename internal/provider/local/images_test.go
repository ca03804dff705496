package local

import (
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/random"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/prusik-k8s/prusik/internal/asset/image"
	"github.com/prusik-k8s/prusik/internal/provider/local/api"
)

func TestASavedImageIsServedAsContainerdAsksForIt(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	p, archive := &Provider{config: api.Config{Dir: api.Dir(t.TempDir())}}, filepath.Join(t.TempDir(), "saved.tar")
	for _, c := range []struct{ tag, repository, registry string }{
		{"localhost/till:dev", "till", "localhost"}, {"web:dev", "library/web", "docker.io"}, {"web:dev", "library/web", "docker.io"},
	} {
		img, err := random.Image(64, 2)
		must(err)
		tag, err := name.NewTag(c.tag)
		must(err)
		must(tarball.WriteToFile(archive, tag, img))
		_, err = p.loadImage(func() (io.ReadCloser, error) { return openArchive(archive) }, c.tag)
		must(err)
		handler, err := image.Handler(p.config.Dir.Images(), http.NotFoundHandler())
		must(err)
		manifest, err := img.Manifest()
		must(err)
		for _, object := range []string{"manifests/dev", "blobs/" + manifest.Config.Digest.String(), "blobs/" + manifest.Layers[1].Digest.String()} {
			got := httptest.NewRecorder()
			handler.ServeHTTP(got, httptest.NewRequest(http.MethodGet, "/v2/"+c.repository+"/"+object+"?ns="+c.registry, nil))
			if got.Code != http.StatusOK || got.Header().Get("Content-Type") == "" {
				t.Errorf("%s of %s: got %d, %v", object, c.tag, got.Code, got.Header())
			}
		}
	}
}
