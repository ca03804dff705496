package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/prusik-k8s/prusik/internal/blob"
	"github.com/prusik-k8s/prusik/internal/control"
	"github.com/prusik-k8s/prusik/internal/finding"
	"github.com/prusik-k8s/prusik/internal/finding/doctor"
	"github.com/prusik-k8s/prusik/internal/kops"
	"github.com/prusik-k8s/prusik/internal/pki"
	"github.com/prusik-k8s/prusik/internal/store"
)

// Names returns those of a store's clusters, kops's included.
func Names(ctx context.Context, s *store.Store) ([]string, error) {
	ours, ourErr := s.Names(ctx)
	theirs, err := kops.Names(ctx, s.Root)
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(ours, theirs)))), errors.Join(ourErr, err)
}

// readKops reads the manifest that kops keeps under the cluster's name, or returns the error that prusik has none.
func (c *Cluster) readKops(ctx context.Context, absent error) (err error) {
	if c.kops, err = kops.Open(ctx, c.store.Root, c.Name); errors.Is(err, blob.ErrNotFound) {
		return absent
	}
	if err != nil {
		return err
	}
	var unknown []string
	c.Set, unknown, err = c.kops.Manifest(ctx)
	for _, field := range unknown {
		c.Warn("Note: " + field)
	}
	return err
}

// Ours returns an error for a cluster that kops runs, which prusik only reads.
func (c *Cluster) Ours() error {
	if c.kops == nil {
		return nil
	}
	return fmt.Errorf("kops runs cluster %s, so prusik only reads it, with get, check and rehearse. `prusik import cluster %[1]s --as NAME` makes a copy to run", c.Name)
}

// Backups returns the cluster's, oldest first.
func (c *Cluster) Backups(ctx context.Context) ([]control.Backup, error) {
	if c.kops == nil {
		return c.Files.Backups(ctx)
	}
	theirs, err := c.kops.Backups(ctx)
	backups := make([]control.Backup, len(theirs))
	for n, b := range theirs {
		backups[n] = control.Backup{ID: b.Name, Taken: b.Taken}
	}
	return backups, err
}

// checkKops checks what kops's files say. The cloud and the cluster are kops's, and are not asked.
func (c *Cluster) checkKops(ctx context.Context, version string) (finding.List, error) {
	found, checkErr := CheckObjects(ctx, c.Set.Objects(), nil, version)
	sets, err := c.kops.Keysets(ctx)
	o := doctor.Observation{Now: time.Now(), Authorities: map[string]time.Time{}}
	for name, set := range sets {
		for _, pair := range set.Pairs {
			if certificate := pki.Parse(pair.Certificate); pair.ID == set.Primary && certificate.IsCA && name != pki.ServiceAccount {
				o.Authorities[name] = certificate.NotAfter
			}
		}
	}
	return slices.Concat(found, doctor.Diagnose(o)).Sorted(), errors.Join(checkErr, err)
}
