package controlplane

import (
	"context"
	"errors"
	"strconv"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/prusik-k8s/prusik/internal/control"
	"github.com/prusik-k8s/prusik/internal/fleet"
	"github.com/prusik-k8s/prusik/internal/kube"
)

// tendNodes deletes the Nodes of instances that have gone, and opens to workloads those that a roll
// has accepted. The agents do it, so that a roll can be undone by an operator who cannot reach the API.
func (c *ControlPlane) tendNodes(ctx context.Context) error {
	orders := c.Orders()
	nodes, err := c.api.Metadata.Resource(v1.SchemeGroupVersion.WithResource("nodes")).
		List(ctx, metav1.ListOptions{LabelSelector: control.InstanceLabel})
	if err != nil {
		return err
	}
	var errs []error
	var unlisted []string
	live, joining := idsOf(c.Peers()), sets.New(orders.Joining...)
	for _, node := range nodes.Items {
		since, err := strconv.ParseUint(node.Labels[control.UnprovenTaint], 10, 64)
		switch {
		case !live.Has(node.Name):
			unlisted = append(unlisted, node.Name)
		case err == nil && since < orders.Seq && !joining.Has(node.Name):
			errs = append(errs, c.api.ChangeNode(ctx, node.Name, func(n *v1.Node) {
				delete(n.Labels, control.UnprovenTaint)
				kube.SetTaint(n, v1.Taint{Key: control.UnprovenTaint}, false)
			}))
		}
	}
	return errors.Join(append(errs, c.deleteIfGone(ctx, unlisted))...)
}

// deleteIfGone asks the cloud again, since a Node may be newer than the list of peers.
func (c *ControlPlane) deleteIfGone(ctx context.Context, nodes []string) error {
	if nodes == nil {
		return nil
	}
	instances, err := c.Cloud.Instances(ctx)
	if err != nil {
		return err
	}
	var errs []error
	for name := range sets.New(nodes...).Difference(idsOf(instances)) {
		errs = append(errs, c.api.DeleteNode(ctx, name))
	}
	return errors.Join(errs...)
}

func idsOf(instances []fleet.Instance) sets.Set[string] {
	ids := make(sets.Set[string], len(instances))
	for _, i := range instances {
		ids.Insert(i.ID)
	}
	return ids
}

func (c *ControlPlane) tendRoutes(ctx context.Context) error {
	return c.Cloud.TendRoutes(ctx, c.Node.Cluster.Pods)
}
