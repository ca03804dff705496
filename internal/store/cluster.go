package store

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/prusik-k8s/prusik/internal/blob"
	"github.com/prusik-k8s/prusik/internal/control"
	"github.com/prusik-k8s/prusik/internal/finding"
	"github.com/prusik-k8s/prusik/internal/fleet"
	"github.com/prusik-k8s/prusik/internal/pki"
	"github.com/prusik-k8s/prusik/internal/revision"
	"github.com/prusik-k8s/prusik/internal/rollout"
)

const (
	stateKey            = "state.json"
	ordersKey           = "orders.json"
	leaseKey            = "lease.json"
	revisionPrefix      = "revisions/"
	nodePrefix          = "nodes/"
	addonsPrefix        = "addons/"
	assetPrefix         = "assets/"
	controlPlaneReports = "reports/control-plane/"
	workerReports       = "reports/workers/"
	founderPrefix       = "founders/"
	backupPrefix        = "backups/"
	rolloutPrefix       = "rollouts/"
)

// Cluster is one cluster's files.
type Cluster struct{ Bucket blob.Bucket }

// State is where a cluster stands. Only the holder of the lease writes it.
type State struct {
	// UID tells this cluster from others of the same name.
	UID string `json:"uid"`
	// Proven is what groups launch by themselves. Staged is what the next roll is to reach.
	Proven string `json:"proven"`
	Staged string `json:"staged"`
	// AppliedBy is the version of the prusik that last ran an update.
	AppliedBy string `json:"appliedBy,omitempty"`
	// Founded says that the first etcd volumes were made, after which none is ever made empty again.
	Founded bool           `json:"founded,omitempty"`
	Orders  control.Orders `json:"orders"`
	// Roll is the latest roll's journal.
	Roll *rollout.Journal `json:"roll,omitempty"`
	// Restore is set while a restore is under way.
	Restore *Restore `json:"restore,omitempty"`
	// Waivers were given for the staged revision, and hold for the rolls that lead to it.
	Waivers []finding.Waiver `json:"waivers,omitempty"`
	// Postmortem says why an instance failed the latest roll towards the staged revision.
	Postmortem finding.List `json:"postmortem,omitempty"`
}

// Restore is the journal of a restore.
type Restore struct {
	Backup string    `json:"backup"`
	Began  time.Time `json:"began"`
	// Instances are to be terminated, and Volumes deleted once the restored data is served.
	Instances []string `json:"instances"`
	Volumes   []string `json:"volumes"`
}

// Stage makes a revision the staged one. What was known of another does not carry over.
func (s *State) Stage(revision string) {
	if s.Staged != revision {
		s.Staged, s.Waivers, s.Postmortem = revision, nil, nil
	}
}

// Rolling returns the roll that has begun and not ended, or nil.
func (s State) Rolling() *rollout.Journal {
	if s.Roll == nil || s.Roll.Over() {
		return nil
	}
	return s.Roll
}

// State is absent until the cluster is first applied.
func (c Cluster) State() Doc[State] { return Doc[State]{c.Bucket, stateKey} }

// Keys only ever gain keypairs.
func (c Cluster) Keys() Doc[pki.Keyring] { return Doc[pki.Keyring]{c.Bucket, "keys.json"} }

// Secrets are the user's, by name.
func (c Cluster) Secrets() Doc[map[string][]byte] {
	return Doc[map[string][]byte]{c.Bucket, "secrets.json"}
}

// Orders are those of State, as agents read them.
func (c Cluster) Orders() Doc[control.Signed] { return Doc[control.Signed]{c.Bucket, ordersKey} }

// Revision is a whole cluster's.
func (c Cluster) Revision(id string) Doc[revision.Revision] {
	return Doc[revision.Revision]{c.Bucket, revisionPrefix + id + ".json"}
}

// Node is one group's part of a revision.
func (c Cluster) Node(id string) Doc[revision.Node] {
	return Doc[revision.Node]{c.Bucket, nodePrefix + id + ".json"}
}

// Addons is the add-ons' part of a revision.
func (c Cluster) Addons(id string) Doc[revision.Addons] {
	return Doc[revision.Addons]{c.Bucket, addonsPrefix + id + ".json"}
}

// Report is written by the instance's own agent.
func (c Cluster) Report(i fleet.Instance) Doc[control.Report] {
	return Doc[control.Report]{fromAgent{c.Bucket}, reportKey(i)}
}

// Logs are written by the instance's own agent, while something ails it.
func (c Cluster) Logs(i fleet.Instance) Doc[control.Logs] {
	return Doc[control.Logs]{fromAgent{c.Bucket}, logsKey(i)}
}

func reportKey(i fleet.Instance) string { return ownKeys(i) + "json" }
func logsKey(i fleet.Instance) string   { return ownKeys(i) + "logs.json" }

// ownKeys keeps the roles apart, so that a policy on prefixes stops a worker from speaking for etcd.
func ownKeys(i fleet.Instance) string {
	if i.ControlPlane {
		return controlPlaneReports + i.ID + "."
	}
	return workerReports + i.ID + "."
}

// AssetKey returns the key of an asset that instances can get nowhere else.
func AssetKey(sha256 string) string { return assetPrefix + sha256 }

// Founded holds when a founding member first had data. From then on, no data means lost data.
func (c Cluster) Founded(member, etcdCluster string) Doc[time.Time] {
	return Doc[time.Time]{c.Bucket, founderPrefix + member + "." + etcdCluster + ".json"}
}

// Backup is written after the snapshot that it describes, so it vouches for it.
func (c Cluster) Backup(id string) Doc[control.Backup] {
	return Doc[control.Backup]{c.Bucket, backupPrefix + id + ".json"}
}

// SnapshotKey returns the key of a backup's snapshot, a gzipped etcd snapshot.
func SnapshotKey(id string) string { return backupPrefix + id + ".db.gz" }

// Rollout is the journal of a roll that has ended.
func (c Cluster) Rollout(id string) Doc[rollout.Journal] {
	return Doc[rollout.Journal]{c.Bucket, rolloutPrefix + id + ".json"}
}

// BackupIDs returns the names of the backups, oldest first.
func (c Cluster) BackupIDs(ctx context.Context) ([]string, error) {
	return names(ctx, c.Bucket, backupPrefix, ".json")
}

// Backups returns the backups, oldest first.
func (c Cluster) Backups(ctx context.Context) ([]control.Backup, error) {
	return readAll[control.Backup](ctx, c.Bucket, backupPrefix)
}

// Rollouts returns the rolls that have ended, oldest first.
func (c Cluster) Rollouts(ctx context.Context) ([]rollout.Journal, error) {
	return readAll[rollout.Journal](ctx, c.Bucket, rolloutPrefix)
}

// Revisions returns every revision that was ever staged.
func (c Cluster) Revisions(ctx context.Context) ([]revision.Revision, error) {
	return readAll[revision.Revision](ctx, c.Bucket, revisionPrefix)
}

// PutBundle stores a revision, after the parts that it names.
func (c Cluster) PutBundle(ctx context.Context, b revision.Bundle) error {
	var writes errgroup.Group
	writes.SetLimit(parallelRequests)
	writes.Go(func() error { return c.Addons(b.Addons.ID()).Create(ctx, b.Addons) })
	for id, node := range b.Nodes {
		writes.Go(func() error { return c.Node(id).Create(ctx, node) })
	}
	if err := writes.Wait(); err != nil {
		return err
	}
	return c.PutRevision(ctx, b.Revision)
}

// PutRevision stores a revision whose parts are stored already.
func (c Cluster) PutRevision(ctx context.Context, r revision.Revision) error {
	return c.Revision(r.ID()).Create(ctx, r)
}
