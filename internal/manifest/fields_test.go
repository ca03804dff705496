package manifest

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "rewrite docs/fields.md")

func TestFieldsPageIsCurrent(t *testing.T) {
	const file = "../../docs/fields.md"
	page := fieldsPage()
	if *update {
		wantErrors(t, os.WriteFile(file, []byte(page), 0o644))
	}
	if string(must(os.ReadFile(file))) != page {
		t.Error("docs/fields.md differs from schema.txt; run go test ./internal/manifest -update")
	}
}

func TestFieldRows(t *testing.T) {
	types := parseSchema(`
		note idle it is idle
		refuse no it cannot be
		type Top flags
		  int maxPods grace=@grace
		  -> idle on local
		    Inner inner
		  -> no unless false
		    Inner whole
		type Inner
		  string a b
		  -> no on aws
		    []bool c`)
	var p pageWriter
	p.table("Top", types["Top"], "")
	equal(t, strings.Split(strings.TrimSpace(p.String()), "\n")[4:], []string{
		"| `grace` | int |  | honoured | honoured |",
		"| `inner.a`, `.b` | string |  | honoured | no effect: it is idle |",
		"| `inner.c` | list of bool |  | refused: it cannot be | no effect: it is idle |",
		"| `maxPods` | int | `--max-pods` | honoured | honoured |",
		"| `whole` | block |  | refused unless false: it cannot be | the same |",
	})
}

const fieldsIntroduction = `# Fields

Every field of a [manifest](manifests.md), by its v1alpha2 name, and what each provider does with it. A field that has
no effect is reported, and the cluster is applied. One that is refused can be stored, but the cluster cannot be applied.
So is any provider but these two.

A block with one verdict is one row. In "unless false", a block counts as its field ` + "`enabled`" + `. A count is a whole
number from 0, a quantity is written as in ` + "`100m` or `1Gi`" + `, and an amount is a number or a percentage.

` + "`go test ./internal/manifest -update`" + ` writes this page from [schema.txt](../internal/manifest/schema.txt).
`

func fieldsPage() string {
	var p pageWriter
	p.WriteString(fieldsIntroduction)
	p.table("Metadata", schema()["Metadata"], "metadata")
	for _, kind := range []string{KindCluster, KindInstanceGroup, KindSSHCredential} {
		p.table(kind, schema()[kind].at("spec"), "spec")
	}
	for i := 0; i < len(p.components); i++ { // a component may name another
		p.table(p.components[i].name, p.components[i], "")
	}
	return p.String()
}

type pageWriter struct {
	strings.Builder
	components []*valueType // blocks of flags, which get tables of their own
	rows       []fieldRow
}

type fieldRow struct {
	parent string
	names  []string
	cells  [4]string // type, flag, aws, local
}

func (p *pageWriter) table(title string, t *valueType, path string) {
	p.rows = nil
	p.collect(t, path, nil)
	columns := []string{"Field", "Type", "Flag", CloudAWS, CloudLocal}
	line := func(cells []string) {
		if !t.flags {
			cells = slices.Delete(slices.Clone(cells), 2, 3)
		}
		fmt.Fprintf(p, "| %s |\n", strings.Join(cells, " | "))
	}
	fmt.Fprintf(p, "\n## %s\n\n", title)
	line(columns)
	line(slices.Repeat([]string{"---"}, len(columns)))
	for _, row := range p.rows {
		separator := "`, `."
		if row.parent == "" {
			separator = "`, `"
		}
		line(append([]string{"`" + child(row.parent, strings.Join(row.names, separator)) + "`"}, row.cells[:]...))
	}
}

// collect adds the rows for the fields of t. As in judge, the outermost verdict is the one that counts.
func (p *pageWriter) collect(t *valueType, path string, outer verdicts) {
	for _, name := range slices.Sorted(slices.Values(t.fieldNames())) {
		f, all := t.field(name), verdicts{}
		maps.Copy(all, f.verdicts)
		maps.Copy(all, outer)
		inner, at := f.typ, child(path, name)
		if inner.shape == listShape {
			inner, at = inner.elem, at+"[]"
		}
		_, onAWS := all[CloudAWS]
		_, onLocal := all[CloudLocal]
		typ := typeWords(f.typ)
		switch {
		case onAWS && onLocal || len(inner.fields) == 0:
		case inner.flags:
			typ = fmt.Sprintf("[%s](#%s)", inner.name, strings.ToLower(inner.name))
			if !slices.Contains(p.components, inner) {
				p.components = append(p.components, inner)
			}
		default:
			p.collect(inner, at, all)
			continue
		}
		p.add(path, f, typ, all)
	}
}

// add puts a field in the row of a sibling of which the same is said, or else in a new one.
func (p *pageWriter) add(parent string, f *field, typ string, all verdicts) {
	cells := [4]string{typ, "", "honoured", "honoured"}
	if f.required {
		cells[0] += ", required"
	}
	if name := f.commandLineFlag(); name != "" {
		cells[1] = "`" + name + "`"
	}
	for i, provider := range []string{CloudAWS, CloudLocal} {
		if v, judged := all[provider]; judged {
			cells[2+i] = v.summary()
		}
	}
	if cells[2] == cells[3] && len(all) > 0 {
		cells[3] = "the same"
	}
	if i := slices.IndexFunc(p.rows, func(r fieldRow) bool { return r.parent == parent && r.cells == cells }); i >= 0 {
		p.rows[i].names = append(p.rows[i].names, f.name)
		return
	}
	p.rows = append(p.rows, fieldRow{parent, []string{f.name}, cells})
}

func typeWords(t *valueType) string {
	switch t.shape {
	case listShape:
		return "list of " + typeWords(t.elem)
	case mapShape:
		return "map of " + typeWords(t.elem)
	case blockShape:
		return "block"
	case anyShape:
		return "any"
	}
	switch t.name {
	case "enum":
		return "`" + strings.Join(t.words, "`, `") + "`"
	case "ref":
		return "string"
	case "source":
		return "cidr or prefix list"
	}
	return t.name
}
