package manifest

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/prusik-k8s/prusik/internal/input"
)

// The limits that manifests have beyond those of any YAML file. They bound printing, and the checks that compare each with each.
const (
	maxObjects = 1000
	maxValues  = 200_000
	maxItems   = 2000
	// maxPath is above the longest key of a label or a tag, at the deepest field.
	maxPath = 512
)

// Decode reads the YAML or JSON documents in data and checks each against the schema. file is used in messages.
//
// The error is an [Errors] with every mistake. Even then Decode returns what it could read, so that [Merge] or
// [Set.Validate] can add their findings in the same run; such objects lack their bad values and must not be stored.
func Decode(file string, data []byte) (*Objects, error) {
	nodes, errs := parse(file, data, input.Documents(data, maxValues))
	if len(nodes) > maxObjects {
		return &Objects{}, Errors{{File: file, Line: nodes[maxObjects].Line, Message: fmt.Sprintf("holds more than %d objects; split the file", maxObjects)}}
	}
	return decodeObjects(file, nodes, errs)
}

func decodeObjects(file string, nodes []*yaml.Node, errs Errors) (*Objects, error) {
	objects := &Objects{}
	for _, n := range nodes {
		object, more := decodeObject(file, n)
		if errs = append(errs, more...); len(errs) > maxMistakes {
			return &Objects{}, errs.err() // what was not read would be missed, in further errors
		}
		objects.Add(object)
	}
	if len(nodes) == 0 && len(errs) == 0 {
		errs = Errors{{File: file, Message: "holds no objects"}}
	}
	return objects, errs.err()
}

// parse returns a node for each object in the documents of data, up to the first error.
func parse(file string, data []byte, documents iter.Seq2[*yaml.Node, error]) ([]*yaml.Node, Errors) {
	var nodes []*yaml.Node
	for root, err := range documents {
		switch limit, passed := errors.AsType[input.LimitError](err); {
		case passed:
			return nodes, Errors{{File: file, Line: limit.Line, Message: limit.Reason}}
		case err != nil:
			return nodes, Errors{syntaxError(file, data, err)}
		case root.Kind == yaml.SequenceNode: // as get -o json prints several objects
			nodes = append(nodes, root.Content...)
		case !isNull(root):
			nodes = append(nodes, root)
		}
	}
	return nodes, nil
}

// syntaxError lifts the line out of the parser's message, which is the only place that has it. It quotes that line and
// the one before, because the cause is often invisible in an editor: a tab, or a no-break space from a web page.
func syntaxError(file string, data []byte, err error) Error {
	e := Error{File: file, Message: strings.TrimPrefix(err.Error(), "yaml: ")}
	lines := strings.Split(string(data), "\n")
	near := lines[0] // the parser gives no line for the first
	if place, rest, ok := strings.Cut(e.Message, ": "); ok {
		if line, err := strconv.Atoi(strings.TrimPrefix(place, "line ")); err == nil {
			end := min(line, len(lines))
			near = strings.Join(lines[max(0, end-2):end], "\n")
			e.Line, e.Message = line, fmt.Sprintf("%s, near %.160q", rest, near)
			near += "\n" + lines[min(end, len(lines)-1)] // for some mistakes the parser names the line before
		}
	}
	e.Message = "not valid YAML: " + e.Message
	if strings.Contains(e.Message, "UTF-8") {
		e.Line = 1 + slices.IndexFunc(lines, func(line string) bool { return !utf8.ValidString(line) })
		e.Message += "; save the file as UTF-8"
	} else if i := slices.IndexFunc(slips, func(s slip) bool { return s.in(near) }); i >= 0 {
		e.Message += "; " + slips[i].advice
	}
	return e
}

// A slip is a common cause of a syntax error, which the parser's own words do not name.
type slip struct {
	in     func(text string) bool
	advice string
}

var slips = []slip{
	{matcher("(?m)^\\s*```"), "remove Markdown's ``` lines"},
	{matcher(`\x{a0}`), "replace the no-break space with a plain one"},
	{matcher(`(?m)^ *\t`), "indent with spaces, not tabs"},
	{matcher(`\{\{`), "if this is a template, render it with prusik toolbox template"},
	{matcher(`(?m)^\s*//`), "JSON has no comments"},
	{matcher(`(?m)^(\{.*)?\}\s*\n\{`), "put several JSON objects in one array"},
}

// decodeObject returns a nil object if n is of no known kind.
func decodeObject(file string, n *yaml.Node) (Object, Errors) {
	d := newDecoder(file, "")
	d.lines[""] = n.Line
	var version string
	if d.kind, version = d.identify(resolve(n)); d.kind == "" {
		return nil, d.errs
	}
	if version == v1alpha3 {
		n = d.fromV1alpha3(n)
	}
	d.root = d.block(resolve(n), schema()[d.kind], "")
	d.root["apiVersion"], d.root["kind"] = apiVersion, d.kind
	if d.Name() == "" && !d.flawed("metadata.name") {
		d.fail("metadata.name", "is required")
	}
	if label := d.clusterLabel(); label != "" {
		if _, err := schema()["Metadata"].field("name").typ.scalar(textNode(label)); err != nil {
			d.fail(clusterLabelPath, "%v", err)
		}
	}
	for i := range d.errs {
		d.errs[i].Object = d.id()
	}
	return d.object(), d.errs
}

// identify returns the kind and version of the object in n. The kind is "" if this package cannot read the object.
func (d *decoder) identify(n *yaml.Node) (kind, version string) {
	if n.Kind != yaml.MappingNode {
		d.fail("", "want an object with apiVersion, kind, metadata and spec, not %s", describe(n))
		return "", ""
	}
	header := map[string]string{}
	if line := secondHeader(n); line > 0 {
		d.failAt(line, "", "another object starts here; put a line with --- before it")
		return "", ""
	}
	// The object is read again in full, so a decoder of its own keeps errors from being reported twice.
	for _, e := range newDecoder("", "").entries(n, schema()[KindCluster], "") {
		header[e.key], d.lines[e.key] = e.value.Value, e.line
	}
	kind, err := parseWord(header["kind"], []string{KindCluster, KindInstanceGroup, KindSSHCredential})
	if header["kind"] == "" {
		d.fail("kind", "is required: Cluster, InstanceGroup or SSHCredential")
	} else if err != nil {
		d.fail("kind", "%v", err)
	}
	switch version = header["apiVersion"]; version {
	case apiVersion, "kops/v1alpha2", v1alpha3:
	case "":
		d.fail("apiVersion", "is required: %s", apiVersion)
	default:
		d.fail("apiVersion", "%q is not supported; use %s", version, apiVersion)
		return "", "" // its fields would all be unknown
	}
	return kind, version
}

// secondHeader returns the line at which a mapping starts over, as it does in files that were joined with cat; or else 0.
func secondHeader(n *yaml.Node) int {
	seen, line := map[string]int{}, 0
	for pair := range slices.Chunk(n.Content, 2) {
		if seen[pair[0].Value]++; seen[pair[0].Value] == 2 && line == 0 {
			line = pair[0].Line
		}
	}
	if seen["kind"] < 2 || seen["spec"] < 2 {
		return 0
	}
	return line
}

// fromBlock decodes an object that was built in memory.
func fromBlock(root block) (Object, Errors) {
	return decodeObject("", toNode(root))
}

func describe(n *yaml.Node) string {
	switch {
	case n.Kind == yaml.MappingNode:
		return "a mapping"
	case n.Kind == yaml.SequenceNode:
		return "a list"
	case isNull(n):
		return "an empty value"
	}
	return fmt.Sprintf("%.60q", n.Value)
}
