package upstream

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"text/template"

	"github.com/Masterminds/sprig/v3"
	"helm.sh/helm/v3/pkg/chart/loader"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/prusik-k8s/prusik/internal/addon"
)

// Helm's engine links a Kubernetes client and a schema compiler, whose start-up would double that of every command.
// The charts are pinned, so this gives their templates just what they use, and a test compares the result with Helm's.

// chart renders a release that is a Helm chart, as if it were installed in kube-system under a name.
func (j job) chart(name string, s settings) (addon.Objects, error) {
	texts, err := j.expand(name, s)
	if err != nil {
		return nil, err
	}
	var all addon.Objects
	for _, file := range slices.Sorted(maps.Keys(texts)) {
		objects, err := addon.Decode(texts[file])
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
		all = append(all, objects...)
	}
	return all, nil
}

// expand returns the text of each of a chart's YAML files.
func (j job) expand(name string, s settings) (map[string]string, error) {
	chart, err := loader.Load(j.path)
	if err != nil {
		return nil, err
	}
	values, err := s.values()
	if err != nil {
		return nil, err
	}
	files := chartFiles{}
	for _, f := range chart.Files {
		files[f.Name] = f.Data
	}
	all := newTemplates()
	for _, t := range chart.Templates {
		if _, err := all.New(path.Join(chart.Name(), t.Name)).Parse(string(t.Data)); err != nil {
			return nil, err
		}
	}
	version := "v" + j.Version.String()
	scope := map[string]any{
		"Chart": chart.Metadata, "Values": chartValues(layOver(chart.Values, values)), "Files": files,
		"Release": map[string]any{"Name": name, "Namespace": metav1.NamespaceSystem, "Service": "Helm"},
		"Capabilities": map[string]any{
			"KubeVersion": map[string]string{"Version": version, "GitVersion": version},
			"APIVersions": served,
		},
	}
	texts := map[string]string{}
	for _, t := range slices.Backward(chart.Templates) { // Helm's order, which counts where a template changes the values.
		file := path.Join(chart.Name(), t.Name)
		scope["Template"] = map[string]string{"Name": file, "BasePath": path.Join(chart.Name(), "templates")}
		if texts[file], err = all.include(file, scope); err != nil {
			return nil, err
		}
	}
	for _, definition := range chart.CRDObjects() {
		texts[definition.Filename] = string(definition.File.Data)
	}
	maps.DeleteFunc(texts, func(file, _ string) bool { return path.Ext(file) != ".yaml" })
	return texts, nil
}

// layOver changes the defaults to the values that are given, at any depth.
func layOver(defaults, given map[string]any) map[string]any {
	if defaults == nil {
		return given
	}
	for key, value := range given {
		if inner, ok := value.(map[string]any); ok {
			below, _ := defaults[key].(map[string]any)
			value = layOver(below, inner)
		}
		defaults[key] = value
	}
	return defaults
}

type apiVersions []string

// served are those of every supported release that the charts ask about.
var served = apiVersions{"v1", "apps/v1", "policy/v1", "policy/v1/PodDisruptionBudget"}

func (a apiVersions) Has(version string) bool { return slices.Contains(a, version) }

type chartValues map[string]any

func (v chartValues) AsMap() map[string]any { return v }

type chartFiles map[string][]byte

func (f chartFiles) Get(name string) string { return string(f[name]) }

// templates are a chart's, which can call each other.
type templates struct{ *template.Template }

func newTemplates() templates {
	all := templates{template.New("").Option("missingkey=zero")}
	all.Funcs(sprig.TxtFuncMap()).Funcs(template.FuncMap{
		"include": all.include,
		"tpl": func(text string, scope any) (string, error) {
			if _, err := all.New(text).Parse(text); err != nil {
				return "", err
			}
			return all.include(text, scope)
		},
		"required": func(complaint string, value any) (any, error) {
			if value == nil || value == "" {
				return nil, errors.New(complaint)
			}
			return value, nil
		},
		"lookup": func(...string) map[string]any { return map[string]any{} }, // Nothing depends on the live cluster.
		"toYaml": func(value any) (string, error) {
			text, err := yaml.Marshal(value)
			return strings.TrimSuffix(string(text), "\n"), err
		},
		"fromYaml": fromYAML[map[string]any], "fromYamlArray": fromYAML[[]any],
	})
	return all
}

func (all templates) include(name string, scope any) (string, error) {
	var text strings.Builder
	err := all.ExecuteTemplate(&text, name, scope)
	return strings.ReplaceAll(text.String(), "<no value>", ""), err
}

func fromYAML[T any](text string) (value T, err error) {
	err = yaml.Unmarshal([]byte(text), &value)
	return value, err
}
