package blobtest

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"log"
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

// Bucket is the name of the bucket that moto starts with, empty.
const Bucket = "prusik-test"

// Moto starts moto on loopback for the length of a test, points the AWS environment at it and returns Bucket.
func Moto(t *testing.T) (bucket string) {
	t.Helper()
	moto, stop, err := RunMoto("")
	must(t, err)
	t.Cleanup(stop)
	front := httptest.NewServer(moto)
	t.Cleanup(front.Close)
	UseEndpoint(t, front.URL)
	return Bucket
}

// UseEndpoint is PointAt for the length of a test.
func UseEndpoint(t *testing.T, endpoint string) {
	t.Helper()
	t.Setenv("PRUSIK_OFFLINE", "1") // This also refuses a parallel test.
	t.Cleanup(PointAt(endpoint))
}

// PointAt replaces the AWS environment, so that this process and its children reach endpoint
// and never the developer's own account.
func PointAt(endpoint string) (restore func()) {
	before := replaceAWSEnvironment([]string{
		"AWS_ENDPOINT_URL=" + endpoint, "AWS_REGION=us-east-1", "AWS_ACCESS_KEY_ID=test", "AWS_SECRET_ACCESS_KEY=test",
		"AWS_CONFIG_FILE=" + os.DevNull, "AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull, "AWS_EC2_METADATA_DISABLED=true",
	})
	return func() { replaceAWSEnvironment(before) }
}

func replaceAWSEnvironment(entries []string) (before []string) {
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "AWS_") || strings.HasPrefix(name, "S3_") || name == "KOPS_AWS_ROLE_ARN" {
			before = append(before, entry)
			_ = os.Unsetenv(name) // Only a malformed name fails, here and below.
		}
	}
	for _, entry := range entries {
		name, value, _ := strings.Cut(entry, "=")
		_ = os.Setenv(name, value)
	}
	return before
}

var listening = regexp.MustCompile(`Running on http://(127\.0\.0\.1:\d+)`)

// motoProgram has the server pick its own port, which is read from the log.
const motoProgram = `
import moto.s3.models, moto.server
moto.s3.models.s3_backends["123456789012"]["aws"].create_bucket("` + Bucket + `", "us-east-1")
moto.server.main(["--host", "127.0.0.1", "--port", "0"])`

// RunMoto runs the Python in prelude and then moto, and returns the way to it.
func RunMoto(prelude string) (moto http.Handler, stop func(), err error) {
	tools, err := asset.ToolsDir()
	if err != nil {
		return nil, nil, err
	}
	cmd := exec.Command(filepath.Join(tools, "moto", "bin", "python"), "-c", prelude+motoProgram)
	stderr, err := cmd.StderrPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, nil, fmt.Errorf("starting moto: %w; run make setup", err)
	}
	stop = func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	}
	rest := io.Discard
	if os.Getenv("PRUSIK_MOTO_LOG") != "" { // Only the log says why moto answered 500.
		rest = os.Stderr
	}
	var said strings.Builder
	for lines := bufio.NewScanner(io.TeeReader(stderr, &said)); lines.Scan(); {
		if m := listening.FindStringSubmatch(lines.Text()); m != nil {
			go func() { _, _ = io.Copy(rest, stderr) }() // A full pipe would stall the server.
			proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: m[1]})
			proxy.ErrorLog = log.New(rest, "", 0) // A client may exit with a read under way.
			return oneWriteAtATime(proxy), stop, nil
		}
	}
	stop()
	return nil, nil, fmt.Errorf("moto ended before it listened; run make setup:\n%s", said.String())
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
