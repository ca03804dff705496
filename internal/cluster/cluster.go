// Package cluster holds what each command does to a cluster. It joins the store, the provider,
// the engine and the Kubernetes API, and prints nothing itself.
package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/prusik-k8s/prusik/internal/ahead"
	"github.com/prusik-k8s/prusik/internal/asset"
	"github.com/prusik-k8s/prusik/internal/blob"
	"github.com/prusik-k8s/prusik/internal/finding"
	"github.com/prusik-k8s/prusik/internal/kops"
	"github.com/prusik-k8s/prusik/internal/manifest"
	"github.com/prusik-k8s/prusik/internal/progress"
	"github.com/prusik-k8s/prusik/internal/provider"
	"github.com/prusik-k8s/prusik/internal/provider/aws"
	"github.com/prusik-k8s/prusik/internal/provider/local"
	"github.com/prusik-k8s/prusik/internal/revision"
	"github.com/prusik-k8s/prusik/internal/store"
)

// Operator is whoever runs a command.
type Operator struct {
	// Say is told of progress, and Warn of trouble that may pass, one line at a time.
	Say, Warn func(line string)
	// Tell is given a roll's events, and Watch the status of long work, as often as it is looked at.
	Tell  func(progress.Event)
	Watch func(progress.Status)
	// Show is given what the check before an update or a roll has found.
	Show func(finding.List)
	// Waive holds the codes of the findings that are not to stop them.
	Waive []finding.Code
	// Version is that of the operator's prusik.
	Version string
}

// Cluster is one cluster of a state store.
type Cluster struct {
	Name string
	Set  *manifest.Set
	// State is as it was when the cluster was opened or, under the lease, as it is.
	State *store.State
	Files store.Cluster
	Operator

	store *store.Store
	// kops is set if the manifest is that of a cluster which kops runs.
	kops            *kops.Cluster
	manifestVersion blob.Version
	cache           *asset.Cache
	// known is the provider, which was made for knownUID.
	known    provider.Provider
	knownUID string
	// checked holds what the manifest of a revision was found to have against it.
	checked map[string]finding.List
	// writer is set while the lease is held.
	writer *store.Writer
}

// Open reads a cluster's manifest and state, or else the manifest that kops has under that name. See Ours.
func Open(ctx context.Context, s *store.Store, name string, operator Operator) (*Cluster, error) {
	c := &Cluster{Name: name, Files: s.Cluster(name), Operator: operator, store: s, checked: map[string]finding.List{}}
	readState := ahead.Start(func() (store.State, error) { return c.Files.State().Read(ctx) })
	err := c.readManifest(ctx)
	if errors.Is(err, blob.ErrNotFound) {
		err = c.readKops(ctx, err)
	}
	if err != nil {
		return nil, err
	}
	state, err := readState()
	if err != nil && !errors.Is(err, blob.ErrNotFound) {
		return nil, err
	}
	c.State = &state
	c.cache, err = cacheFor(c.Set)
	return c, err
}

func cacheFor(set *manifest.Set) (*asset.Cache, error) {
	cache, err := asset.DefaultCache()
	if err == nil {
		cache.Mirror = set.Cluster.Spec.Assets.FileRepository
	}
	return cache, err
}

func (c *Cluster) readManifest(ctx context.Context) (err error) {
	c.Set, c.manifestVersion, err = c.store.Manifest(ctx, c.Name)
	c.known = nil
	return err
}

// Locked runs an operation as the cluster's one writer. Plans for it must be made inside it.
func (c *Cluster) Locked(ctx context.Context, operation string, run func() error) error {
	if c.local() && (c.Applied() || operation != deleting) {
		if err := local.CheckHost(); err != nil {
			return err
		}
	}
	writer, err := c.Files.Lock(ctx, operation, func(h store.Holder) {
		c.sayf("The lease is held by %s; seeing whether that is still alive.", h)
	})
	if err != nil {
		return err
	}
	defer writer.Unlock(ctx)
	c.writer, c.State = writer, &writer.State
	defer func() { c.writer = nil }()
	if err := c.readManifest(ctx); err != nil {
		return err
	}
	return run()
}

// Applied reports whether update has ever been run with --yes.
func (c *Cluster) Applied() bool { return c.State.UID != "" }

func (c *Cluster) sayf(format string, args ...any) { c.Say(fmt.Sprintf(format, args...)) }

// provider returns the cluster's cloud.
func (c *Cluster) provider(ctx context.Context) (cloud provider.Provider, err error) {
	if c.known != nil && c.knownUID == c.State.UID {
		return c.known, nil
	}
	switch name := c.Set.Cluster.Spec.CloudProvider; {
	case name == manifest.CloudLocal:
		cloud, err = local.New(local.Options{Cluster: c.Name, UID: c.State.UID, Store: c.store.URL, Cache: c.cache.Dir, Offline: c.cache.Offline, Program: c.agentPath})
	case name != manifest.CloudAWS:
		err = fmt.Errorf("cluster %s has cloudProvider %s, and prusik runs on aws and local only", c.Name, name)
	case !strings.HasPrefix(c.store.URL, "s3://"):
		err = fmt.Errorf("instances on AWS cannot read state store %s: keep cluster %s in one that is s3://BUCKET", c.store.URL, c.Name)
	default:
		cloud, err = aws.New(ctx, aws.Options{Set: c.Set, UID: c.State.UID, Store: c.store.URL, Files: c.Files, Say: c.Warn})
	}
	if err != nil {
		return nil, err
	}
	c.known, c.knownUID = cloud, c.State.UID
	return cloud, nil
}

func (c *Cluster) local() bool { return c.Set.Cluster.Spec.CloudProvider == manifest.CloudLocal }

// cloud returns the provider of a cluster that has been applied.
func (c *Cluster) cloud(ctx context.Context) (provider.Provider, error) {
	if err := c.Ours(); err != nil {
		return nil, err
	}
	if !c.State.Founded {
		return nil, fmt.Errorf("cluster %s does not exist in its cloud yet: run `prusik update cluster %[1]s --yes`", c.Name)
	}
	return c.provider(ctx)
}

// Tick returns how often to look at something that is awaited. A cloud limits its calls.
func (c *Cluster) Tick() time.Duration {
	if c.local() {
		return 100 * time.Millisecond
	}
	return time.Second
}

// idle returns an error while an operation that was interrupted has yet to be finished.
func (c *Cluster) idle() error {
	if restore := c.State.Restore; restore != nil {
		return fmt.Errorf("a restore was interrupted: finish it with `prusik restore cluster %s --backup %s --yes`", c.Name, restore.Backup)
	}
	if roll := c.State.Rolling(); roll != nil {
		return fmt.Errorf("roll %s has not ended. %s", roll.ID, c.WaysOn())
	}
	return nil
}

// WaysOn tells an operator what to do about a roll that has not ended.
func (c *Cluster) WaysOn() string {
	return fmt.Sprintf("Resume it with `prusik rolling-update cluster %s --yes`, or undo it with `prusik rollback cluster %[1]s --yes`", c.Name)
}

// revisions returns the proven and the staged revision.
func (c *Cluster) revisions(ctx context.Context) (proven, staged revision.Revision, err error) {
	read, err := gather(slices.Compact([]string{c.State.Proven, c.State.Staged}), func(id string) (revision.Revision, error) {
		return c.Files.Revision(id).Read(ctx)
	})
	return read[c.State.Proven], read[c.State.Staged], err
}

// settle stores two revisions and makes them the proven and the staged one, at the next save.
func (c *Cluster) settle(ctx context.Context, proven, staged revision.Revision) error {
	c.State.Proven = proven.ID()
	c.State.Stage(staged.ID())
	return errors.Join(c.Files.PutRevision(ctx, proven), c.Files.PutRevision(ctx, staged))
}

// poll calls done until it says so or fails, for at most patience.
func (c *Cluster) poll(ctx context.Context, patience time.Duration, done func() (bool, error)) error {
	deadline := time.Now().Add(patience)
	for {
		if finished, err := done(); finished || err != nil {
			return err
		}
		if time.Now().After(deadline) {
			return errTimeout
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(c.Tick()):
		}
	}
}

var (
	errTimeout     = errors.New("timed out")
	errNoAPIServer = errors.New("no agent reports an API server that serves")
)
