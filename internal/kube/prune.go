package kube

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/prusik-k8s/prusik/internal/addon"
)

// recordKinds adds the objects' kinds to those ever applied under the label, and returns them all.
// The list is in the cluster and only grows, so whoever applies next finds what an interrupted call left.
func (a *application) recordKinds(ctx context.Context) ([]schema.GroupKind, error) {
	record := &v1.ConfigMap{Data: map[string]string{}}
	record.Name = strings.ReplaceAll(a.label, "/", ".") + "-kinds"
	for _, object := range a.objects {
		record.Data[object.GroupVersionKind().GroupKind().String()] = ""
	}
	patch, _ := json.Marshal(map[string]any{"data": record.Data}) // strings always marshal
	records := a.Core.ConfigMaps(metav1.NamespaceSystem)
	all, err := records.Create(ctx, record, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		all, err = records.Patch(ctx, record.Name, types.MergePatchType, patch, metav1.PatchOptions{})
	}
	if err != nil {
		return nil, fmt.Errorf("recording the kinds in use: %w", err)
	}
	var kinds []schema.GroupKind
	for name := range all.Data {
		kinds = append(kinds, schema.ParseGroupKind(name))
	}
	slices.SortFunc(kinds, func(x, y schema.GroupKind) int {
		return cmp.Or(turn(y.Kind)-turn(x.Kind), cmp.Compare(x.String(), y.String()))
	})
	return kinds, nil
}

// prune deletes the objects of some kinds that were applied with another value and are no longer wanted.
func (a *application) prune(ctx context.Context, kinds []schema.GroupKind) error {
	for _, kind := range kinds {
		served, err := a.kinds.find(ctx, kind.WithVersion(""))
		if addon.HoldsData(kind.Kind) || meta.IsNoMatchError(err) {
			continue
		}
		if err == nil {
			err = a.pruneKind(ctx, served)
		}
		if err != nil {
			return fmt.Errorf("removing what is left of kind %s: %w", kind, err)
		}
	}
	return nil
}

func (a *application) pruneKind(ctx context.Context, served servedKind) error {
	resource := a.Metadata.Resource(served.resource)
	old, err := resource.List(ctx, metav1.ListOptions{LabelSelector: fmt.Sprintf("%s,%[1]s!=%s", a.label, a.value)})
	if err != nil {
		return err
	}
	for _, object := range old.Items {
		// Controllers copy labels to what they make.
		ours := slices.ContainsFunc(object.ManagedFields, func(f metav1.ManagedFieldsEntry) bool { return f.Manager == fieldManager })
		wanted := slices.ContainsFunc(a.objects.OfKind(served.kind), func(u *unstructured.Unstructured) bool {
			return u.GetName() == object.Name && u.GetNamespace() == object.Namespace
		})
		if !ours || wanted {
			continue
		}
		options := metav1.DeleteOptions{
			// Another agent may have applied it again in the meantime.
			Preconditions:     &metav1.Preconditions{ResourceVersion: &object.ResourceVersion},
			PropagationPolicy: new(metav1.DeletePropagationBackground),
		}
		if err := ignoreNotFound(resource.Namespace(object.Namespace).Delete(ctx, object.Name, options)); err != nil {
			return err
		}
	}
	return nil
}

// unblock removes the webhooks that are due to go if one does not answer, since it could block its own undoing for ever.
// It returns the failure, after which the caller tries again.
func (a *application) unblock(ctx context.Context, failure error) error {
	if !apierrors.IsInternalError(failure) || !strings.Contains(failure.Error(), "failed calling webhook") {
		return failure
	}
	var kinds []schema.GroupKind
	for _, kind := range webhookKinds {
		kinds = append(kinds, schema.GroupKind{Group: "admissionregistration.k8s.io", Kind: kind})
	}
	return errors.Join(failure, a.prune(ctx, kinds))
}
