package image_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/prusik-k8s/prusik/internal/asset/image"
)

func edition(t *testing.T, content string) (v1.Image, v1.Hash) {
	img, err := mutate.AppendLayers(empty.Image, static.NewLayer([]byte(content), types.DockerUncompressedLayer))
	must(t, err)
	digest, err := img.Digest()
	must(t, err)
	return img, digest
}

func TestPutReplacesAnImageAndClearsUp(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "images")
	blobs := filepath.Join(dir, "blobs", "sha256")
	want := map[string]v1.Hash{}
	for _, put := range [][2]string{{"till:1", "kept"}, {"web:1", "first"}, {"web:1", "second"}, {"web:1", "third"}, {"web:1", "fourth"}} {
		img, digest := edition(t, put[1])
		must(t, os.MkdirAll(blobs, 0o755))
		must(t, os.WriteFile(filepath.Join(blobs, digest.Hex), []byte("{"), 0o644)) // an earlier attempt ran out of disk
		must(t, image.Put(dir, "localhost/"+put[0], img))
		want[put[0]] = digest
	}
	if left, _ := os.ReadDir(blobs); len(left) != 3*3 {
		t.Errorf("%d blobs are left, want those of two images and of the last that was replaced", len(left))
	}
	handler, err := image.Handler(dir, http.NotFoundHandler())
	must(t, err)
	server := httptest.NewServer(handler)
	defer server.Close()
	for ref, digest := range want {
		tag, err := name.NewTag(server.Listener.Addr().String() + "/" + ref)
		must(t, err)
		if got, err := remote.Get(tag); err != nil || got.Digest != digest {
			t.Errorf("%s is not %s: %v", ref, digest, err)
		}
	}
}

func TestPutLeavesAReaderTheIndexThatItHasOpened(t *testing.T) {
	dir := t.TempDir()
	var indexes [2]os.FileInfo
	for n, content := range []string{"first", "second"} {
		img, _ := edition(t, content)
		must(t, image.Put(dir, "localhost/web:1", img))
		var err error
		indexes[n], err = os.Stat(filepath.Join(dir, "index.json"))
		must(t, err)
	}
	if os.SameFile(indexes[0], indexes[1]) {
		t.Error("the index was rewritten in place")
	}
}
