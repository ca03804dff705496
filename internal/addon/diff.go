package addon

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// BuiltIn names the add-ons that every cluster has.
const BuiltIn = "built-in"

// shownObjects keeps a pod network's dozens of objects from filling a preview.
const shownObjects = 4

// Diff says for each add-on which objects come (+), change (~) and go (-).
func Diff(old, next Objects) map[string][]string {
	identity := func(u *unstructured.Unstructured) string { return u.GroupVersionKind().Group + " " + Describe(u) }
	before := map[string]*unstructured.Unstructured{}
	for _, object := range old {
		before[identity(object)] = object
	}
	changes := map[string][]string{}
	note := func(sign string, object *unstructured.Unstructured) {
		name := cmp.Or(object.GetLabels()[NameLabel], BuiltIn)
		at := len(changes[name])
		if podTemplate(object) != nil { // what runs matters most
			at = 0
		}
		changes[name] = slices.Insert(changes[name], at, sign+" "+Describe(object))
	}
	for _, object := range next {
		if was := before[identity(object)]; was == nil {
			note("+", object)
		} else if !reflect.DeepEqual(was, object) {
			note("~", object)
		}
		delete(before, identity(object))
	}
	for _, object := range old {
		switch {
		case before[identity(object)] == nil:
		case HoldsData(object.GetKind()):
			note("leave", object)
		default:
			note("-", object)
		}
	}
	for name, lines := range changes {
		if len(lines) > shownObjects {
			changes[name] = append(lines[:shownObjects], fmt.Sprintf("and %d more", len(lines)-shownObjects))
		}
	}
	return changes
}

// HoldsData reports whether deleting an object of a kind would take users' data with it. Those are never removed.
func HoldsData(kind string) bool {
	return slices.Contains([]string{"CustomResourceDefinition", "Namespace", "PersistentVolume", "PersistentVolumeClaim"}, kind)
}

// NewPods returns the digests of the pods that next has and old lacks.
func NewPods(old, next Objects) []string {
	var digests []string
	for _, object := range next {
		pods := PodDigest(object)
		if pods != "" && !slices.ContainsFunc(old, func(u *unstructured.Unstructured) bool { return PodDigest(u) == pods }) {
			digests = append(digests, pods)
		}
	}
	return digests
}
