package kube

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/prusik-k8s/prusik/internal/addon"
)

const (
	fieldManager = "prusik"
	kindCRD      = "CustomResourceDefinition"
)

var webhookKinds = []string{"MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"}

// Apply makes the cluster hold the objects of a YAML text, labelled label=value, and removes those that have another value.
//
// The server must first accept them all in a dry run. It cannot judge an object before its namespace and its
// definition exist, so those two kinds are applied as soon as everything else has passed.
func (c *Client) Apply(ctx context.Context, text, label, value string) error {
	objects, err := addon.Decode(text)
	if err != nil {
		return err
	}
	for _, object := range objects {
		if err := addon.SetLabel(object.Object, label, value); err != nil {
			return apierrors.NewBadRequest(fmt.Sprintf("labelling %s: %v", addon.Describe(object), err))
		}
	}
	a := &application{Client: c, objects: objects, label: label, value: value, kinds: servedKinds{c, map[schema.GroupVersionKind]servedKind{}}}
	slices.SortStableFunc(a.objects, func(x, y *unstructured.Unstructured) int { return turn(x.GetKind()) - turn(y.GetKind()) })
	for _, step := range []func(context.Context) error{a.tryIndependent, a.layFoundations, a.fillCertificates, a.tryDependent, a.commit} {
		if err := step(ctx); err != nil {
			return a.unblock(ctx, err)
		}
	}
	return nil
}

// Refused reports whether an error of Apply is the server's verdict on the objects, which trying again would not change.
func Refused(err error) bool {
	// An unknown field, or one of the wrong type, comes back as a fault of the server.
	malformed := err != nil && strings.Contains(err.Error(), "failed to create typed patch object")
	return malformed || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || meta.IsNoMatchError(err)
}

// turn orders kinds so that pods find what they need, and the API server calls nothing before it has been deployed.
func turn(kind string) int {
	switch {
	case kind == "Namespace" || kind == kindCRD:
		return 0
	case slices.Contains([]string{"ServiceAccount", "ConfigMap", "Secret", "PriorityClass"}, kind):
		return 1
	case kind == "APIService" || slices.Contains(webhookKinds, kind):
		return 3
	}
	return 2
}

// application is one call of Apply.
type application struct {
	*Client
	objects      addon.Objects
	label, value string
	kinds        servedKinds
	// dependent are the objects that cannot be tried before the foundations are laid.
	dependent addon.Objects
}

func (a *application) tryIndependent(ctx context.Context) error {
	defined, namespaces := a.definedKinds(), map[string]bool{}
	for _, namespace := range a.objects.OfKind("Namespace") {
		namespaces[namespace.GetName()] = true
	}
	for _, object := range a.objects {
		if defined[object.GroupVersionKind().GroupKind()] || object.GetAnnotations()[addon.ServesAnnotation] != "" {
			a.dependent = append(a.dependent, object)
			continue
		}
		switch err := a.put(ctx, object, metav1.DryRunAll); {
		case !lacksNamespace(err) && err != nil:
			return err
		case err == nil:
		case namespaces[object.GetNamespace()]:
			a.dependent = append(a.dependent, object)
		default:
			return apierrors.NewBadRequest(err.Error())
		}
	}
	return nil
}

func lacksNamespace(err error) bool {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	return ok && apierrors.IsNotFound(err) && status.ErrStatus.Details != nil && status.ErrStatus.Details.Kind == "namespaces"
}

func (a *application) definedKinds() map[schema.GroupKind]bool {
	kinds := map[schema.GroupKind]bool{}
	for _, definition := range a.objects.OfKind(kindCRD) {
		group, _, _ := unstructured.NestedString(definition.Object, "spec", "group")
		kind, _, _ := unstructured.NestedString(definition.Object, "spec", "names", "kind")
		kinds[schema.GroupKind{Group: group, Kind: kind}] = true
	}
	return kinds
}

// layFoundations applies the namespaces and definitions, and waits until the server offers the kinds that are needed.
func (a *application) layFoundations(ctx context.Context) error {
	if err := a.putAll(ctx, a.objects.OfKind("Namespace", kindCRD)); err != nil {
		return err
	}
	var unknown error
	err := wait.PollUntilContextTimeout(ctx, 200*time.Millisecond, 30*time.Second, true, func(ctx context.Context) (bool, error) {
		for _, object := range a.dependent {
			if _, unknown = a.kinds.find(ctx, object.GroupVersionKind()); meta.IsNoMatchError(unknown) {
				return false, nil
			} else if unknown != nil {
				return false, unknown
			}
		}
		return true, nil
	})
	if wait.Interrupted(err) && ctx.Err() == nil {
		return unknown
	}
	return err
}

func (a *application) tryDependent(ctx context.Context) error {
	return a.putAll(ctx, a.dependent, metav1.DryRunAll)
}

func (a *application) commit(ctx context.Context) error {
	kinds, err := a.recordKinds(ctx)
	if err != nil {
		return err
	}
	rest := slices.DeleteFunc(slices.Clone(a.objects), func(u *unstructured.Unstructured) bool { return turn(u.GetKind()) == 0 })
	if err := a.putAll(ctx, rest); err != nil {
		return err
	}
	return a.prune(ctx, kinds)
}

func (a *application) putAll(ctx context.Context, objects addon.Objects, dryRun ...string) error {
	for _, object := range objects {
		if err := a.put(ctx, object, dryRun...); err != nil {
			return err
		}
	}
	return nil
}

func (a *application) put(ctx context.Context, object *unstructured.Unstructured, dryRun ...string) error {
	served, err := a.kinds.find(ctx, object.GroupVersionKind())
	if err == nil {
		if !served.namespaced {
			object.SetNamespace("")
		} else if object.GetNamespace() == "" {
			object.SetNamespace(metav1.NamespaceDefault)
		}
		options := metav1.ApplyOptions{FieldManager: fieldManager, Force: true, DryRun: dryRun}
		_, err = a.Dynamic.Resource(served.resource).Namespace(object.GetNamespace()).Apply(ctx, object.GetName(), object, options)
	}
	if err != nil {
		return fmt.Errorf("applying %s: %w", addon.Describe(object), err)
	}
	return nil
}
