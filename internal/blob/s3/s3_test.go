package s3_test

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prusik-k8s/prusik/internal/blob"
	"github.com/prusik-k8s/prusik/internal/blob/blobtest"
	"github.com/prusik-k8s/prusik/internal/blob/s3"
)

func open(t *testing.T, bucket, prefix string) blob.Tree {
	t.Helper()
	b, err := s3.Open(t.Context(), bucket, prefix)
	if err != nil {
		t.Fatal(err)
	}
	return b
}

// serve makes handler the S3 endpoint.
func serve(t *testing.T, handler http.HandlerFunc) (endpoint string) {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	blobtest.UseEndpoint(t, server.URL)
	return server.URL
}

func refuse(w http.ResponseWriter, status int, code string) {
	w.WriteHeader(status)
	_, _ = fmt.Fprintf(w, "<Error><Code>%s</Code></Error>", code)
}

func TestOnMoto(t *testing.T) {
	bucket := blobtest.Moto(t)
	target, err := url.Parse(os.Getenv("AWS_ENDPOINT_URL"))
	if err != nil {
		t.Fatal(err)
	}
	moto := httputil.NewSingleHostReverseProxy(target)

	blobtest.Contract(t, func(t *testing.T) blob.Bucket { return open(t, bucket, rand.Text()) })

	t.Run("missing bucket", func(t *testing.T) {
		if _, _, err := open(t, "no-such-bucket", "").Get(t.Context(), "k"); err == nil || !strings.Contains(err.Error(), "does not exist") {
			t.Errorf("got %v", err)
		}
	})

	t.Run("lost replies", func(t *testing.T) {
		var puts atomic.Int32
		serve(t, func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodPut && puts.Add(1)%2 == 1 {
				moto.ServeHTTP(httptest.NewRecorder(), r)
				panic(http.ErrAbortHandler)
			}
			moto.ServeHTTP(w, r)
		})
		b, version := open(t, bucket, "lost"), blob.Absent
		for _, content := range []string{"created", "updated"} {
			if version, err = blob.Write(t.Context(), b, "lease", []byte(content), version); err != nil {
				t.Fatal(err)
			}
		}
		if _, got, err := blob.Read(t.Context(), b, "lease"); got != version || puts.Load() != 4 {
			t.Errorf("version %s (%v) after %d requests, want %s after 4", got, err, puts.Load(), version)
		}
	})

	t.Run("pages", func(t *testing.T) {
		serve(t, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Query().Has("list-type") {
				r.URL.RawQuery += "&max-keys=2"
			}
			moto.ServeHTTP(w, r)
		})
		b, want := open(t, bucket, "pages"), []string{"a", "b", "c", "d", "e"}
		for _, key := range want {
			if _, err := blob.Write(t.Context(), b, key, nil, blob.Any); err != nil {
				t.Fatal(err)
			}
		}
		if got, err := b.List(t.Context(), ""); !slices.Equal(got, want) {
			t.Errorf("got %q, %v", got, err)
		}
	})
}

func TestRefusedWrites(t *testing.T) {
	for _, c := range []struct {
		status   int
		code     string
		conflict bool
	}{
		{412, "PreconditionFailed", true},
		{409, "ConditionalRequestConflict", true},
		{404, "NoSuchKey", true},
		{404, "NoSuchBucket", false},
		{403, "AccessDenied", false},
	} {
		t.Run(c.code, func(t *testing.T) {
			serve(t, func(w http.ResponseWriter, r *http.Request) {
				if r.Method == http.MethodPut {
					refuse(w, c.status, c.code)
				}
			})
			t.Setenv("AWS_MAX_ATTEMPTS", "1")
			_, err := blob.Write(t.Context(), open(t, "b", ""), "k", nil, `"etag"`)
			if err == nil || errors.Is(err, blob.ErrConflict) != c.conflict {
				t.Errorf("got %v, want conflict=%t", err, c.conflict)
			}
		})
	}
}

func TestEncryption(t *testing.T) {
	const kms = `<ServerSideEncryptionConfiguration><Rule><ApplyServerSideEncryptionByDefault>
		<SSEAlgorithm>aws:kms</SSEAlgorithm></ApplyServerSideEncryptionByDefault></Rule></ServerSideEncryptionConfiguration>`
	for name, c := range map[string]struct {
		status     int
		body, want string
	}{
		"bucket default": {200, kms, ""},
		"no default":     {404, "", "AES256"},
		"hidden default": {403, "", "AES256"},
	} {
		t.Run(name, func(t *testing.T) {
			serve(t, func(w http.ResponseWriter, r *http.Request) {
				if r.URL.Query().Has("encryption") {
					w.WriteHeader(c.status)
					_, _ = fmt.Fprint(w, c.body)
				} else if got := r.Header.Get("X-Amz-Server-Side-Encryption"); r.Method == http.MethodPut && got != c.want {
					t.Errorf("asked for %q, want %q", got, c.want)
				}
			})
			if _, err := blob.Write(t.Context(), open(t, "b", ""), "k", nil, blob.Any); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestRegionIsDiscovered(t *testing.T) {
	serve(t, func(w http.ResponseWriter, r *http.Request) {
		if !strings.Contains(r.Header.Get("Authorization"), "/eu-west-2/s3/") {
			w.Header().Set("X-Amz-Bucket-Region", "eu-west-2")
			refuse(w, http.StatusMovedPermanently, "PermanentRedirect")
		}
	})
	if _, _, err := blob.Read(t.Context(), open(t, "b", ""), "k"); err != nil {
		t.Error(err)
	}
}

func TestAnUnansweredRequestIsSentAgain(t *testing.T) {
	defer func(before time.Duration) { *s3.ReplyTimeout = before }(*s3.ReplyTimeout)
	*s3.ReplyTimeout = time.Second
	var requests atomic.Int32
	serve(t, func(_ http.ResponseWriter, r *http.Request) {
		if requests.Add(1) == 1 {
			select {
			case <-r.Context().Done():
			case <-time.After(time.Minute):
			}
		}
	})
	if _, _, err := blob.Read(t.Context(), open(t, "b", ""), "k"); err != nil || requests.Load() < 2 {
		t.Errorf("got %v after %d requests", err, requests.Load())
	}
}

func TestFoldersAreSortedByName(t *testing.T) {
	serve(t, func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprint(w, `<ListBucketResult><CommonPrefixes><Prefix>a.b/</Prefix></CommonPrefixes>
			<CommonPrefixes><Prefix>a/</Prefix></CommonPrefixes></ListBucketResult>`)
	})
	if got, err := open(t, "b", "").Folders(t.Context()); !slices.Equal(got, []string{"a", "a.b"}) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestKopsVariablesWin(t *testing.T) {
	compatible := serve(t, func(w http.ResponseWriter, r *http.Request) {
		auth := r.Header.Get("Authorization")
		if r.URL.Path != "/b/p/k" || !strings.Contains(auth, "=kops-id/") || !strings.Contains(auth, "/fra1/s3/") {
			refuse(w, http.StatusForbidden, "AccessDenied")
		}
	})
	serve(t, func(http.ResponseWriter, *http.Request) { t.Error("AWS_ENDPOINT_URL was used") })
	t.Setenv("S3_ENDPOINT", compatible)
	t.Setenv("S3_REGION", "fra1")
	if _, err := s3.Open(t.Context(), "b", "p"); err == nil {
		t.Error("opened without S3_ACCESS_KEY_ID")
	}
	t.Setenv("S3_ACCESS_KEY_ID", "kops-id")
	t.Setenv("S3_SECRET_ACCESS_KEY", "kops-secret")
	if _, _, err := blob.Read(t.Context(), open(t, "b", "p"), "k"); err != nil {
		t.Error(err)
	}
}

func TestOfflineAsksNoMetadataService(t *testing.T) {
	mock := serve(t, func(_ http.ResponseWriter, r *http.Request) { t.Errorf("got a request for %s", r.URL.Path) })
	t.Setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", mock)
	for _, name := range []string{"AWS_EC2_METADATA_DISABLED", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"} {
		t.Setenv(name, "")
	}
	if _, _, err := open(t, "b", "").Get(t.Context(), "k"); err == nil {
		t.Error("read without credentials")
	}
}
