package kube

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/yaml"
)

// Apply makes the cluster hold the objects of a YAML text, labelled label=value, and removes those
// of the same kinds that have another value. Nothing changes unless the server accepts all in a dry run.
func (c *Client) Apply(ctx context.Context, text, label, value string) error {
	objects, err := decode(text)
	if err != nil {
		return err
	}
	resources := map[schema.GroupVersionResource]bool{}
	for _, dryRun := range [][]string{{metav1.DryRunAll}, nil} {
		for _, object := range objects {
			if err := unstructured.SetNestedField(object.Object, value, "metadata", "labels", label); err != nil {
				return err
			}
			resource, _ := meta.UnsafeGuessKindToResource(object.GroupVersionKind())
			resources[resource] = true
			options := metav1.ApplyOptions{FieldManager: "prusik", Force: true, DryRun: dryRun}
			if _, err := c.Dynamic.Resource(resource).Namespace(object.GetNamespace()).Apply(ctx, object.GetName(), object, options); err != nil {
				return fmt.Errorf("applying %s %s: %w", object.GetKind(), object.GetName(), err)
			}
		}
	}
	for resource := range resources {
		if err := c.prune(ctx, resource, fmt.Sprintf("%s,%[1]s!=%s", label, value)); err != nil {
			return fmt.Errorf("removing old %s: %w", resource.Resource, err)
		}
	}
	return nil
}

func (c *Client) prune(ctx context.Context, resource schema.GroupVersionResource, selector string) error {
	old, err := c.Metadata.Resource(resource).List(ctx, metav1.ListOptions{LabelSelector: selector})
	if err != nil {
		return err
	}
	for _, object := range old.Items {
		// Another agent may have applied it again in the meantime.
		unchanged := metav1.DeleteOptions{Preconditions: &metav1.Preconditions{ResourceVersion: &object.ResourceVersion}}
		if err := ignoreNotFound(c.Metadata.Resource(resource).Namespace(object.Namespace).Delete(ctx, object.Name, unchanged)); err != nil {
			return err
		}
	}
	return nil
}

func decode(text string) ([]*unstructured.Unstructured, error) {
	var objects []*unstructured.Unstructured
	for decoder := yaml.NewYAMLToJSONDecoder(strings.NewReader(text)); ; {
		object := &unstructured.Unstructured{}
		if err := decoder.Decode(&object.Object); errors.Is(err, io.EOF) {
			return objects, nil
		} else if err != nil {
			return nil, err
		}
		if len(object.Object) > 0 {
			objects = append(objects, object)
		}
	}
}
