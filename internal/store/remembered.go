package store

import (
	"bytes"
	"context"
	"errors"
	"io"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/prusik-k8s/prusik/internal/blob"
	"github.com/prusik-k8s/prusik/internal/revision"
)

// remembered reads and writes each revision once. They are named by their content, and so never change.
type remembered struct {
	blob.Bucket
	files *sync.Map
}

type rememberedFile struct {
	data    []byte
	version blob.Version
	// written says that this process has stored it. One that was only read may have been deleted before the lease was taken.
	written bool
}

func immutable(key string) bool {
	return strings.HasPrefix(key, revisionPrefix) || strings.HasPrefix(key, nodePrefix)
}

func (r remembered) Get(ctx context.Context, key string) (io.ReadCloser, blob.Version, error) {
	if !immutable(key) {
		return r.Bucket.Get(ctx, key)
	}
	known, ok := r.files.Load(key)
	if !ok {
		data, version, err := blob.Read(ctx, r.Bucket, key)
		if err != nil {
			return nil, blob.Absent, err
		}
		known, _ = r.files.LoadOrStore(key, rememberedFile{data: data, version: version})
	}
	file := known.(rememberedFile)
	return io.NopCloser(bytes.NewReader(file.data)), file.version, nil
}

func (r remembered) Put(ctx context.Context, key string, body io.ReadSeeker, expect blob.Version) (blob.Version, error) {
	if !immutable(key) {
		return r.Bucket.Put(ctx, key, body, expect)
	}
	if known, ok := r.files.Load(key); ok && known.(rememberedFile).written && expect == blob.Absent {
		return blob.Absent, blob.ErrConflict
	}
	data, err := io.ReadAll(body)
	if err != nil {
		return blob.Absent, err
	}
	version, err := blob.Write(ctx, r.Bucket, key, data, expect)
	if err == nil || errors.Is(err, blob.ErrConflict) && expect == blob.Absent {
		r.files.Store(key, rememberedFile{data, version, true})
	}
	return version, err
}

func (r remembered) Delete(ctx context.Context, key string) error {
	r.files.Delete(key)
	return r.Bucket.Delete(ctx, key)
}

// Preload reads the nodes of revisions all at once, for callers that then ask one by one. Those meet any error again.
func (c Cluster) Preload(ctx context.Context, revisions ...revision.Revision) {
	var reads errgroup.Group
	reads.SetLimit(parallelRequests)
	asked := map[string]bool{}
	for _, r := range revisions {
		for _, g := range r.Groups {
			if !asked[g.Node] {
				asked[g.Node] = true
				reads.Go(func() error { _, _, err := blob.Read(ctx, c.Bucket, c.Node(g.Node).key); return err })
			}
		}
	}
	_ = reads.Wait()
}
