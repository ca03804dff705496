package channel

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/prusik-k8s/prusik/internal/asset"
	"github.com/prusik-k8s/prusik/internal/manifest"
	"github.com/prusik-k8s/prusik/internal/release"
)

const fixture = "testdata/channel.yaml"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestUpgrade(t *testing.T) {
	c := must(readFile(fixture))
	for from, want := range map[string]string{
		"1.33.4": "1.34.8",
		"1.35.1": "1.35.6", // the channel has nothing for 1.36, and 1.37 is two minors away
		"1.35.9": "1.35.9", // never back
		"1.37.0": "1.37.2", // prusik does not run 1.38
		"1.20.1": "1.20.1",
	} {
		if got := c.Upgrade(must(release.Parse(from))).String(); got != want {
			t.Errorf("from %s got %s, want %s", from, got, want)
		}
	}
	if v, ok := c.Default(); !ok || v.String() != "1.35.6" {
		t.Errorf("the default is %s, want 1.35.6", v)
	}
}

func TestImageFor(t *testing.T) {
	const (
		focal = "099720109477/ubuntu/images/hvm-ssd/ubuntu-focal-20.04-"
		noble = "099720109477/ubuntu/images/hvm-ssd-gp3/ubuntu-noble-24.04-"
		amd   = noble + "amd64-server-20300101"
		arm   = noble + "arm64-server-20300101"
	)
	c := must(readFile(fixture))
	for _, g := range []struct{ zone, size, image, want string }{
		{"eu-west-1a", "t3.medium", "", amd},
		{"eu-west-1a", "g4dn.xlarge", "", amd},
		{"eu-west-1a", "c7gn.large", "", arm},
		{"eu-west-1a", "m6g.large", focal + "arm64-server-20200101", arm},
		{"eu-west-1a", "m5.large", "kope.io/k8s-1.17-debian-stretch-amd64-hvm-ebs-2020-01-17", amd},
		{"eu-west-1a", "m5.large", "ami-0123", "ami-0123"},
		{"us-gov-west-1a", "m5.large", "", ""},
		{"local-a", "t3.medium", "", ""},
		{"local-a", "t3.medium", focal + "amd64", focal + "amd64"},
	} {
		objects := must(manifest.Generate(manifest.Options{
			Name: "a.k8s.local", Zones: []string{g.zone}, Image: g.image, ControlPlane: manifest.MachineOptions{Sizes: []string{g.size}},
		}))
		if got := c.ImageFor(objects.Clusters[0], objects.Groups[0], release.Version{Minor: 34}); got != g.want {
			t.Errorf("%+v: got %q", g, got)
		}
	}
}

func TestTheCopyStandsInForAFailedFetch(t *testing.T) {
	var answer atomic.Value
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { answer.Load().(http.HandlerFunc)(w, r) }))
	defer server.Close()
	cache := &asset.Cache{Dir: t.TempDir(), Offline: true}
	load := func(handler http.HandlerFunc) (warned string, err error) {
		answer.Store(handler)
		c, err := Load(t.Context(), cache, server.URL+"/team", func(line string) { warned += line })
		if err == nil && len(c.Images) != 4 {
			t.Errorf("got %d images, want 4", len(c.Images))
		}
		return warned, err
	}
	if _, err := load(http.NotFound); !errors.Is(err, ErrUnavailable) || !strings.Contains(err.Error(), "404") {
		t.Errorf("with no copy, got %v", err)
	}
	if warned, err := load(func(w http.ResponseWriter, r *http.Request) { http.ServeFile(w, r, fixture) }); err != nil || warned != "" {
		t.Fatalf("fetching: %v %s", err, warned)
	}
	for cause, handler := range map[string]http.HandlerFunc{
		"404":           http.NotFound,
		"not a channel": func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("<html>Sign in</html>")) },
	} {
		if warned, err := load(handler); err != nil || !strings.Contains(warned, "cache's copy") || !strings.Contains(warned, cause) {
			t.Errorf("after %s: %v %s", cause, err, warned)
		}
	}
}

func TestBadFiles(t *testing.T) {
	good := string(must(os.ReadFile(fixture)))
	for text, want := range map[string]string{
		"kind: Cluster\nspec: {cloudProvider: aws}": "no spec.kubernetesVersions",
		strings.Replace(good, ">=1.38.0", "new", 1): `"new" is not a range`,
	} {
		if _, err := Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(must(os.ReadFile(fixture)))
	for _, versions := range []string{">=1.33.0 <1.35.0 || 1.x", "1.0.0 || || 2.0.0", "> 1.2.x", "x"} {
		f.Add([]byte(`spec: {kubernetesVersions: [{range: "` + versions + `", recommendedVersion: 1.34.1}]}`))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		c, err := Parse(text)
		if err != nil {
			return
		}
		from := release.Version{Minor: 33, Patch: 4}
		c.Default()
		c.Image("aws", from, "amd64")
		if to := c.Upgrade(from); to.Compare(from) < 0 || to.Minor > from.Minor+1 {
			t.Errorf("the channel leads from %s to %s", from, to)
		}
	})
}
