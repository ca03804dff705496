package kube

import (
	"context"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/pager"
)

// pages lists a resource a page at a time. Whole pods take tens of kilobytes each once they are decoded,
// so visit sees each object before the next page is read, and is to keep little of it.
func (c *Client) pages(resource string, visit func(runtime.Object)) *pager.ListPager {
	return pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		page, err := c.Core.RESTClient().Get().Resource(resource).VersionedParams(&options, metav1.ParameterCodec).Do(ctx).Get()
		if err != nil {
			return nil, err
		}
		return page, meta.EachListItem(page, func(object runtime.Object) error {
			visit(object)
			return nil
		})
	})
}

func (c *Client) each(ctx context.Context, resource string, visit func(runtime.Object)) error {
	return c.pages(resource, visit).EachListItem(ctx, metav1.ListOptions{}, func(runtime.Object) error { return nil })
}

// EachPod reads all pods. A pod must be copied to be kept.
func (c *Client) EachPod(ctx context.Context, visit func(*v1.Pod)) error {
	return c.each(ctx, "pods", func(object runtime.Object) { visit(object.(*v1.Pod)) })
}

// Nodes reads all Nodes, without the lists of their images.
func (c *Client) Nodes(ctx context.Context) (map[string]*v1.Node, error) {
	nodes := map[string]*v1.Node{}
	err := c.each(ctx, "nodes", func(object runtime.Object) {
		node := object.(*v1.Node)
		nodes[node.Name], node.Status.Images = node, nil
	})
	if err != nil {
		return nil, err
	}
	return nodes, nil
}
