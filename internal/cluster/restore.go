package cluster

import (
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/prusik-k8s/prusik/internal/blob"
	"github.com/prusik-k8s/prusik/internal/control"
	"github.com/prusik-k8s/prusik/internal/finding"
	"github.com/prusik-k8s/prusik/internal/fleet"
	"github.com/prusik-k8s/prusik/internal/progress"
	"github.com/prusik-k8s/prusik/internal/provider"
	"github.com/prusik-k8s/prusik/internal/release"
	"github.com/prusik-k8s/prusik/internal/revision"
	"github.com/prusik-k8s/prusik/internal/rollout"
	"github.com/prusik-k8s/prusik/internal/store"
)

// Restore is what restore would do.
type Restore struct {
	Backup control.Backup
	// Lines describe it.
	Lines []string
	// target is the revision to run afterwards, and older has the nodes of groups that the backup lacks.
	target revision.Revision
	older  revision.Bundle
}

// PlanRestore changes nothing.
func (c *Cluster) PlanRestore(ctx context.Context, id string) (Restore, error) {
	if _, err := c.cloud(ctx); err != nil {
		return Restore{}, err
	}
	backup, err := c.Files.Backup(id).Read(ctx)
	if errors.Is(err, blob.ErrNotFound) {
		return Restore{}, fmt.Errorf("cluster %s has no backup %q: `prusik get backups --name %[1]s` lists them", c.Name, id)
	}
	if err != nil {
		return Restore{}, err
	}
	if err := c.checkSnapshot(ctx, id); err != nil {
		return Restore{}, err
	}
	p := Restore{Backup: backup, Lines: []string{
		fmt.Sprintf("Replace every control-plane instance and restore etcd as of %s. Later writes are lost.", backup.Taken.UTC().Format(time.RFC3339)),
		"Workers that joined after the backup are replaced without a drain.",
	}}
	if p.target, _, err = c.revisions(ctx); err != nil {
		return Restore{}, err
	}
	if p.held() {
		p.Lines = append(p.Lines, "Workloads and cloud controllers are held until `prusik cutover cluster`, so the original cluster is not disturbed.")
	}
	if backup.Imported {
		if wrote, _ := release.MinorOf(backup.KubernetesVersion); wrote.Minor != p.target.Version.Minor {
			return Restore{}, fmt.Errorf("backup %s was written by Kubernetes %s and the cluster runs %s: restore it on its own minor, and upgrade afterwards", id, backup.KubernetesVersion, p.target.Version)
		}
		return p, nil
	}
	then, err := c.Files.Revision(backup.Revision).Read(ctx)
	if err != nil {
		return Restore{}, err
	}
	if then.Version.Minor != p.target.Version.Minor {
		// Data is safe only under the minor that wrote it.
		p.Lines = append(p.Lines, fmt.Sprintf("The cluster and its manifest return to Kubernetes %s, which wrote the backup.", then.Version))
		p.target, p.older, err = c.holdAll(ctx, p.target, then)
	}
	return p, err
}

func (p Restore) held() bool { return p.Backup.Imported || p.Backup.Held }

// checkSnapshot reads a snapshot to its end, where gzip has its checksum.
func (c *Cluster) checkSnapshot(ctx context.Context, id string) error {
	packed, _, err := c.Files.Bucket.Get(ctx, store.SnapshotKey(id))
	if err == nil {
		defer packed.Close()
		var plain io.Reader
		if plain, err = gzip.NewReader(packed); err == nil {
			_, err = io.Copy(io.Discard, plain)
		}
	} else if !errors.Is(err, blob.ErrNotFound) { // a store that refuses says nothing against the backup
		return fmt.Errorf("reading backup %s: %w", id, err)
	}
	if err != nil && ctx.Err() == nil {
		return fmt.Errorf("backup %s is damaged (%w), and nothing was changed: `prusik get backups --name %s` lists the others", id, err, c.Name)
	}
	return err
}

// Restore carries out a plan that was made inside Locked. It founds new etcd clusters on new volumes,
// so the old data is not touched until the new is serving. It can be run again after an interruption.
func (c *Cluster) Restore(ctx context.Context, p Restore, access Access) error {
	if err := c.revive(ctx); err != nil {
		return err
	}
	cloud, err := c.cloud(ctx)
	if err != nil {
		return err
	}
	watch := c.watchRestore(cloud.Pace().Typical)
	watch(rollout.Snapshot, nil)
	if open := c.State.Restore; open == nil || open.Backup != p.Backup.ID {
		if err := c.beginRestore(ctx, cloud, p); err != nil {
			return err
		}
	}
	watch(rollout.ControlPlane, nil)
	if err := c.replaceControlPlane(ctx, cloud, p.target, watch); err != nil {
		return err
	}
	c.Say("The control plane serves the restored data.")
	watch(rollout.Waves, nil)
	if p.held() {
		if err := c.dropKopsAddons(ctx, access); err != nil {
			return fmt.Errorf("removing kops's add-ons: %w; run this command again to go on", err)
		}
	}
	if err := c.reconcileWorkers(ctx, cloud, access); err != nil {
		return err
	}
	for _, volume := range c.State.Restore.Volumes {
		if err := cloud.DeleteVolume(ctx, volume); err != nil {
			return err
		}
	}
	c.State.Restore, c.State.Orders.Watched = nil, false
	return c.writer.Save(ctx)
}

// restoreWatch shows a restore's stage and, given the control plane's reports, how many of its members serve.
type restoreWatch func(rollout.Stage, []control.Report)

func (c *Cluster) watchRestore(typical rollout.Typical) restoreWatch {
	s := progress.Status{Title: "Restoring etcd", Began: time.Now(), Stages: []rollout.Stage{rollout.Snapshot, rollout.ControlPlane, rollout.Waves}}
	boot := typical.Boot + typical.Swap
	left := map[rollout.Stage]time.Duration{rollout.Snapshot: boot + 2*typical.Errand, rollout.ControlPlane: boot + typical.Errand, rollout.Waves: typical.Errand}
	return func(stage rollout.Stage, reports []control.Report) {
		if stage != s.Stage {
			s.Stage, s.Ends = stage, time.Now().Add(left[stage])
		}
		if stage == rollout.ControlPlane {
			size := len(c.State.Orders.Members)
			done := min(len(slices.DeleteFunc(slices.Clone(reports), func(r control.Report) bool { return !r.API.Serving })), size)
			s.Groups = []rollout.Tally{{Name: "control plane", Done: done, Size: size, Booting: size - done}}
		}
		c.Watch(s)
	}
}

func (c *Cluster) beginRestore(ctx context.Context, cloud provider.Provider, p Restore) error {
	before, err := cloud.List(ctx)
	if err != nil {
		return err
	}
	restore := &store.Restore{Backup: p.Backup.ID, Began: time.Now()}
	if saved, err := c.saveBeforeRestore(ctx, cloud); err != nil {
		return err
	} else if saved {
		restore.Volumes = before.Volumes
	} else if len(before.Volumes) > 0 {
		c.sayf("etcd cannot be saved first, so its volumes are kept: %v", before.Volumes)
	}
	for _, i := range before.Live(func(i fleet.Instance) bool { return i.ControlPlane || !i.InGroup }) {
		restore.Instances = append(restore.Instances, i.ID)
	}
	if c.State.Rolling() != nil {
		if err := c.abandonRoll(ctx); err != nil {
			return err
		}
	}
	if p.older.Nodes != nil {
		if err := c.putBundle(ctx, p.older); err != nil {
			return err
		}
	}
	proven, staged, err := c.revisions(ctx)
	if err != nil {
		return err
	}
	if err := c.settle(ctx, p.target, staged); err != nil {
		return err
	}
	// No earlier roll can be taken back across a restore. Old agents find no duty in these orders, and stop.
	c.State.Restore, c.State.Roll = restore, nil
	c.foundEtcd(p.target, randomID(), p.Backup.ID)
	c.State.Orders.Watched, c.State.Orders.Held = true, p.held()
	if proven.Version.Minor != p.target.Version.Minor {
		return c.unstage(ctx)
	}
	return c.writer.Save(ctx)
}

// saveBeforeRestore gives the restore a way back, if etcd still works.
func (c *Cluster) saveBeforeRestore(ctx context.Context, cloud provider.Provider) (saved bool, err error) {
	if down, err := c.lacksQuorum(ctx, cloud, cloud.Pace().Grace/2); down || err != nil {
		return false, err
	}
	id := newRollID(time.Now())
	c.State.Orders.Snapshot = id
	if err := c.writer.Save(ctx); err != nil {
		return false, err
	}
	err = c.awaitReports(ctx, cloud, cloud.Pace().Timeout, func(reports []control.Report) bool {
		saved = slices.ContainsFunc(reports, func(r control.Report) bool { return r.Snapshot == control.Result{ID: id} })
		return slices.ContainsFunc(reports, func(r control.Report) bool { return r.Snapshot.ID == id })
	})
	if saved {
		c.sayf("The present data is saved as backup %s.", id)
	}
	if errors.Is(err, errTimeout) {
		return false, nil
	}
	return saved, err
}

func (c *Cluster) replaceControlPlane(ctx context.Context, cloud provider.Provider, target revision.Revision, watch restoreWatch) error {
	for _, g := range target.Groups {
		if err := c.writer.Check(ctx); err != nil {
			return err
		}
		if err := cloud.Pin(ctx, g.Name, g.Node); err != nil {
			return err
		}
	}
	nodes := c.nodes()
	err := c.terminateAll(ctx, cloud, func(i fleet.Instance) (bool, error) {
		g, _ := target.Group(i.Group)
		runs, err := nodes.get(ctx, i.Revision)
		outOfSkew := !i.Bastion && !runs.Kubernetes.Version.MayLag(target.Version.Minor)
		return slices.Contains(c.State.Restore.Instances, i.ID) || outOfSkew || i.ControlPlane && i.Revision != g.Node, err
	})
	if err != nil {
		return err
	}
	// Only now, so that no instance of another revision can attach one.
	if err := c.makeVolumes(ctx, cloud, target); err != nil {
		return err
	}
	var problem string
	err = c.awaitReports(ctx, cloud, cloud.Pace().Timeout, func(reports []control.Report) bool {
		watch(rollout.ControlPlane, reports)
		serving := 0
		for _, r := range reports {
			if problem = cmp.Or(r.Problem(), problem); r.API.Serving {
				serving++
			}
		}
		return serving == len(c.State.Orders.Members)
	})
	if err != nil {
		return fmt.Errorf("waiting for the restored control plane (%s): %w; run this command again to go on", problem, err)
	}
	return nil
}

// reconcileWorkers replaces the workers that the restored data knows nothing of, and frees the others of a roll's marks.
func (c *Cluster) reconcileWorkers(ctx context.Context, cloud provider.Provider, access Access) error {
	known, err := c.listNodes(ctx, access)
	if err != nil {
		return fmt.Errorf("listing the restored nodes: %w; run this command again to go on", err)
	}
	var kept []fleet.Instance
	err = c.terminateAll(ctx, cloud, func(i fleet.Instance) (bool, error) {
		_, joined := known[i.ID]
		if joined && !slices.Contains(kept, i) {
			kept = append(kept, i)
		}
		return !joined && !i.Bastion && i.Launched.Before(c.State.Restore.Began), nil
	})
	if err != nil {
		return err
	}
	client, err := c.client(ctx, access)
	if err != nil {
		return err
	}
	return markAll(ctx, client, kept, rollout.Marks{})
}

// terminateAll ends the instances that doomed selects, and waits until none is left.
func (c *Cluster) terminateAll(ctx context.Context, cloud provider.Provider, doomed func(fleet.Instance) (bool, error)) error {
	var left []string
	var refusal error
	err := c.poll(ctx, cloud.Pace().Timeout, func() (bool, error) {
		f, err := cloud.List(ctx)
		left = nil
		for _, i := range f.Live(nil) {
			if goes, err := doomed(i); err != nil {
				return false, err
			} else if !goes {
				continue
			}
			if err := c.writer.Check(ctx); err != nil {
				return false, err
			}
			if left, refusal = append(left, i.ID), cloud.Terminate(ctx, i.ID); refusal != nil {
				break // the next pass tries again
			}
		}
		return left == nil, err
	})
	if errors.Is(err, errTimeout) {
		return fmt.Errorf("terminating %s: %w; run this command again to go on", finding.Several(left), cmp.Or(refusal, err))
	}
	return err
}
