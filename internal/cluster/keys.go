package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/prusik-k8s/prusik/internal/blob"
	"github.com/prusik-k8s/prusik/internal/pki"
	"github.com/prusik-k8s/prusik/internal/revision"
)

// Keysets returns the cluster's, of which one that was never applied may have none.
func (c *Cluster) Keysets(ctx context.Context) (map[string]*pki.Keyset, error) {
	if c.kops != nil {
		return c.kops.Keysets(ctx)
	}
	ring, err := c.Files.Keys().Read(ctx)
	if errors.Is(err, blob.ErrNotFound) {
		return nil, nil
	}
	return ring.Sets, err
}

// ChangeKeys edits the keyring, unless somebody else does at the same time. No instance changes until a roll.
func (c *Cluster) ChangeKeys(ctx context.Context, change func(*pki.Keyring) error) error {
	ring, version, err := c.Files.Keys().Get(ctx)
	if errors.Is(err, blob.ErrNotFound) && !c.State.Founded { // new keys would hide that a running cluster's are lost
		err = ring.Complete()
	}
	if err == nil {
		err = change(&ring)
	}
	if err == nil {
		_, err = c.Files.Keys().Put(ctx, ring, version)
	}
	return err
}

// operatorKeys signs as the proven control plane does, which the revisions before and after it both trust.
// It trusts what is wanted too, since a roll may be bringing that.
func (c *Cluster) operatorKeys(ctx context.Context) (pki.Keys, error) {
	ring, ringErr := c.Files.Keys().Read(ctx)
	proven, err := c.Files.Revision(c.State.Proven).Read(ctx)
	if err := errors.Join(ringErr, err); err != nil {
		return pki.Keys{}, err
	}
	choices := proven.Keys
	choice := choices[pki.KubernetesCA]
	choice.Trusted = slices.Concat(choice.Trusted, ring.Wanted()[pki.KubernetesCA].Trusted)
	choices[pki.KubernetesCA] = choice
	return ring.Keys(choices)
}

// checkKeys returns why some group that runs could not work beside the next control plane.
func checkKeys(ctx context.Context, nodes nodes, proven, next revision.Revision) error {
	for _, g := range proven.Groups {
		if _, kept := next.Group(g.Name); !kept {
			continue
		}
		node, err := nodes.get(ctx, g.Node)
		if err == nil {
			err = node.Cluster.Trust.Keys.CheckStep(next.Keys)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Rotation returns the one that was interrupted, or nil.
func (c *Cluster) Rotation(ctx context.Context) (*pki.Rotation, error) {
	if _, err := c.cloud(ctx); err != nil {
		return nil, err
	}
	ring, err := c.Files.Keys().Read(ctx)
	return ring.Rotation, err
}

// Rotate replaces the keysets' pairs in three phases, or resumes doing so. After each it calls rollOut,
// which must update and roll. It must run inside Locked.
func (c *Cluster) Rotate(ctx context.Context, keysets []string, rollOut func() error) error {
	rotation, err := c.Rotation(ctx)
	if err == nil && rotation == nil {
		err = c.beginRotation(ctx, keysets)
	}
	for err == nil {
		if rotation, err = c.Rotation(ctx); rotation == nil {
			break
		}
		c.sayf("\nRotation: %s.", rotation.Phase)
		if err := rollOut(); err != nil {
			return err
		}
		if err := c.refreshKubeconfig(ctx); err != nil {
			return fmt.Errorf("renewing your kubeconfig for the new keypairs: %w", err)
		}
		err = c.ChangeKeys(ctx, func(ring *pki.Keyring) error { return ring.AdvanceRotation(time.Now()) })
	}
	return err
}

// beginRotation starts from rest, so that a failure of its rolls can only be the keys' doing.
func (c *Cluster) beginRotation(ctx context.Context, keysets []string) error {
	if err := c.idle(); err != nil {
		return err
	}
	u, err := c.PlanUpdate(ctx)
	if err != nil {
		return err
	}
	if len(u.Changes) > 0 || u.NeedsRoll {
		return fmt.Errorf("other changes are waiting: roll them out with `prusik reconcile cluster %s --yes`, or drop them with `prusik rollback cluster %[1]s --yes`", c.Name)
	}
	return c.ChangeKeys(ctx, func(ring *pki.Keyring) error { return ring.BeginRotation(keysets) })
}
