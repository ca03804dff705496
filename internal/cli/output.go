package cli

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/pflag"
	"sigs.k8s.io/yaml"

	"github.com/prusik-k8s/prusik/internal/manifest"
)

// format is the value of -o.
type format string

const (
	asTable format = "table"
	asYAML  format = "yaml"
	asJSON  format = "json"
)

func (f *format) String() string { return string(*f) }
func (*format) Type() string     { return "format" }

func (f *format) Set(value string) error {
	if *f = format(value); *f != asTable && *f != asYAML && *f != asJSON {
		return fmt.Errorf("use %s, %s or %s", asTable, asYAML, asJSON)
	}
	return nil
}

func formatFlag(flags *pflag.FlagSet, initial format) *format {
	flags.VarP(&initial, "output", "o", "table, yaml or json")
	return &initial
}

var oneCell = strings.NewReplacer("\t", " ", "\n", " ")

// table prints rows as kops does, since scripts cut them at tabs. A terminal gets spaces, which take less room.
func (a *app) table(header string, rows [][]string) {
	slices.SortFunc(rows, slices.Compare)
	w := tabwriter.NewWriter(a.out, 0, 8, 1, '\t', 0)
	if a.out.Width() > 0 {
		w.Init(a.out, 0, 8, 2, ' ', 0)
	}
	for _, row := range append([][]string{strings.Fields(header)}, rows...) {
		for n, cell := range row {
			row[n] = oneCell.Replace(cell)
		}
		fmt.Fprintln(w, strings.Join(row, "\t"))
	}
	_ = w.Flush()
}

// list prints items as a table of their rows, or as data.
func list[T any](a *app, f format, items []T, header string, row func(T) []string) error {
	if f != asTable {
		return printData(a, f, append([]T{}, items...)) // an empty list is [], not null
	}
	var rows [][]string
	for _, item := range items {
		rows = append(rows, row(item))
	}
	a.table(header, rows)
	return nil
}

func printData[T any](a *app, f format, value T) error {
	text, err := json.MarshalIndent(value, "", "  ")
	if err == nil && f == asYAML {
		text, err = yaml.JSONToYAML(text)
	}
	if err == nil {
		_, err = fmt.Fprintln(a.out, strings.TrimSuffix(string(text), "\n"))
	}
	return err
}

// printObjects prints manifests. In JSON, alone says that one object is not wrapped in an array.
func (a *app) printObjects(f format, objects []manifest.Object, alone bool) error {
	switch {
	case f != asJSON:
		_, err := a.out.Write(manifest.YAML(objects...))
		return err
	case alone && len(objects) == 1:
		return printData(a, f, objects[0])
	}
	return printData(a, f, append([]manifest.Object{}, objects...))
}

func objectsOf[T manifest.Object](items []T) []manifest.Object {
	objects := make([]manifest.Object, len(items))
	for n, item := range items {
		objects[n] = item
	}
	return objects
}

// indented prints pairs of a name and its details, aligned, under a heading.
func (a *app) indented(rows [][]string) {
	width := 0
	for _, row := range rows {
		if row[1] != "" {
			width = max(width, len(row[0]))
		}
	}
	for _, row := range rows {
		if row[1] == "" {
			a.say("  " + row[0])
		} else {
			a.out.Hang(fmt.Sprintf("  %-*s  ", width, row[0]), strings.TrimRight(row[1], " "))
		}
	}
}
