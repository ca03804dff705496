// Package kops reads a state store as kops has written it, from release 1.8 on. It never writes.
package kops

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/sync/errgroup"
	"sigs.k8s.io/yaml"

	"github.com/prusik-k8s/prusik/internal/blob"
	"github.com/prusik-k8s/prusik/internal/manifest"
)

// Names returns those of the clusters that kops keeps in a store.
func Names(ctx context.Context, root blob.Tree) ([]string, error) {
	folders, err := root.Folders(ctx)
	var names []string
	for _, name := range folders {
		if _, openErr := Open(ctx, root, name); openErr == nil {
			names = append(names, name)
		} else if !errors.Is(openErr, blob.ErrNotFound) {
			return nil, openErr
		}
	}
	return names, err
}

// Cluster is one cluster's folder.
type Cluster struct {
	Name   string
	bucket blob.Bucket
	config []byte
}

// Open returns an error that wraps blob.ErrNotFound if kops has no cluster of that name.
func Open(ctx context.Context, root blob.Bucket, name string) (*Cluster, error) {
	if !strings.Contains(name, ".") || blob.CheckKey(name) != nil { // kops demands a domain name
		return nil, blob.ErrNotFound
	}
	c := &Cluster{Name: name, bucket: blob.Prefixed(root, name+"/")}
	var err error
	if c.config, _, err = blob.Read(ctx, c.bucket, "config"); err == nil && !bytes.Contains(c.config, []byte("etcdClusters")) {
		return nil, blob.ErrNotFound // another program's, in a folder that many share
	}
	return c, err
}

// parallelReads hides S3's latency.
const parallelReads = 32

// each visits the files below a prefix, in order.
func (c *Cluster) each(ctx context.Context, prefix string, visit func(name string, data []byte) error) error {
	keys, err := c.bucket.List(ctx, prefix)
	if err != nil {
		return err
	}
	contents, errs := make([][]byte, len(keys)), make([]error, len(keys))
	var reads errgroup.Group
	reads.SetLimit(parallelReads)
	for n, key := range keys {
		reads.Go(func() error {
			contents[n], _, errs[n] = blob.Read(ctx, c.bucket, key)
			return nil
		})
	}
	_ = reads.Wait()
	for n, key := range keys {
		err := errs[n]
		if err == nil {
			err = visit(strings.TrimPrefix(key, prefix), contents[n])
		}
		if err != nil {
			return fmt.Errorf("reading %s/%s: %w", c.Name, key, err)
		}
	}
	return nil
}

// Manifest returns the cluster, its groups and its SSH key. Like kops, it reads past the
// fields that it does not know; unlike kops, it returns them.
func (c *Cluster) Manifest(ctx context.Context) (set *manifest.Set, unknown []string, err error) {
	objects := &manifest.Objects{}
	decode := func(file string, data []byte) error {
		more, err := manifest.Decode(c.Name+"/"+file, data)
		objects.Append(more)
		mistakes, _ := errors.AsType[manifest.Errors](err)
		for _, mistake := range mistakes {
			if unknown = append(unknown, mistake.Error()); len(more.All()) == 0 || !strings.HasPrefix(mistake.Message, "unknown field") {
				return err
			}
		}
		return nil
	}
	err = errors.Join(
		decode("config", c.config),
		c.each(ctx, "instancegroup/", func(name string, data []byte) error { return decode("instancegroup/"+name, data) }),
		c.each(ctx, "pki/ssh/public/admin/", func(_ string, key []byte) error {
			more, err := manifest.Credential(c.Name, string(key))
			if err == nil && len(objects.Credentials) == 0 {
				objects.Append(more)
			}
			return err
		}),
	)
	if err != nil {
		return nil, nil, err
	}
	set, err = manifest.UnmarshalSet(manifest.YAML(objects.All()...))
	return set, unknown, err
}

// Applied is what kops last applied, of the values that must not shift when a default does.
type Applied struct {
	KubernetesVersion     string
	ServiceClusterIPRange string
	Authorization         struct{ AlwaysAllow *struct{} }
	KubeAPIServer         struct {
		ServiceAccountIssuer string
		APIAudiences         []string
	}
	KubeControllerManager struct{ ClusterCIDR string }
}

// Applied reads the completed spec. It is empty for a cluster that was never updated.
func (c *Cluster) Applied(ctx context.Context) (Applied, error) {
	var completed struct{ Spec Applied }
	for _, key := range []string{"cluster-completed.spec", "cluster.spec"} {
		if data, _, err := blob.Read(ctx, c.bucket, key); !errors.Is(err, blob.ErrNotFound) {
			if err = cmp.Or(err, yaml.Unmarshal(data, &completed)); err != nil {
				return Applied{}, fmt.Errorf("reading %s/%s: %w", c.Name, key, err)
			}
			break
		}
	}
	return completed.Spec, nil
}

// Secrets returns them by name.
func (c *Cluster) Secrets(ctx context.Context) (map[string][]byte, error) {
	secrets := map[string][]byte{}
	return secrets, c.each(ctx, "secrets/", func(name string, data []byte) error {
		var secret struct{ Data []byte }
		err := json.Unmarshal(data, &secret)
		secrets[name] = secret.Data
		return err
	})
}

// Snapshot opens a backup's gzipped etcd snapshot.
func (c *Cluster) Snapshot(ctx context.Context, b Backup) (io.ReadCloser, error) {
	snapshot, _, err := c.bucket.Get(ctx, backupPrefix+b.Name+"/"+snapshotFile)
	return snapshot, err
}
