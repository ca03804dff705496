package template

import (
	"fmt"
	"math"

	"helm.sh/helm/v3/pkg/strvals"
	"sigs.k8s.io/yaml"

	"github.com/prusik-k8s/prusik/internal/input"
)

// Values merges the YAML in files or folders, and then assignments as Helm's --set and --set-string take them.
// What comes later wins.
func Values(paths, set, setString []string) (map[string]any, error) {
	files, err := readAll(paths)
	if err != nil {
		return nil, fmt.Errorf("reading the values: %w", err)
	}
	values := map[string]any{}
	for _, f := range files {
		var more map[string]any
		err := input.CheckYAML([]byte(f.text))
		if err == nil {
			err = yaml.Unmarshal([]byte(f.text), &more)
		}
		if err != nil {
			return nil, fmt.Errorf("reading the values in %s: %w", f.path, err)
		}
		merge(values, more)
	}
	keepDigits(values)
	for _, assignment := range set {
		if err := strvals.ParseInto(assignment, values); err != nil {
			return nil, fmt.Errorf("--set %s: %w", assignment, err)
		}
	}
	for _, assignment := range setString {
		if err := strvals.ParseIntoString(assignment, values); err != nil {
			return nil, fmt.Errorf("--set-string %s: %w", assignment, err)
		}
	}
	return values, nil
}

// merge joins mappings key by key. Any other value replaces the one before it.
func merge(values, more map[string]any) {
	for key, value := range more {
		old, wasMapping := values[key].(map[string]any)
		if inner, isMapping := value.(map[string]any); wasMapping && isMapping {
			merge(old, inner)
		} else {
			values[key] = value
		}
	}
}

// keepDigits turns large whole numbers into integers, or an account's ID would print as 1.23456789012e+11.
// Smaller ones stay floats, which is what templates written for kops compare them with.
func keepDigits(value any) any {
	switch value := value.(type) {
	case map[string]any:
		for key, inner := range value {
			value[key] = keepDigits(inner)
		}
	case []any:
		for i, inner := range value {
			value[i] = keepDigits(inner)
		}
	case float64:
		if math.Abs(value) >= 1e6 && value == float64(int64(value)) {
			return int64(value)
		}
	}
	return value
}
