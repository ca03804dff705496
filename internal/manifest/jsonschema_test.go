package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/prusik-k8s/prusik/internal/input"
)

// editorCheck returns a function that validates each object in a text, as an editor would.
func editorCheck(t *testing.T) func(text string) error {
	compiler := jsonschema.NewCompiler()
	document := must(jsonschema.UnmarshalJSON(bytes.NewReader(must(json.Marshal(JSONSchema())))))
	wantErrors(t, compiler.AddResource("manifest.json", document))
	compiled := must(compiler.Compile("manifest.json"))
	return func(text string) error {
		nodes, syntax := parse("", []byte(text), input.Documents([]byte(text), maxValues))
		errs := []error{syntax.err()}
		for _, n := range nodes {
			var value any
			errs = append(errs, n.Decode(&value))
			errs = append(errs, compiled.Validate(must(jsonschema.UnmarshalJSON(bytes.NewReader(must(json.Marshal(value)))))))
		}
		return errors.Join(errs...)
	}
}

func TestJSONSchemaTakesWhatLoads(t *testing.T) {
	check := editorCheck(t)
	for _, text := range []string{
		shop(), fixture("v1alpha3.yaml"), fixture("v1alpha2.yaml"),
		shop("failSwapOn: false", "failSwapOn: no", "maxSize: 5", `maxSize: "5"`, `"0.10"`, "0.10", "type: Private", "type: private"),
		inWeb("image:"),
		string(YAML(must(Generate(Options{Name: shopName, Zones: []string{"eu-west-1a"}, SSHPublicKey: "ssh-ed25519 AAAA"})).All()...)),
	} {
		decoded(text)
		wantErrors(t, check(text))
	}
}

func TestJSONSchemaFindsMistakes(t *testing.T) {
	check := editorCheck(t)
	for text, want := range map[string]string{
		inWeb("minSzie: 1"):                             "minSzie",
		inWeb("tenancy: alone"):                         "/spec/tenancy",
		shop("maxSize: 5", "maxSize: many"):             "/spec/maxSize",
		shop("maxSize: 5", "maxSize: -1"):               "/spec/maxSize",
		shop("failSwapOn: false", "failSwapOn: maybe"):  "/spec/kubelet/failSwapOn",
		shop("  role: Node\n", ""):                      "role",
		shop("172.20.32.0/19", "172.20.32.0"):           "/spec/subnets/0/cidr",
		shop("kind: Cluster", "kind: Clutser"):          "/kind",
		inCluster("networking: {kubenet: {}, cni: {}}"): "/spec/networking",
		inCluster("sshAccess: 192.0.2.0/24"):            "/spec/sshAccess",
	} {
		if err := check(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want a mistake at %s", err, want)
		}
	}
}

func TestJSONSchemaNamesOnlyRealFlags(t *testing.T) {
	text := string(must(json.Marshal(JSONSchema())))
	equal(t, strings.Contains(text, "The flag --max-pods."), true)
	equal(t, strings.Contains(text, "--"+NoFlag), false)
}

func TestJSONSchemaTakesTheCorpus(t *testing.T) {
	check, loaded := editorCheck(t), 0
	for _, file := range must(filepath.Glob(corpus(t, "manifests/*/*.yaml"))) {
		text := must(os.ReadFile(file))
		if _, err := Decode(file, text); err != nil {
			continue
		}
		loaded++
		if err := check(string(text)); err != nil {
			t.Errorf("%s: %v", file, err)
		}
	}
	t.Logf("validated %d files", loaded)
	equal(t, loaded > 0, true)
}
