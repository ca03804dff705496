package image_test

import (
	"archive/tar"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/prusik-k8s/prusik/internal/asset"
	"github.com/prusik-k8s/prusik/internal/asset/image"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// inputs returns a new cache with two stand-in programs.
func inputs(t *testing.T, probeContent string) (cache *asset.Cache, probe, coredns asset.Asset) {
	t.Setenv("PRUSIK_OFFLINE", "1")
	cache = &asset.Cache{Dir: t.TempDir(), Offline: true}
	add := func(program, content string) asset.Asset {
		a, err := cache.Add(program, "1", "arm64", func(dir string) error {
			return os.WriteFile(filepath.Join(dir, program), []byte(content), 0o755)
		})
		must(t, err)
		return a
	}
	return cache, add("prusik-probe", probeContent), add(asset.CoreDNS, "dns")
}

func TestBuildIsDeterministicAndRemembered(t *testing.T) {
	cache, probe, coredns := inputs(t, "probe")
	first, err := image.Build(cache, probe, coredns)
	must(t, err)
	if elsewhere, err := image.Build(inputs(t, "probe")); elsewhere != first {
		t.Errorf("another cache built %#v (%v), want %#v", elsewhere, err, first)
	}
	if other, err := image.Build(inputs(t, "newer")); err != nil || other.SHA256 == first.SHA256 {
		t.Errorf("another probe gave the same images (%v)", err)
	}
	must(t, os.RemoveAll(cache.Path(probe)))
	if again, err := image.Build(cache, probe, coredns); again != first {
		t.Errorf("a repeat gave %#v (%v)", again, err)
	}
}

func serve(t *testing.T) *httptest.Server {
	cache, probe, coredns := inputs(t, "probe")
	images, err := image.Build(cache, probe, coredns)
	must(t, err)
	handler, err := image.Handler(cache.Path(images), http.NotFoundHandler())
	must(t, err)
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server
}

func TestPull(t *testing.T) {
	host := serve(t).Listener.Addr().String()
	for _, c := range []struct {
		ref, content string
		command      []string
	}{
		{image.Pause, "probe", []string{"/prusik-probe", "pause"}},
		{image.Probe, "probe", []string{"/prusik-probe", "serve"}},
		{image.DNS, "dns", []string{"/coredns"}},
	} {
		tag, err := name.NewTag(strings.Replace(c.ref, "localhost", host, 1))
		must(t, err)
		head, err := remote.Head(tag)
		must(t, err)
		img, err := remote.Image(tag.Digest(head.Digest.String()))
		must(t, err)
		config, err := img.ConfigFile()
		must(t, err)
		if got := slices.Concat(config.Config.Entrypoint, config.Config.Cmd); !slices.Equal(got, c.command) || config.Architecture != "arm64" {
			t.Errorf("%s runs %q on %s", c.ref, got, config.Architecture)
		}
		manifest, err := img.Manifest()
		must(t, err)
		if !slices.Equal(config.RootFS.DiffIDs, []v1.Hash{manifest.Layers[0].Digest}) {
			t.Errorf("%s is not one uncompressed layer", c.ref)
		}
		root := tar.NewReader(mutate.Extract(img))
		h, err := root.Next()
		must(t, err)
		if data, err := io.ReadAll(root); "/"+h.Name != c.command[0] || h.Mode != 0o755 || string(data) != c.content {
			t.Errorf("%s holds %s, mode %o: %q (%v)", c.ref, h.Name, h.Mode, data, err)
		}
	}
}

func TestRequests(t *testing.T) {
	server := serve(t)
	for request, want := range map[string]int{
		"GET /v2/": http.StatusOK,
		"HEAD /v2/prusik/pause/manifests/1?ns=localhost": http.StatusOK,
		"GET /v2/prusik/pause/manifests/2":               http.StatusNotFound,
		"GET /v2/library/nginx/manifests/1":              http.StatusNotFound,
		"GET /v2/prusik/pause/blobs/..%2Findex.json":     http.StatusNotFound,
		"PUT /v2/prusik/pause/manifests/1":               http.StatusMethodNotAllowed,
	} {
		method, path, _ := strings.Cut(request, " ")
		req, err := http.NewRequestWithContext(t.Context(), method, server.URL+path, nil)
		must(t, err)
		resp, err := server.Client().Do(req)
		must(t, err)
		must(t, resp.Body.Close())
		if resp.StatusCode != want {
			t.Errorf("%s: got %s, want %d", request, resp.Status, want)
		}
	}
}
