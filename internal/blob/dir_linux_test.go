package blob_test

import (
	"bytes"
	"errors"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/prusik-k8s/prusik/internal/blob"
	"github.com/prusik-k8s/prusik/internal/blob/blobtest"
)

func TestAFullDiskLosesNothing(t *testing.T) {
	dir, fill := blobtest.SmallDisk(t)
	ctx, b, larger := t.Context(), blob.OpenDir(dir+"/store"), bytes.Repeat([]byte("new"), 2*os.Getpagesize())
	version, err := blob.Write(ctx, b, "keys", []byte("old"), blob.Absent)
	if err != nil {
		t.Fatal(err)
	}
	fill(1)
	for key, expect := range map[string]blob.Version{"keys": version, "a/new": blob.Absent} {
		if _, err := blob.Write(ctx, b, key, larger, expect); !errors.Is(err, syscall.ENOSPC) || !strings.Contains(err.Error(), "/store is full") {
			t.Errorf("writing %s gave %v", key, err)
		}
	}
	data, _, err := blob.Read(ctx, b, "keys")
	if left, _ := os.ReadDir(dir + "/store"); string(data) != "old" || len(left) != 1 {
		t.Errorf("the store has %v, and the file %.20q, with error %v", left, data, err)
	}
	fill(10)
	if _, err := blob.Write(ctx, b, "keys", larger, version); err != nil {
		t.Errorf("with room again: %v", err)
	}
}
