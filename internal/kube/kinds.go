package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// servedKind is where the server keeps the objects of a kind.
type servedKind struct {
	kind       string
	resource   schema.GroupVersionResource
	namespaced bool
}

// servedKinds asks the server about the kinds that are needed, and remembers those that it has.
type servedKinds struct {
	client *Client
	known  map[schema.GroupVersionKind]servedKind
}

// find returns a kind in a version or, with none given, in the first that has it. If there is none, the error is meta's NoMatch.
func (s servedKinds) find(ctx context.Context, kind schema.GroupVersionKind) (servedKind, error) {
	if served, ok := s.known[kind]; ok {
		return served, nil
	}
	var group metav1.APIGroup
	if kind.Version != "" {
		group.Versions = []metav1.GroupVersionForDiscovery{{Version: kind.Version}}
	} else if kind.Group == "" {
		group.Versions = []metav1.GroupVersionForDiscovery{{Version: "v1"}}
	} else if err := s.read(ctx, &group, kind.Group, ""); err != nil {
		return servedKind{}, err
	}
	for _, offered := range group.Versions {
		version := schema.GroupVersion{Group: kind.Group, Version: offered.Version}
		var list metav1.APIResourceList
		if err := s.read(ctx, &list, version.Group, version.Version); err != nil {
			return servedKind{}, err
		}
		for _, r := range list.APIResources {
			if !strings.Contains(r.Name, "/") { // A subresource may have its parent's kind.
				s.known[version.WithKind(r.Kind)] = servedKind{r.Kind, version.WithResource(r.Name), r.Namespaced}
			}
		}
		if served, ok := s.known[version.WithKind(kind.Kind)]; ok {
			return served, nil
		}
	}
	return servedKind{}, &meta.NoKindMatchError{GroupKind: kind.GroupKind(), SearchedVersions: strings.Fields(kind.Version)}
}

// read takes an aggregated group whose server is down as empty, or that add-on would block its own removal.
// Only the text tells that answer from the one of an API server that is starting.
func (s servedKinds) read(ctx context.Context, into any, group, version string) error {
	body, err := s.client.Core.RESTClient().Get().AbsPath(apiRoot(group), group, version).SetHeader("Accept", "application/json").DoRaw(ctx)
	switch {
	case apierrors.IsNotFound(err) || apierrors.IsServiceUnavailable(err) && strings.Contains(string(body), "service unavailable"):
		return nil
	case err != nil:
		return fmt.Errorf("asking which kinds %s has: %w", schema.GroupVersion{Group: group, Version: version}, err)
	}
	return json.Unmarshal(body, into)
}
