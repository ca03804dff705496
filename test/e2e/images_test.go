package e2e

import (
	"fmt"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// webImage returns an image of the probe, which the address that it serves on tells from others.
func webImage(edition string) v1.Image {
	layer := static.NewLayer(must(exec.Command("tar", "-cC", "../../bin", "prusik-probe").Output()), types.DockerUncompressedLayer)
	config := &v1.ConfigFile{OS: "linux", Architecture: runtime.GOARCH, RootFS: v1.RootFS{Type: "layers"}}
	config.Config = v1.Config{Entrypoint: []string{"/prusik-probe", "serve", edition}}
	return must(mutate.AppendLayers(must(mutate.ConfigFile(empty.Image, config)), layer))
}

// pullsImages runs pods from a registry that only the host can reach, and from archives.
func pullsImages(c *cluster) {
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	pushed := strings.TrimPrefix(server.URL, "http://") + "/shop/web:1"
	check(remote.Write(must(name.NewTag(pushed)), webImage(":8001")))

	archive := filepath.Join(c.Dir, "my images.tar")
	save := func(edition string, tags ...string) {
		images := map[name.Tag]v1.Image{}
		for _, tag := range tags {
			images[must(name.NewTag(tag))] = webImage(edition)
		}
		check(tarball.MultiWriteToFile(archive, images))
	}
	save(":8002", "web:dev", "localhost/till:dev")
	c.wantText(c.prusik("toolbox load-image", archive), "Loaded docker.io/library/web:dev", "Loaded localhost/till:dev")
	save(":8003", "web:dev")
	check(exec.Command("gzip", archive).Run())
	c.prusik("toolbox load-image", archive+".gz")
	c.wantText(c.exits(exitFailed, "toolbox load-image", c.Kubeconfig()), "docker save")

	editions := map[string]string{pushed: ":8001", "localhost/till:dev": ":8002", "web:dev": ":8003"}
	for image, edition := range editions {
		c.kubectl("run", "pod"+edition[1:], "--image", image, "--labels", "pulled=yes")
	}
	c.kubectl("run", "absent", "--image", "registry.example.com/absent:1")
	c.kubectl("wait", "--for=condition=Ready", "pods", "-l", "pulled", "--timeout=1m")
	for _, edition := range editions {
		c.eventually(fmt.Sprint("edition ", edition), func() bool { return strings.Contains(c.kubectl("logs", "pod"+edition[1:]), "listens on "+edition) })
	}
	c.eventually("the pull to be refused", func() bool {
		return strings.Contains(string(must(os.ReadFile(must(filepath.Glob(filepath.Join(c.LocalDir(), "*", "daemon.log")))[0]))), "forbids dialling registry.example.com")
	})
}
