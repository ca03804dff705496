package controlplane

import (
	"context"
	"errors"
	"slices"
	"strconv"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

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
	for _, node := range nodes.Items {
		since, err := strconv.ParseUint(node.Labels[control.UnprovenTaint], 10, 64)
		switch {
		case !lists(c.Peers(), node.Name):
			errs = append(errs, c.deleteIfGone(ctx, node.Name))
		case err == nil && since < orders.Seq && !slices.Contains(orders.Joining, node.Name):
			errs = append(errs, c.api.ChangeNode(ctx, node.Name, func(n *v1.Node) {
				delete(n.Labels, control.UnprovenTaint)
				kube.SetTaint(n, v1.Taint{Key: control.UnprovenTaint}, false)
			}))
		}
	}
	return errors.Join(errs...)
}

// deleteIfGone asks the cloud again, since the Node may be newer than the list of peers.
func (c *ControlPlane) deleteIfGone(ctx context.Context, name string) error {
	live, err := c.Cloud.Instances(ctx)
	if err != nil || lists(live, name) {
		return err
	}
	return c.api.DeleteNode(ctx, name)
}

func lists(instances []fleet.Instance, id string) bool {
	return slices.ContainsFunc(instances, func(i fleet.Instance) bool { return i.ID == id })
}

func (c *ControlPlane) tendRoutes(ctx context.Context) error {
	return c.Cloud.TendRoutes(ctx, c.Node.Cluster.Pods)
}
