package rig

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/prusik-k8s/prusik/internal/asset"
	"github.com/prusik-k8s/prusik/internal/asset/image"
)

// newRegistry returns a registry that has, under every name, an image which does nothing.
func newRegistry(dir string) (http.Handler, error) {
	program := filepath.Join(dir, "idle")
	build := exec.Command("go", "build", "-o", program, "github.com/prusik-k8s/prusik/test/aws/rig/idle")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("building the idle program: %w: %s", err, output)
	}
	cache := &asset.Cache{Dir: dir}
	idle, err := cache.AddProgram("idle", program)
	if err != nil {
		return nil, err
	}
	idle.Arch = runtime.GOARCH
	// The DNS image is a lone program as the entrypoint, which is all that is needed.
	layout, err := image.Build(cache, idle, idle)
	if err != nil {
		return nil, err
	}
	images, err := image.Handler(cache.Path(layout), http.NotFoundHandler())
	repository, tag, _ := strings.Cut(strings.TrimPrefix(image.DNS, "localhost/"), ":")
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		kind, reference := path.Base(path.Dir(r.URL.Path)), path.Base(r.URL.Path)
		if !strings.HasPrefix(reference, "sha256:") {
			reference = tag
		}
		r.URL.Path, r.URL.RawQuery = path.Join("/v2", repository, kind, reference), ""
		images.ServeHTTP(w, r)
	}), err
}
