package cluster

import (
	"context"
	"crypto/rand"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/prusik-k8s/prusik/internal/control"
	"github.com/prusik-k8s/prusik/internal/fleet"
	"github.com/prusik-k8s/prusik/internal/pki"
	"github.com/prusik-k8s/prusik/internal/provider"
	"github.com/prusik-k8s/prusik/internal/revision"
)

// makeIdentity gives a new cluster its UID and its keys. Keys that exist are never replaced.
func (c *Cluster) makeIdentity(ctx context.Context) error {
	if c.Applied() {
		return nil
	}
	c.State.UID = randomID()
	return c.ChangeKeys(ctx, func(ring *pki.Keyring) error {
		c.writer.Keys = *ring
		return nil
	})
}

// foundEtcd orders new etcd clusters, with a member on a new volume for each control-plane group.
func (c *Cluster) foundEtcd(r revision.Revision, token, backup string) {
	var founders []control.Member
	for _, g := range r.Groups {
		if g.ControlPlane {
			volume := fleet.VolumeName(token + g.Name)
			founders = append(founders, control.Member{Name: volume + "-0", Group: g.Name, Volume: volume, Role: control.Voter, Serve: true})
		}
	}
	c.State.Orders = control.Orders{
		Seq:     c.State.Orders.Seq + 1,
		Origin:  control.Origin{Token: token, Backup: backup, Founders: founders},
		Members: slices.Clone(founders), KubeletCeiling: r.Version.Minor, Addons: r.Addons,
	}
}

func (c *Cluster) makeVolumes(ctx context.Context, cloud provider.Provider, r revision.Revision) error {
	var volumes errgroup.Group
	for _, founder := range c.State.Orders.Origin.Founders {
		g, _ := r.Group(founder.Group)
		volumes.Go(func() error { return cloud.CreateVolume(ctx, founder.Volume, g.Subnets[0]) })
	}
	return volumes.Wait()
}

func randomID() string { return strings.ToLower(rand.Text()[:10]) }
