package asset

import (
	"archive/tar"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

func TestUpstreamLayouts(t *testing.T) {
	const runcRelease = "/opencontainers/runc/releases/download/v1.3.5/"
	archive := func(file, suffix string, entries ...tar.Header) files {
		content := tgz(t, entries...)
		return files{file: content, file + suffix: sum(content) + "  " + path.Base(file) + "\n"}
	}
	for _, c := range []struct {
		name, version, arch, host, path string
		mirror                          func(path string) files
		want                            files
	}{{
		Kubelet, "v1.34.3", "amd64", "dl.k8s.io", kubeletPath,
		func(p string) files { return release(p, "elf") },
		files{"kubelet": "elf"},
	}, {
		Containerd, "2.2.4", "arm64", "github.com",
		"/containerd/containerd/releases/download/v2.2.4/containerd-static-2.2.4-linux-arm64.tar.gz",
		func(p string) files {
			return archive(p, ".sha256sum", tar.Header{Name: "bin/", Typeflag: tar.TypeDir, Mode: 0o755}, program("bin/containerd"), program("bin/ctr"))
		},
		files{"containerd": "bin/containerd", "ctr": "bin/ctr"},
	}, {
		Runc, "1.3.5", "arm64", "github.com", runcRelease + "runc.arm64",
		func(p string) files {
			return files{p: "arm", runcRelease + "runc.sha256sum": "-----BEGIN PGP SIGNED MESSAGE-----\nHash: SHA256\n\n" +
				sum("x86") + "  runc.amd64\n" + sum("arm") + "  runc.arm64\n-----BEGIN PGP SIGNATURE-----\n"}
		},
		files{"runc": "arm"},
	}, {
		CNIPlugins, "1.6.2", "amd64", "github.com",
		"/containernetworking/plugins/releases/download/v1.6.2/cni-plugins-linux-amd64-v1.6.2.tgz",
		func(p string) files {
			return archive(p, ".sha256", program("./ptp"), tar.Header{Name: "./LICENSE", Typeflag: tar.TypeReg, Mode: 0o644}, program("./host-local"))
		},
		files{"ptp": "./ptp", "host-local": "./host-local"},
	}, {
		CoreDNS, "1.12.1", "amd64", "github.com", corednsPath,
		func(p string) files { return archive(p, ".sha256", program("coredns")) },
		files{"coredns": "coredns"},
	}} {
		t.Run(c.name, func(t *testing.T) {
			mirror := c.mirror(c.path)
			cache := mirrored(t, mirror)
			a, err := cache.Resolve(t.Context(), c.name, c.version, c.arch)
			must(t, err)
			if a.URL != "https://"+c.host+c.path || a.SHA256 != sum(mirror[c.path]) {
				t.Errorf("got %#v", a)
			}
			wantPrograms(t, cache.Path(a), c.want)

			// An instance has only the revision's Asset to go by.
			dir, err := mirrored(t, files{c.path: mirror[c.path]}).Ensure(t.Context(), a)
			must(t, err)
			wantPrograms(t, dir, c.want)
		})
	}
}

func TestFailedDownloadsLeaveNothing(t *testing.T) {
	truncated := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == kubeletPath {
			w.Header().Set("Content-Length", "1000")
		}
		release(kubeletPath, "elf").ServeHTTP(w, r)
	})
	for want, mirror := range map[string]http.Handler{
		"has SHA-256 " + sum("evil"): files{kubeletPath: "evil", kubeletPath + ".sha256": sum("elf")},
		"kubelet.sha256: 404":        files{kubeletPath: "elf"},
		"kubelet: 404":               files{kubeletPath + ".sha256": sum("elf")},
		"holds no SHA-256":           files{kubeletPath + ".sha256": "<html>Please log in</html>"},
		"unexpected EOF":             truncated,
	} {
		c := mirrored(t, mirror)
		_, err := c.Resolve(t.Context(), Kubelet, "1.34.3", "amd64")
		wantError(t, err, "kubelet 1.34.3", want)
		wantEmpty(t, c)
	}
}

func TestHostileArchives(t *testing.T) {
	outside := filepath.Join(t.TempDir(), "outside")
	link := tar.Header{Name: "coredns", Typeflag: tar.TypeSymlink, Linkname: outside, Mode: 0o777}
	for want, archive := range map[string]string{
		`"../escape" points outside`: tgz(t, program("coredns"), program("../escape")),
		`outside" points outside`:    tgz(t, program(outside)),
		"exists":                     tgz(t, program("a/coredns"), program("b/coredns")),
		"holds no program":           tgz(t, link),
		"gzip":                       "this is not an archive",
	} {
		c := mirrored(t, release(corednsPath, archive))
		_, err := c.Resolve(t.Context(), CoreDNS, "1.12.1", "amd64")
		wantError(t, err, want)
		wantEmpty(t, c)
	}

	setuid := program("coredns")
	setuid.Mode = 0o4755
	c := mirrored(t, release(corednsPath, tgz(t, link, setuid)))
	a, err := c.Resolve(t.Context(), CoreDNS, "1.12.1", "amd64")
	must(t, err)
	wantPrograms(t, c.Path(a), files{"coredns": "coredns"})
	if _, err := os.Lstat(outside); err == nil {
		t.Error("an archive wrote outside its folder")
	}
}

func TestInvalidInput(t *testing.T) {
	c := mirrored(t, files{})
	_, err := c.Resolve(t.Context(), Kubelet, "../1.34.3", "amd64")
	wantError(t, err, "not a valid")
	_, err = c.Resolve(t.Context(), "docker", "1.0.0", "amd64")
	wantError(t, err, "no upstream release")
	_, err = c.Ensure(t.Context(), Asset{Name: Kubelet, SHA256: ".."})
	wantError(t, err, "no valid SHA-256")
	_, err = c.Ensure(t.Context(), Asset{Name: Kubelet, SHA256: sum("packaged")})
	wantError(t, err, "make setup")
}

// noNetwork answers every request itself, so that even a broken guard dials nothing.
type noNetwork struct{ t *testing.T }

func (n noNetwork) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.URL.Host != "127.0.0.1" {
		n.t.Errorf("%s got past the guard", r.URL)
		return nil, errors.New("no network")
	}
	w := httptest.NewRecorder()
	http.Redirect(w, r, "https://cdn.invalid/file", http.StatusFound)
	return w.Result(), nil
}

func TestOffline(t *testing.T) {
	for mirror, host := range map[string]string{"": "dl.k8s.io", "https://mirror.invalid": "mirror.invalid", "http://127.0.0.1": "cdn.invalid"} {
		c := &Cache{Dir: t.TempDir(), Mirror: mirror, Offline: true, transport: noNetwork{t}}
		_, err := c.Resolve(t.Context(), Kubelet, "1.34.3", "amd64")
		wantError(t, err, "kubelet 1.34.3", "dialling "+host, "make setup", "mirror")
	}
}

func TestCachedAssetsNeedNoNetworkAndNoWrites(t *testing.T) {
	c := mirrored(t, release(kubeletPath, "elf"))
	first, err := c.Resolve(t.Context(), Kubelet, "1.34.3", "amd64")
	must(t, err)
	staging := filepath.Join(c.Dir, "staging")
	must(t, os.RemoveAll(staging))

	later := &Cache{Dir: c.Dir, transport: noNetwork{t}}
	second, err := later.Resolve(t.Context(), Kubelet, "1.34.3", "amd64")
	must(t, err)
	_, err = later.Ensure(t.Context(), first)
	must(t, err)
	if _, err := os.Stat(staging); err == nil || first != second {
		t.Errorf("staged again (%v), or %#v differs from %#v", err, second, first)
	}

	must(t, os.RemoveAll(c.Path(first)))
	_, err = c.Resolve(t.Context(), Kubelet, "1.34.3", "amd64")
	must(t, err)
	wantPrograms(t, c.Path(first), files{"kubelet": "elf"})
}

func TestRacingResolversDownloadOnce(t *testing.T) {
	var downloads atomic.Int32
	c := mirrored(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == kubeletPath {
			downloads.Add(1)
		}
		release(kubeletPath, "elf").ServeHTTP(w, r)
	}))
	var wg sync.WaitGroup
	for range 8 {
		wg.Go(func() {
			own := *c // As separate processes would, they share only the folder.
			a, err := own.Resolve(t.Context(), Kubelet, "1.34.3", "amd64")
			if data, _ := os.ReadFile(filepath.Join(own.Path(a), Kubelet)); string(data) != "elf" {
				t.Errorf("got %q, %v", data, err)
			}
		})
	}
	wg.Wait()
	if n := downloads.Load(); n != 1 {
		t.Errorf("%d downloads, want 1", n)
	}
}

func addPackaged(t *testing.T, c *Cache, name, version string) {
	t.Helper()
	_, err := c.Add(name, version, "amd64", func(dir string) error {
		return os.WriteFile(filepath.Join(dir, name), []byte(version), 0o755)
	})
	must(t, err)
}

func TestPackagedBuildsStandIn(t *testing.T) {
	c := mirrored(t, release(corednsPath, tgz(t, program("coredns"))))
	_, err := c.Resolve(t.Context(), CoreDNS, "1.12.1", "amd64")
	must(t, err)
	addPackaged(t, c, CoreDNS, "1.8.4")
	for asked, want := range map[string]string{"1.12.1": "1.12.1", "1.13.0": "1.8.4"} {
		if a, err := c.Resolve(t.Context(), CoreDNS, asked, "amd64"); a.Version != want {
			t.Errorf("asked for %s, got %v (%v), want %s", asked, a, err, want)
		}
	}
	if got, err := c.Versions(CoreDNS, "amd64"); !slices.Equal(got, []string{"1.8.4", "1.12.1"}) {
		t.Errorf("versions are %q (%v)", got, err)
	}

	_, err = c.Resolve(t.Context(), CoreDNS, "1.13.0", "arm64")
	wantError(t, err, "404")
	addPackaged(t, c, Kubelet, "1.33.4")
	_, err = c.Resolve(t.Context(), Kubelet, "1.34.3", "amd64")
	wantError(t, err, "404")
}

func TestOurCacheDoesNotMakeAnAssetReachable(t *testing.T) {
	served := release(kubeletPath, "kubelet")
	c := mirrored(t, served)
	a, err := c.Resolve(t.Context(), Kubelet, "1.34.3", "amd64")
	must(t, err)
	must(t, c.Reachable(t.Context(), a))
	clear(served)
	if err := c.Reachable(t.Context(), a); err == nil || !strings.Contains(err.Error(), "404") {
		t.Errorf("got %v from a mirror that has lost the file", err)
	}
}

func TestACacheThatCannotBeWrittenSaysWhatToDo(t *testing.T) {
	if os.Geteuid() == 0 {
		t.Skip("root may write anywhere")
	}
	c := mirrored(t, release(kubeletPath, "elf"))
	must(t, os.Mkdir(filepath.Join(c.Dir, "staging"), 0o555))
	_, err := c.Resolve(t.Context(), Kubelet, "1.34.3", "amd64")
	wantError(t, err, "permission denied", "chown -R $USER "+c.Dir, "PRUSIK_CACHE")
}
