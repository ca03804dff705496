package kops

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/prusik-k8s/prusik/internal/blob"
)

const (
	backupPrefix = "backups/etcd/main/"
	snapshotFile = "etcd.backup.gz"
	// metaFile is written after the snapshot, so it vouches for it.
	metaFile = "_etcd_backup.meta"
)

// Backup is one that etcd-manager has taken of the main cluster.
type Backup struct {
	Name  string
	Taken time.Time
}

// Backups returns the complete ones, oldest first.
func (c *Cluster) Backups(ctx context.Context) ([]Backup, error) {
	keys, err := c.bucket.List(ctx, backupPrefix)
	var backups []Backup
	for _, key := range keys {
		name, described := strings.CutSuffix(strings.TrimPrefix(key, backupPrefix), "/"+metaFile)
		taken, badName := time.Parse(time.RFC3339, name[:max(strings.LastIndex(name, "-"), 0)])
		if _, present := slices.BinarySearch(keys, backupPrefix+name+"/"+snapshotFile); described && present && badName == nil {
			backups = append(backups, Backup{Name: name, Taken: taken})
		}
	}
	return backups, err
}

// EtcdVersion returns the version that wrote a backup.
func (c *Cluster) EtcdVersion(ctx context.Context, b Backup) (string, error) {
	var meta struct{ EtcdVersion string }
	data, _, err := blob.Read(ctx, c.bucket, backupPrefix+b.Name+"/"+metaFile)
	if err == nil {
		err = json.Unmarshal(data, &meta)
	}
	if err != nil {
		return "", fmt.Errorf("reading backup %s: %w", b.Name, err)
	}
	return meta.EtcdVersion, nil
}
