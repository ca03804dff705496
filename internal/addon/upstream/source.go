package upstream

import (
	"encoding/json"
	"fmt"
	"os"
	"reflect"
	"strings"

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
