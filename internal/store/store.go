// Package store lays out what prusik keeps about its clusters, on a directory or S3.
package store

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"bytes"

	"github.com/prusik-k8s/prusik/internal/blob"
	"github.com/prusik-k8s/prusik/internal/blob/s3"
	"github.com/prusik-k8s/prusik/internal/manifest"
)

const (
	// ownPrefix keeps prusik apart from whatever kops has in the same store.
	// kops would take it for a cluster only if it held a file named config.
	ownPrefix = "prusik/"

	clusterPrefix  = "clusters/"
	manifestPrefix = "manifests/"
	manifestSuffix = ".yaml"
	// manifestEnd is a manifest's last line. YAML that is cut short is still YAML, and would read as a cluster with fewer groups.
	manifestEnd = "\n# end of manifest\n"
)

// Store is a state store.
type Store struct {
	// URL is the store's location, in a form that any process can open.
	URL string
	// Root is all of the location, where kops has its files. It is only read.
	Root   blob.Tree
	bucket blob.Bucket
}

// Open opens file://DIR or s3://BUCKET[/PREFIX]. It writes nothing, and a store that cannot be used says so at its first use.
func Open(ctx context.Context, url string) (*Store, error) {
	s := &Store{URL: strings.TrimSuffix(url, "/")}
	switch scheme, location, _ := strings.Cut(s.URL, "://"); {
	case scheme == "file" && location != "":
		dir, err := filepath.Abs(location)
		if err != nil {
			return nil, err
		}
		if info, err := os.Stat(dir); err == nil && !info.IsDir() {
			return nil, fmt.Errorf("state store %s is a file: name a folder with --state or PRUSIK_STATE_STORE", url)
		}
		s.URL, s.Root, s.bucket = "file://"+dir, blob.OpenDir(dir), blob.OpenDir(filepath.Join(dir, ownPrefix))
	case scheme == "s3" && location != "":
		name, prefix, _ := strings.Cut(location+"/", "/")
		bucket, err := s3.Open(ctx, name, prefix)
		if err != nil {
			return nil, fmt.Errorf("opening state store %s: %w", url, err)
		}
		s.Root, s.bucket = bucket, blob.Prefixed(bucket, ownPrefix)
	default:
		return nil, fmt.Errorf("state store %q is neither file://DIR nor s3://BUCKET[/PREFIX]: give one of those with --state or PRUSIK_STATE_STORE", url)
	}
	s.bucket = checkFormat(ctx, s.bucket, url)
	return s, nil
}

// Names returns the names of the clusters, sorted.
func (s *Store) Names(ctx context.Context) ([]string, error) {
	return names(ctx, s.bucket, manifestPrefix, manifestSuffix)
}

// Manifest returns a cluster's objects. The error wraps blob.ErrNotFound if there is no such cluster.
func (s *Store) Manifest(ctx context.Context, name string) (*manifest.Set, blob.Version, error) {
	key := manifestPrefix + name + manifestSuffix
	data, version, err := blob.Read(ctx, s.bucket, key)
	if errors.Is(err, blob.ErrNotFound) {
		return nil, blob.Absent, fmt.Errorf("cluster %q %w in state store %s", name, blob.ErrNotFound, s.URL)
	}
	if err != nil {
		return nil, blob.Absent, fmt.Errorf("reading cluster %s: %w", name, err)
	}
	if !bytes.HasSuffix(data, []byte(manifestEnd)) {
		return nil, blob.Absent, DamageError{key, fmt.Errorf("it does not end with the line %q", strings.TrimSpace(manifestEnd))}
	}
	set, err := manifest.UnmarshalSet(data)
	if err != nil {
		return nil, blob.Absent, DamageError{key, err}
	}
	return set, version, nil
}

// PutManifest stores all of a cluster's objects in one write, if they are still at version expect.
func (s *Store) PutManifest(ctx context.Context, set *manifest.Set, expect blob.Version) error {
	name := set.Cluster.Metadata.Name
	if expect == blob.Absent {
		if err := formatOf(s.bucket).Create(ctx, formatFile{Version: format}); err != nil {
			return err
		}
	}
	if _, err := blob.Write(ctx, s.bucket, manifestPrefix+name+manifestSuffix, append(set.Marshal(), manifestEnd...), expect); err != nil {
		return fmt.Errorf("storing cluster %s: %w", name, err)
	}
	return nil
}

// Cluster returns the part of the store that belongs to one cluster's life in its cloud.
func (s *Store) Cluster(name string) Cluster {
	return Cluster{Bucket: remembered{blob.Prefixed(s.bucket, clusterPrefix+name+"/"), new(sync.Map)}}
}

// Delete forgets a cluster. The manifest goes last, so that an interrupted delete can be run again.
func (s *Store) Delete(ctx context.Context, name string) error {
	bucket := s.Cluster(name).Bucket
	keys, err := bucket.List(ctx, "")
	if err != nil {
		return fmt.Errorf("listing the files of cluster %s: %w", name, err)
	}
	// Without its state, what is left reads as a cluster that was never applied.
	for _, together := range [][]string{{stateKey}, keys} {
		var deletes errgroup.Group
		deletes.SetLimit(parallelRequests)
		for _, key := range together {
			deletes.Go(func() error { return bucket.Delete(ctx, key) })
		}
		if err := deletes.Wait(); err != nil {
			return fmt.Errorf("deleting the files of cluster %s: %w", name, err)
		}
	}
	return s.bucket.Delete(ctx, manifestPrefix+name+manifestSuffix)
}

// names lists the keys that have a prefix and a suffix, without either.
func names(ctx context.Context, bucket blob.Bucket, prefix, suffix string) ([]string, error) {
	keys, err := bucket.List(ctx, prefix)
	if err != nil {
		return nil, fmt.Errorf("listing %s: %w", prefix, err)
	}
	var found []string
	for _, key := range keys {
		if name, ok := strings.CutSuffix(strings.TrimPrefix(key, prefix), suffix); ok {
			found = append(found, name)
		}
	}
	return found, nil
}
