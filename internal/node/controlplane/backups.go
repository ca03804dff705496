package controlplane

import (
	"cmp"
	"context"
	"errors"
	"log"
	"time"

	"github.com/prusik-k8s/prusik/internal/blob"
	"github.com/prusik-k8s/prusik/internal/control"
	"github.com/prusik-k8s/prusik/internal/node/etcd"
	"github.com/prusik-k8s/prusik/internal/store"
)

const (
	backupEvery = 15 * time.Minute
	backupDays  = 90
)

// backups has the leader of the main cluster save it: when ordered to, and on a schedule.
type backups struct {
	*ControlPlane
	// ordered is the latest ordered backup that this agent has dealt with.
	ordered string
	// due is when to look at the schedule again.
	due     time.Time
	failure error
}

func (b *backups) reconcile(ctx context.Context) error {
	if !b.members[0].Leads() {
		return nil
	}
	if id := b.Orders().Snapshot; id != "" && id != b.ordered {
		b.ordered = id
		result := control.Result{ID: id}
		if err := b.save(ctx, id); err != nil {
			result.Error = err.Error()
		}
		b.Report(func(r *control.Report) { r.Snapshot = result })
	}
	// Before its API server has run, a new cluster has nothing to save.
	if b.Serving() && time.Now().After(b.due) {
		b.due = time.Now().Add(time.Minute)
		b.failure = b.keepSchedule(ctx)
	}
	return b.failure
}

// save takes a backup, unless an earlier leader has.
func (b *backups) save(ctx context.Context, id string) error {
	ctx, cancel := context.WithTimeout(ctx, backupEvery)
	defer cancel()
	if _, err := b.Store.Backup(id).Read(ctx); !errors.Is(err, blob.ErrNotFound) {
		return err
	}
	state, err := b.Store.State().Read(ctx)
	if err != nil {
		return err
	}
	// Data that the new minor has written belongs to the new revision, although the roll has not ended.
	revisionID := state.Proven
	if roll := state.Rolling(); roll != nil && roll.PastReturn() {
		revisionID = roll.Goal.To.Revision
	}
	proven, err := b.Store.Revision(revisionID).Read(ctx)
	if err != nil {
		return err
	}
	log.Printf("saving etcd as backup %s", id)
	return etcd.Save(ctx, b.Store, control.Backup{ID: id, Revision: revisionID, KubernetesVersion: proven.Version.String(), Held: state.Orders.Held})
}

// keepSchedule goes by what is in the store, so the schedule survives a change of leader.
func (b *backups) keepSchedule(ctx context.Context) error {
	ids, err := b.Store.BackupIDs(ctx)
	if err != nil {
		return err
	}
	now := time.Now()
	if len(ids) > 0 {
		if newest, err := time.Parse(control.BackupTimeLayout, stamp(ids[len(ids)-1])); err == nil && now.Sub(newest).Abs() < backupEvery {
			b.due = newest.Add(backupEvery)
			return nil
		}
	}
	if err := b.save(ctx, now.UTC().Format(control.BackupTimeLayout)); err != nil {
		return err
	}
	orders := b.Orders()
	for _, id := range expired(ids, now, cmp.Or(b.Node.ControlPlane.BackupDays, backupDays)) {
		if id == orders.Snapshot || id == orders.Origin.Backup {
			continue
		}
		// The description goes first, so no backup is ever listed without its snapshot.
		if err := b.Store.Backup(id).Delete(ctx); err != nil {
			return err
		}
		if err := b.Store.Bucket.Delete(ctx, store.SnapshotKey(id)); err != nil {
			return err
		}
	}
	return nil
}

func stamp(id string) string { return id[:min(len(id), len(control.BackupTimeLayout))] }

// expired thins backups out with age: all are kept for a day, one an hour for a week, and one a day,
// as well as those taken before a roll, for so many days. The newest ten stay however old they are.
func expired(ids []string, now time.Time, days int) []string {
	const day = 24 * time.Hour
	limit := time.Duration(days) * day
	var old []string
	kept := map[time.Time]bool{}
	for _, id := range ids[:max(len(ids)-10, 0)] {
		taken, err := time.Parse(control.BackupTimeLayout, stamp(id))
		age, slot := now.Sub(taken), taken.Truncate(day)
		if age < 7*day {
			slot = taken.Truncate(time.Hour)
		}
		switch {
		case err != nil || age < day || age < limit && id != stamp(id):
		case age >= limit || kept[slot]:
			old = append(old, id)
		default:
			kept[slot] = true
		}
	}
	return old
}
