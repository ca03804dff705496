package upstream

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path"
	"reflect"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/engine"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/prusik-k8s/prusik/internal/addon"
)

// static reads a release that is a file of objects.
func (j job) static() (addon.Objects, error) {
	text, err := os.ReadFile(j.path)
	if err != nil {
		return nil, err
	}
	return addon.Decode(string(text))
}

// settings are a chart's values by their dotted paths, or a program's flags or variables.
// One that is nil or "" is left to its maker's default.
type settings map[string]any

// given returns the settings that have a value, with pointers followed.
func (s settings) given() map[string]any {
	given := map[string]any{}
	for key, value := range s {
		if v := reflect.Indirect(reflect.ValueOf(value)); v.IsValid() && value != "" {
			given[key] = v.Interface()
		}
	}
	return given
}

// text returns the settings that have a value, as a program reads them.
func (s settings) text() map[string]string {
	text := map[string]string{}
	for key, value := range s.given() {
		text[key] = fmt.Sprint(value)
	}
	return text
}

// ifSet leaves a zero to the maker's default.
func ifSet[T comparable](value T) any {
	if value == *new(T) {
		return nil
	}
	return value
}

// values nests the settings, in the types that a values file would give.
func (s settings) values() (map[string]any, error) {
	var flat map[string]any
	text, err := json.Marshal(s.given())
	if err == nil {
		err = json.Unmarshal(text, &flat)
	}
	nested := map[string]any{}
	for key, value := range flat {
		if value != nil && err == nil {
			err = unstructured.SetNestedField(nested, value, strings.Split(key, ".")...)
		}
	}
	return nested, err
}

// chart renders a release that is a Helm chart, as if it were installed in kube-system under a name.
func (j job) chart(name string, s settings) (addon.Objects, error) {
	chart, err := loader.Load(j.path)
	if err != nil {
		return nil, err
	}
	values, err := s.values()
	if err != nil {
		return nil, err
	}
	server := chartutil.DefaultCapabilities.Copy()
	server.KubeVersion = chartutil.KubeVersion{Version: "v" + j.Version.String(), Major: "1", Minor: fmt.Sprint(j.Version.Minor)}
	server.APIVersions = chartutil.VersionSet{"v1", "apps/v1", "policy/v1", "policy/v1/PodDisruptionBudget"} // Helm's own list has retired ones
	options := chartutil.ReleaseOptions{Name: name, Namespace: metav1.NamespaceSystem, Revision: 1, IsInstall: true}
	scope, err := chartutil.ToRenderValues(chart, values, options, server)
	if err != nil {
		return nil, err
	}
	files, err := engine.Render(chart, scope)
	if err != nil {
		return nil, err
	}
	for _, definition := range chart.CRDObjects() {
		files[definition.Filename] = string(definition.File.Data)
	}
	var all addon.Objects
	for _, file := range slices.Sorted(maps.Keys(files)) {
		if path.Ext(file) != ".yaml" {
			continue
		}
		objects, err := addon.Decode(files[file])
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
		all = append(all, objects...)
	}
	return all, nil
}
