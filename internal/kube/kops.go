package kube

import (
	"context"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// kopsOwn are the controllers that speak for a kops cluster in its cloud and its DNS. Old releases did not label them.
var kopsOwn = []string{"kops-controller", "dns-controller"}

// DeleteKopsAddons removes the system workloads that kops installed, except those that have since got a label.
// They are set up for the original cluster, whose load balancers, instances and names they would change.
func (c *Client) DeleteKopsAddons(ctx context.Context, label string) (deleted []string, err error) {
	for _, kind := range []string{"daemonsets", "deployments"} {
		objects := c.Metadata.Resource(appsv1.SchemeGroupVersion.WithResource(kind)).Namespace(metav1.NamespaceSystem)
		list, err := objects.List(ctx, metav1.ListOptions{LabelSelector: "!" + label})
		if err != nil {
			return nil, err
		}
		for _, object := range list.Items {
			if object.Labels["addon.kops.k8s.io/name"] == "" && !slices.Contains(kopsOwn, object.Name) {
				continue
			}
			// An agent may be applying its own of that name.
			unchanged := metav1.DeleteOptions{Preconditions: &metav1.Preconditions{ResourceVersion: &object.ResourceVersion}}
			if err := ignoreNotFound(objects.Delete(ctx, object.Name, unchanged)); err != nil {
				return nil, fmt.Errorf("deleting %s: %w", object.Name, err)
			}
			deleted = append(deleted, object.Name)
		}
	}
	return deleted, nil
}
