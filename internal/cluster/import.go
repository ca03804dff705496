package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/prusik-k8s/prusik/internal/ahead"
	"github.com/prusik-k8s/prusik/internal/blob"
	"github.com/prusik-k8s/prusik/internal/control"
	"github.com/prusik-k8s/prusik/internal/kops"
	"github.com/prusik-k8s/prusik/internal/manifest"
	"github.com/prusik-k8s/prusik/internal/pki"
	"github.com/prusik-k8s/prusik/internal/revision"
	"github.com/prusik-k8s/prusik/internal/store"
)

// ImportOptions say what an imported cluster is to be.
type ImportOptions struct {
	// As is its name.
	As string
	// Set and Unset edit its Cluster.
	Set, Unset []string
	// Backups is how many of the newest to copy.
	Backups int
}

// Import is what import would copy from kops's files.
type Import struct {
	// Lines describe it, and are empty if there is nothing to copy.
	Lines []string
	Notes []string

	source *kops.Cluster
	store  *store.Store
	name   string
	// set is nil if the cluster was imported before, so that only backups are left.
	set     *manifest.Set
	keys    pki.Keyring
	secrets map[string][]byte
	backups map[kops.Backup]control.Backup
}

// PlanImport changes nothing.
func PlanImport(ctx context.Context, from, to *store.Store, name string, o ImportOptions) (*Import, error) {
	source, err := kops.Open(ctx, from.Root, name)
	if errors.Is(err, blob.ErrNotFound) {
		return nil, fmt.Errorf("kops has no cluster %q in state store %s: `prusik get clusters --state %[2]s` lists what is there", name, from.URL)
	}
	if err != nil {
		return nil, err
	}
	p := &Import{source: source, store: to, name: cmp.Or(o.As, name), backups: map[kops.Backup]control.Backup{}}
	readApplied := ahead.Start(func() (kops.Applied, error) { return source.Applied(ctx) })
	readKeysets := ahead.Start(func() (map[string]*pki.Keyset, error) { return source.Keysets(ctx) })
	set, unknown, setErr := source.Manifest(ctx)
	applied, appliedErr := readApplied()
	if p.keys.Sets, err = readKeysets(); errors.Join(setErr, appliedErr, err) != nil {
		return nil, errors.Join(setErr, appliedErr, err)
	}
	if p.keys.Sets[pki.KubernetesCA] == nil || p.keys.Sets[pki.ServiceAccount] == nil {
		return nil, fmt.Errorf("kops has no keys for %s, so there is nothing to carry over: give its manifest to `prusik create -f`", name)
	}
	switch _, _, err := to.Manifest(ctx, p.name); {
	case errors.Is(err, blob.ErrNotFound):
		err = p.planCluster(ctx, set, applied, o)
		for _, field := range unknown {
			p.Notes = append(p.Notes, field+"; it is left out, as kops leaves it out")
		}
		if err != nil {
			return nil, err
		}
	case err != nil:
		return nil, err
	default:
		if err := p.checkRepeat(ctx, o); err != nil {
			return nil, err
		}
	}
	return p, p.planBackups(ctx, strings.TrimPrefix(cmp.Or(applied.KubernetesVersion, set.Cluster.Spec.KubernetesVersion), "v"), o.Backups)
}

// checkRepeat returns why a cluster that prusik has already cannot take more of kops's backups.
func (p *Import) checkRepeat(ctx context.Context, o ImportOptions) error {
	ring, err := p.store.Cluster(p.name).Keys().Read(ctx)
	theirs := p.keys.Sets[pki.KubernetesCA].Primary
	switch {
	case err != nil && !errors.Is(err, blob.ErrNotFound):
		return err
	case err != nil || !slices.ContainsFunc(ring.Sets[pki.KubernetesCA].Pairs, func(pair pki.Keypair) bool { return pair.ID == theirs }):
		return fmt.Errorf("prusik has another cluster named %s: choose a name with --as", p.name)
	case o.Set != nil || o.Unset != nil:
		return fmt.Errorf("cluster %s is imported already: change it with `prusik edit cluster`", p.name)
	}
	return nil
}

func (p *Import) planCluster(ctx context.Context, set *manifest.Set, applied kops.Applied, o ImportOptions) (err error) {
	// A damaged manifest may have been moved away from a cluster that runs, and whose keys must stay.
	if _, err := p.store.Cluster(p.name).State().Read(ctx); !errors.Is(err, blob.ErrNotFound) {
		return cmp.Or(err, fmt.Errorf("cluster %s has been applied, and only its manifest is missing: put that back with `prusik create -f`, or choose a name with --as", p.name))
	}
	objects := set.Renamed(p.name)
	pins := pinned(set.Cluster, objects.Clusters[0], applied)
	if objects.Clusters[0], err = objects.Clusters[0].Edit(slices.Concat(pins, o.Set), o.Unset); err != nil {
		return fmt.Errorf("%w\nCorrect it with --set or --unset", err)
	}
	sets, err := manifest.Merge(nil, objects, manifest.Create, time.Now())
	if err != nil {
		return err
	}
	if p.secrets, err = p.source.Secrets(ctx); err != nil {
		return err
	}
	p.set = sets[p.name]
	p.Lines = []string{
		fmt.Sprintf("cluster %s, with %d instance groups and %d SSH keys", p.name, len(p.set.Groups), len(p.set.Credentials)),
		"keysets " + strings.Join(slices.Sorted(maps.Keys(p.keys.Sets)), ", "),
	}
	if len(p.secrets) > 0 {
		p.Lines = append(p.Lines, "secrets "+strings.Join(slices.Sorted(maps.Keys(p.secrets)), ", "))
	}
	for _, pin := range pins {
		p.Lines = append(p.Lines, "as it runs: "+pin)
	}
	for _, notice := range p.set.Unhonoured() {
		if notice.Refuse {
			p.Notes = append(p.Notes, "before it is applied, change "+notice.String())
		}
	}
	return p.keys.Complete()
}

// pinned returns the edits that keep what the data depends on, where a default or the new name would shift it.
func pinned(old, renamed *manifest.Cluster, applied kops.Applied) []string {
	var pins []string
	pin := func(path, running, otherwise string) {
		if running != "" && running != otherwise {
			pins = append(pins, path+"="+running)
		}
	}
	spec, flag := renamed.Spec, func(name string) string { return strings.Join(renamed.Spec.KubeAPIServer[name], ",") }
	pin("spec.kubernetesVersion", strings.TrimPrefix(applied.KubernetesVersion, "v"), spec.KubernetesVersion)
	pin("spec.serviceClusterIPRange", applied.ServiceClusterIPRange, spec.ServiceClusterIPRange.String())
	pin("spec.podCIDR", applied.KubeControllerManager.ClusterCIDR, spec.PodCIDR.String())
	pin("spec.kubeAPIServer.serviceAccountIssuer",
		cmp.Or(applied.KubeAPIServer.ServiceAccountIssuer, flag("service-account-issuer"), "https://"+revision.APIName(old)),
		cmp.Or(flag("service-account-issuer"), "https://"+revision.APIName(renamed)))
	pin("spec.kubeAPIServer.apiAudiences", strings.Join(applied.KubeAPIServer.APIAudiences, ","), cmp.Or(flag("api-audiences"), revision.Audience))
	if applied.Authorization.AlwaysAllow != nil && spec.Authorization.AlwaysAllow == nil {
		pins = append(pins, "spec.authorization={alwaysAllow: {}}")
	}
	return pins
}

func (p *Import) planBackups(ctx context.Context, version string, most int) error {
	theirs, theirErr := p.source.Backups(ctx)
	ours, err := p.store.Cluster(p.name).BackupIDs(ctx)
	if err := errors.Join(theirErr, err); err != nil {
		return err
	}
	for _, b := range theirs[max(len(theirs)-most, 0):] {
		backup := importedBackup(b)
		if backup.EtcdVersion, err = p.source.EtcdVersion(ctx, b); err != nil {
			return err
		}
		if strings.HasPrefix(backup.EtcdVersion, "2.") {
			p.Notes = append(p.Notes, fmt.Sprintf("backup %s is of etcd %s, which cannot be restored, and is left out", b.Name, backup.EtcdVersion))
		} else if backup.KubernetesVersion = version; !slices.Contains(ours, backup.ID) {
			p.backups[b], p.Lines = backup, append(p.Lines, fmt.Sprintf("backup %s, as %s", b.Name, backup.ID))
		}
	}
	return nil
}

func importedBackup(b kops.Backup) control.Backup {
	return control.Backup{ID: b.Taken.UTC().Format(control.BackupTimeLayout) + "-kops", Taken: b.Taken, Imported: true}
}

// Apply writes the manifest after the keys, so that no cluster of that name is ever applied without them.
// It can be run again after an interruption.
func (p *Import) Apply(ctx context.Context) error {
	files := p.store.Cluster(p.name)
	if p.set != nil {
		_, keysErr := files.Keys().Put(ctx, p.keys, blob.Any)
		_, secretsErr := files.Secrets().Put(ctx, p.secrets, blob.Any)
		if err := errors.Join(keysErr, secretsErr); err != nil {
			return err
		}
		if err := p.store.PutManifest(ctx, p.set, blob.Absent); err != nil {
			return err
		}
	}
	var copies errgroup.Group
	copies.SetLimit(3) // each is spooled to disk
	for source, backup := range p.backups {
		copies.Go(func() error {
			if err := p.copyBackup(ctx, files, source, backup); err != nil {
				return fmt.Errorf("copying backup %s: %w", source.Name, err)
			}
			return nil
		})
	}
	return copies.Wait()
}

func (p *Import) copyBackup(ctx context.Context, files store.Cluster, source kops.Backup, backup control.Backup) error {
	snapshot, err := p.source.Snapshot(ctx, source)
	if err != nil {
		return err
	}
	defer snapshot.Close()
	spool, err := os.CreateTemp("", "prusik-backup")
	if err != nil {
		return err
	}
	defer spool.Close()
	if err := os.Remove(spool.Name()); err != nil { // it lasts while it is open
		return err
	}
	if backup.Bytes, err = io.Copy(spool, snapshot); err != nil {
		return err
	}
	if _, err := files.Bucket.Put(ctx, store.SnapshotKey(backup.ID), io.NewSectionReader(spool, 0, backup.Bytes), blob.Any); err != nil {
		return err
	}
	return files.Backup(backup.ID).Create(ctx, backup)
}
