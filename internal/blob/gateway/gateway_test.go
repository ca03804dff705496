package gateway_test

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/prusik-k8s/prusik/internal/blob"
	"github.com/prusik-k8s/prusik/internal/blob/blobtest"
	"github.com/prusik-k8s/prusik/internal/blob/gateway"
)

func lend(t *testing.T, b blob.Bucket, allow func(write bool, key string) bool) blob.Bucket {
	t.Setenv("PRUSIK_OFFLINE", "1")
	server := httptest.NewServer(gateway.Handler(b, allow))
	t.Cleanup(server.Close)
	return gateway.Client(server.Client(), server.URL)
}

func everything(bool, string) bool { return true }

func TestContract(t *testing.T) {
	blobtest.Contract(t, func(t *testing.T) blob.Bucket { return lend(t, blob.OpenDir(t.TempDir()), everything) })
}

func TestAccess(t *testing.T) {
	ctx, store := t.Context(), blob.OpenDir(t.TempDir())
	for _, key := range []string{"pki/ca.key", "public/revision"} {
		if _, err := blob.Write(ctx, store, key, nil, blob.Any); err != nil {
			t.Fatal(err)
		}
	}
	b := lend(t, store, func(write bool, key string) bool { return !write && strings.HasPrefix(key, "public/") })
	read := func(key string) error { _, _, err := blob.Read(ctx, b, key); return err }
	list := func(prefix string) error { _, err := b.List(ctx, prefix); return err }
	_, writeErr := blob.Write(ctx, b, "public/revision", nil, blob.Any)

	if err := errors.Join(read("public/revision"), list("public/")); err != nil {
		t.Error(err)
	}
	for what, err := range map[string]error{
		"read": read("pki/ca.key"), "read of nothing": read("pki/none"), "list": list(""),
		"write": writeErr, "delete": b.Delete(ctx, "public/revision"),
	} {
		if !errors.Is(err, fs.ErrPermission) {
			t.Errorf("%s: got %v, want ErrPermission", what, err)
		}
	}
	if read("public/../pki/ca.key") == nil || list("public/../") == nil {
		t.Error("dots led out of the allowed prefix")
	}
}

// failing is a Bucket whose objects break off.
type failing struct{ blob.Bucket }

func (failing) Get(context.Context, string) (io.ReadCloser, blob.Version, error) {
	start := strings.NewReader(strings.Repeat("x", 1<<16))
	return io.NopCloser(io.MultiReader(start, iotest.ErrReader(errors.New("disk error")))), "v", nil
}

func TestBrokenReadIsNotAShortObject(t *testing.T) {
	if data, _, err := blob.Read(t.Context(), lend(t, failing{}, everything), "backup"); err == nil {
		t.Errorf("read %d bytes and no error", len(data))
	}
}

func TestBrokenWriteStoresNothing(t *testing.T) {
	store := blob.OpenDir(t.TempDir())
	body := struct {
		io.Reader
		io.Seeker
	}{Reader: iotest.TimeoutReader(strings.NewReader(strings.Repeat("x", 1<<20)))}
	if _, err := lend(t, store, everything).Put(t.Context(), "backup", body, blob.Any); err == nil {
		t.Error("the write succeeded")
	}
	if _, _, err := blob.Read(t.Context(), store, "backup"); !errors.Is(err, blob.ErrNotFound) {
		t.Errorf("got %v, want ErrNotFound", err)
	}
}
