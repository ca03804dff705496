package etcd

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	etcdversion "go.etcd.io/etcd/api/v3/version"
	"go.etcd.io/etcd/etcdutl/v3/snapshot"
	"go.uber.org/zap"

	"github.com/prusik-k8s/prusik/internal/blob"
	"github.com/prusik-k8s/prusik/internal/control"
	"github.com/prusik-k8s/prusik/internal/revision"
	"github.com/prusik-k8s/prusik/internal/store"
)

// revisionBump puts a restored cluster ahead of every revision that a client can have seen,
// so that all of them drop their caches.
const revisionBump = 1_000_000_000

// Scratch is for files that are as large as the database.
const Scratch = "/var/tmp"

// Save takes a snapshot of this instance's main member, verifies it and stores it under backup.ID.
func Save(ctx context.Context, cluster store.Cluster, backup control.Backup) error {
	dir, err := os.MkdirTemp(Scratch, "backup")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "snapshot.db")
	backup.Taken, backup.EtcdVersion = time.Now(), etcdversion.Version
	if err := download(ctx, path); err != nil {
		return fmt.Errorf("taking the snapshot: %w", err)
	}
	if backup.Keys, err = verify(path); err != nil {
		return fmt.Errorf("verifying the snapshot: %w", err)
	}
	if backup.Bytes, err = upload(ctx, cluster.Bucket, store.SnapshotKey(backup.ID), path); err != nil {
		return fmt.Errorf("storing the snapshot: %w", err)
	}
	_, err = cluster.Backup(backup.ID).Put(ctx, backup, blob.Any)
	return err
}

func download(ctx context.Context, path string) error {
	client, err := Dial(fmt.Sprintf("https://127.0.0.1:%d", revision.EtcdClientPort))
	if err != nil {
		return err
	}
	defer client.Close()
	response, err := client.SnapshotWithVersion(ctx)
	if err != nil {
		return err
	}
	defer response.Snapshot.Close()
	return writeFile(path, response.Snapshot)
}

// verify checks the hash that etcd appends, and then every page of the database.
func verify(path string) (keys int, err error) {
	file, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return 0, err
	}
	hash := sha256.New()
	if _, err := io.CopyN(hash, file, info.Size()-sha256.Size); err != nil {
		return 0, err
	}
	if appended, err := io.ReadAll(file); err != nil || !bytes.Equal(appended, hash.Sum(nil)) {
		return 0, errors.Join(errors.New("its hash does not match"), err)
	}
	status, err := snapshot.NewV3(zap.NewNop()).Status(path)
	return status.TotalKey, err
}

func upload(ctx context.Context, bucket blob.Bucket, key, path string) (size int64, err error) {
	plain, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer plain.Close()
	packed, err := os.Create(path + ".gz")
	if err != nil {
		return 0, err
	}
	defer packed.Close()
	packer, _ := gzip.NewWriterLevel(packed, gzip.BestSpeed)
	_, err = io.Copy(packer, plain)
	if err = errors.Join(err, packer.Close()); err != nil {
		return 0, err
	}
	if size, err = packed.Seek(0, io.SeekCurrent); err != nil {
		return 0, err
	}
	_, err = bucket.Put(ctx, key, io.NewSectionReader(packed, 0, size), blob.Any)
	return size, err
}

// Restore fills a founder's data folder from a backup. The folder appears whole or not at all.
func Restore(ctx context.Context, cluster store.Cluster, backup string, c Config) error {
	dir, err := os.MkdirTemp(Scratch, "restore")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	path, partial := filepath.Join(dir, "snapshot.db"), c.Dir+".partial"
	if err := fetch(ctx, cluster.Bucket, store.SnapshotKey(backup), path); err != nil {
		return fmt.Errorf("fetching backup %s: %w", backup, err)
	}
	if err := errors.Join(os.RemoveAll(partial), os.RemoveAll(c.Dir)); err != nil {
		return err
	}
	err = snapshot.NewV3(zap.NewNop()).Restore(snapshot.RestoreConfig{
		SnapshotPath: path, Name: c.Name, OutputDataDir: partial, PeerURLs: []string{peerURL(c.Volume, c.Cluster)},
		InitialCluster: strings.Join(c.Peers, ","), InitialClusterToken: c.Token,
		RevisionBump: revisionBump, MarkCompacted: true,
	})
	if err != nil {
		return fmt.Errorf("restoring backup %s: %w", backup, err)
	}
	return os.Rename(partial, c.Dir)
}

// Alone returns the configuration of a member that forms a cluster by itself, for trying a backup.
func Alone(dir string) Config {
	const name = "trial"
	return Config{Name: name, Dir: dir, Volume: name, Address: "127.0.0.1", Token: name, Peers: []string{name + "=" + peerURL(name, 0)}}
}

func fetch(ctx context.Context, bucket blob.Bucket, key, path string) error {
	packed, _, err := bucket.Get(ctx, key)
	if err != nil {
		return err
	}
	defer packed.Close()
	plain, err := gzip.NewReader(packed)
	if err != nil {
		return err
	}
	return writeFile(path, plain)
}

func writeFile(path string, content io.Reader) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}
