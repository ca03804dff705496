package store

import (
	"slices"
	"strings"

	"github.com/prusik-k8s/prusik/internal/fleet"
	"github.com/prusik-k8s/prusik/internal/revision"
)

// Grant lists the prefixes of a cluster's keys that a role may read, and those that it may write.
type Grant struct{ Read, Write []string }

// GrantOf returns what instances may do with their cluster's files. A worker sees no secret,
// and no instance can write orders, state or revisions.
func GrantOf(controlPlane bool) Grant {
	if controlPlane {
		return Grant{Read: []string{""}, Write: []string{controlPlaneReports, backupPrefix, founderPrefix}}
	}
	return Grant{Read: []string{ordersKey, nodePrefix + revision.WorkerPrefix, assetPrefix}, Write: []string{workerReports}}
}

// Allowed applies an instance's grant, and also keeps a worker to its own report and logs.
func Allowed(i fleet.Instance, write bool, key string) bool {
	prefixes := GrantOf(i.ControlPlane).Read
	if write {
		prefixes = GrantOf(i.ControlPlane).Write
	}
	granted := slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
	return granted && (!write || i.ControlPlane || key == reportKey(i) || key == logsKey(i))
}

// S3Location returns the bucket of a store, and the prefix of a cluster's keys in it.
func S3Location(url, cluster string) (bucket, prefix string, ok bool) {
	location, ok := strings.CutPrefix(strings.TrimSuffix(url, "/"), "s3://")
	bucket, prefix, _ = strings.Cut(location+"/"+ownPrefix+clusterPrefix+cluster+"/", "/")
	return bucket, prefix, ok
}
