package blobtest

import (
	"bufio"
	"bytes"
	"cmp"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/prusik-k8s/prusik/internal/asset"
)

// Moto starts moto on loopback for the length of a test, points the AWS environment at it and
// returns the name of an empty bucket.
func Moto(t *testing.T) (bucket string) {
	t.Helper()
	_, bucket = Serve(t, StartMoto(t, ""))
	return bucket
}

// Serve puts a handler that leads to moto on loopback, points the AWS environment at it and
// makes an empty bucket.
func Serve(t *testing.T, moto http.Handler) (endpoint, bucket string) {
	t.Helper()
	front := httptest.NewServer(moto)
	t.Cleanup(front.Close)
	UseEndpoint(t, front.URL)

	bucket = "prusik-test"
	req, err := http.NewRequestWithContext(t.Context(), http.MethodPut, front.URL+"/"+bucket, nil)
	must(t, err)
	resp, err := front.Client().Do(req)
	must(t, err)
	must(t, resp.Body.Close())
	if resp.StatusCode != http.StatusOK {
		t.Fatalf("creating a bucket in moto: %s", resp.Status)
	}
	return front.URL, bucket
}

// UseEndpoint replaces the AWS environment, so that a test reaches endpoint and never the
// developer's own account.
func UseEndpoint(t *testing.T, endpoint string) {
	t.Helper()
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "AWS_") || strings.HasPrefix(name, "S3_") {
			t.Setenv(name, "") // This restores it afterwards.
			must(t, os.Unsetenv(name))
		}
	}
	for name, value := range map[string]string{
		"AWS_ENDPOINT_URL":            endpoint,
		"AWS_REGION":                  "us-east-1",
		"AWS_ACCESS_KEY_ID":           "test",
		"AWS_SECRET_ACCESS_KEY":       "test",
		"AWS_CONFIG_FILE":             os.DevNull,
		"AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
		"AWS_EC2_METADATA_DISABLED":   "true",
		"PRUSIK_OFFLINE":              "1",
	} {
		t.Setenv(name, value)
	}
}

var listening = regexp.MustCompile(`Running on http://(127\.0\.0\.1:\d+)`)

// StartMoto runs the Python in prelude and then moto, for the length of a test, and returns the way to it.
// The server picks its own port, which is read from the log.
func StartMoto(t *testing.T, prelude string) http.Handler {
	t.Helper()
	cache, err := asset.DefaultDir()
	must(t, err)
	tools := cmp.Or(os.Getenv("PRUSIK_TOOLS"), filepath.Join(cache, "tools"))
	program := prelude + "\nimport moto.server\nmoto.server.main(['--host', '127.0.0.1', '--port', '0'])"
	cmd := exec.Command(filepath.Join(tools, "moto", "bin", "python"), "-c", program)
	log, err := cmd.StderrPipe()
	must(t, err)
	if err := cmd.Start(); err != nil {
		t.Fatalf("starting moto: %v; run make setup", err)
	}
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	rest := io.Discard
	if os.Getenv("PRUSIK_MOTO_LOG") != "" { // Only the log says why moto answered 500.
		rest = os.Stderr
	}
	var said strings.Builder
	for lines := bufio.NewScanner(io.TeeReader(log, &said)); lines.Scan(); {
		if m := listening.FindStringSubmatch(lines.Text()); m != nil {
			go func() { _, _ = io.Copy(rest, log) }() // A full pipe would stall the server.
			return oneWriteAtATime(httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: m[1]}))
		}
	}
	t.Fatalf("moto ended before it listened; run make setup:\n%s", said.String())
	return nil
}

// oneWriteAtATime makes conditional writes atomic, as they are on S3: moto checks and then
// writes, on many threads.
func oneWriteAtATime(next http.Handler) http.Handler {
	var mu sync.Mutex
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// The body comes first, so that a client paused in mid-request holds no lock.
		body, err := io.ReadAll(r.Body)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		if r.Method == http.MethodPut || r.Method == http.MethodDelete {
			mu.Lock()
			defer mu.Unlock()
		}
		next.ServeHTTP(w, r)
	})
}
