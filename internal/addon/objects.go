package addon

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"
)

// What prusik writes on the objects of add-ons.
const (
	// NameLabel says which add-on an object belongs to. The built-in ones have none.
	NameLabel = "prusik.io/addon-name"
	// DigestLabel is on pods. It changes with their template and with their add-on's ConfigMaps.
	DigestLabel = "prusik.io/addon-digest"
	// WithNodeLabel is on a DaemonSet whose pods are replaced only with their nodes.
	WithNodeLabel = "prusik.io/moves-with-node"
	// ServesAnnotation names the host for which a TLS Secret is to be filled inside the cluster, so that no revision holds its key.
	ServesAnnotation = "prusik.io/serves"
	// TrustsAnnotation names such a Secret, of the same revision, on an APIService or a webhook configuration.
	TrustsAnnotation = "prusik.io/trusts"
)

// Objects is a list of Kubernetes objects of any kinds.
type Objects []*unstructured.Unstructured

// Decode reads YAML documents. A List stands for its items.
func Decode(text string) (Objects, error) {
	var objects Objects
	decoder := utilyaml.NewYAMLToJSONDecoder(strings.NewReader(text))
	for n := 1; ; n++ {
		var document json.RawMessage
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return objects, nil
		}
		object := &unstructured.Unstructured{}
		if err == nil && len(document) > 0 {
			err = utiljson.Unmarshal(document, &object.Object) // it keeps whole numbers whole
		}
		if err == nil && len(object.Object) > 0 {
			err = objects.add(object)
		}
		if err != nil {
			return nil, fmt.Errorf("document %d: %w", n, err)
		}
	}
}

func (o *Objects) add(object runtime.Object) error {
	u := object.(*unstructured.Unstructured)
	if strings.HasSuffix(u.GetKind(), "List") && u.IsList() {
		return u.EachListItem(o.add)
	}
	if u.GetAPIVersion() == "" || u.GetKind() == "" || u.GetName() == "" {
		return errors.New("an object needs apiVersion, kind and metadata.name")
	}
	*o = append(*o, u)
	return nil
}

// Encode writes YAML documents.
func (o Objects) Encode() (string, error) {
	var out strings.Builder
	for _, object := range o {
		text, err := yaml.Marshal(object.Object)
		if err != nil {
			return "", err
		}
		out.WriteString("---\n" + string(text))
	}
	return out.String(), nil
}

// OfKind returns the objects of some kinds.
func (o Objects) OfKind(kinds ...string) Objects {
	return slices.DeleteFunc(slices.Clone(o), func(u *unstructured.Unstructured) bool { return !slices.Contains(kinds, u.GetKind()) })
}

// Describe names an object for a user, as in "Deployment kube-system/coredns".
func Describe(object *unstructured.Unstructured) string {
	return object.GetKind() + " " + strings.TrimPrefix(object.GetNamespace()+"/"+object.GetName(), "/")
}

// Claim labels the objects as those of one add-on. With withNodes, its DaemonSets move with their nodes.
func (o Objects) Claim(name string, withNodes bool) error {
	var settings []any
	for _, config := range o.OfKind("ConfigMap") {
		settings = append(settings, config.Object["data"], config.Object["binaryData"])
	}
	var errs []error
	for _, object := range o {
		errs = append(errs, SetLabel(object.Object, NameLabel, name))
		template := podTemplate(object)
		if template == nil {
			continue
		}
		errs = append(errs, SetLabel(template, DigestLabel, digest(template, settings)))
		if withNodes && object.GetKind() == "DaemonSet" {
			errs = append(errs, SetLabel(object.Object, WithNodeLabel, "true"),
				unstructured.SetNestedField(object.Object, map[string]any{"type": "OnDelete"}, "spec", "updateStrategy"))
		}
	}
	return errors.Join(errs...)
}

// SetLabel labels an object or a pod template, and leaves its other labels as they are written.
func SetLabel(object map[string]any, key, value string) error {
	if labels, _, _ := unstructured.NestedFieldNoCopy(object, "metadata", "labels"); labels == nil {
		unstructured.RemoveNestedField(object, "metadata", "labels") // a bare "labels:" is null
	}
	return unstructured.SetNestedField(object, value, "metadata", "labels", key)
}

// podTemplate returns that of a workload which keeps its pods running, or nil.
func podTemplate(object *unstructured.Unstructured) map[string]any {
	if object.GroupVersionKind().Group != "apps" {
		return nil
	}
	value, _, _ := unstructured.NestedFieldNoCopy(object.Object, "spec", "template")
	template, _ := value.(map[string]any)
	return template
}

// PodDigest returns the DigestLabel of a workload's pods, or "".
func PodDigest(object *unstructured.Unstructured) string {
	value, _, _ := unstructured.NestedString(podTemplate(object), "metadata", "labels", DigestLabel)
	return value
}

// WithNodes returns the DaemonSets that move with their nodes.
func (o Objects) WithNodes() Objects {
	return slices.DeleteFunc(o.OfKind("DaemonSet"), func(u *unstructured.Unstructured) bool { return u.GetLabels()[WithNodeLabel] == "" })
}

// NodeDigest changes whenever the pods that move with a node do. It is "" if there are none.
func NodeDigest(text string) (string, error) {
	objects, err := Decode(text)
	var pods []string
	for _, set := range objects.WithNodes() {
		pods = append(pods, PodDigest(set))
	}
	if pods == nil {
		return "", err
	}
	return digest(pods), nil
}

func digest(parts ...any) string {
	text, _ := json.Marshal(parts) // they came from JSON
	return fmt.Sprintf("%.8x", sha256.Sum256(text))
}
