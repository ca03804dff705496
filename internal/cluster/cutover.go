package cluster

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/client-go/util/retry"

	"github.com/prusik-k8s/prusik/internal/addon"
)

// PlanCutover returns the nodes that the restored data has from the original cluster.
func (c *Cluster) PlanCutover(ctx context.Context, access Access) ([]string, error) {
	if !c.State.Orders.Held || c.State.Restore != nil {
		return nil, fmt.Errorf("cluster %s holds no workloads: that follows the restore of a backup from kops", c.Name)
	}
	nodes, err := c.listNodes(ctx, access)
	if err != nil {
		return nil, fmt.Errorf("listing nodes: %w", err)
	}
	f, err := c.Fleet(ctx)
	for _, i := range f.Live(nil) {
		delete(nodes, i.ID)
	}
	return slices.Sorted(maps.Keys(nodes)), err
}

// Cutover forgets the original's nodes and starts the controllers. It must run inside Locked, and can be run again.
func (c *Cluster) Cutover(ctx context.Context, access Access, foreign []string) error {
	client, err := c.client(ctx, access)
	if err != nil {
		return err
	}
	for _, node := range foreign {
		if err := client.DeleteNode(ctx, node); err != nil {
			return fmt.Errorf("deleting node %s: %w", node, err)
		}
	}
	c.State.Orders.Held = false
	c.State.Orders.Seq++
	return c.writer.Save(ctx)
}

func (c *Cluster) dropKopsAddons(ctx context.Context, access Access) error {
	client, err := c.client(ctx, access)
	if err != nil {
		return err
	}
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		deleted, err := client.DeleteKopsAddons(ctx, addon.Label)
		if deleted != nil {
			c.sayf("Removed from the restored data, since kops set them up for the original: %s.", strings.Join(deleted, ", "))
		}
		return err
	})
}
