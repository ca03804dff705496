package cli

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"
)

// inFolderWith moves the test to a new folder that holds these files.
func (t *terminal) inFolderWith(files map[string]string) {
	t.Chdir(t.TempDir())
	for name, text := range files {
		if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

func (t *terminal) prints(command, want string) {
	t.Helper()
	if got := t.run(0, command); got != want {
		t.Errorf("prusik %s prints\n%s\nwant\n%s", command, got, want)
	}
}

func TestTemplates(t *testing.T) {
	term := newTerminal(t)
	term.inFolderWith(map[string]string{
		"values/1.yaml":    "account: 123456789012\nweb: {size: 2, zones: [a, b], labels: {tier: web}}\n",
		"values/2.yaml":    "\ufeffweb: {size: 3}\r\n",
		"parts/deep/label": "name: {{ .clusterName | upper }}\n\n{{ ToYaml .web.labels }}",
		"t/1.yaml":         "size: {{ .web.size }} # {{ .account }}\nlabels:\n  {{ include \"label\" . | indent 2 }}",
		"t/2.yaml":         "{{ if false }}nothing{{ end }}",
		"t/3.yaml":         "{{ range .web.zones }}zone: {{ . }}\r\n---\r\n{{ end }}",
		"kinds":            "{{ kindOf .a }} {{ kindOf .b }} {{ .c }}",
		"missing":          "\n{{ .absent }}",
		"loop/self":        `{{ include "self" . }}`,
	})
	const all = "toolbox template a.k8s.local --template t --values values --snippets parts"
	term.prints(all+" --set web.zones={}", "size: 3 # 123456789012\nlabels:\n  name: A.K8S.LOCAL\n\n  tier: web\n---\nzone: \r\n---\r\n")
	const formatted = "labels:\n  name: B\n  tier: web\nsize: 5\n---\nzone: a\n---\nzone: b\n"
	term.prints(all+" --format-yaml --set web.size=5,clusterName=b", formatted)
	term.run(0, all+" --format-yaml --set web.size=5,clusterName=b --output out.yaml", "--output is now --out")
	term.run(1, "toolbox template --template missing --out out.yaml", "missing:2", `no entry for key "absent"`)
	if got, _ := os.ReadFile("out.yaml"); string(got) != formatted {
		t.Errorf("out.yaml holds %q", got)
	}

	term.prints("toolbox template --template kinds --set a=1,c={x,y} --set-string b=1", "int64 string [x y]\n")
	term.prints("toolbox template --template missing --fail-on-missing=false", "\n<no value>\n")
	term.prints("toolbox template --name a --config-value clusterName", "a\n")
	term.prints("toolbox template --config-value absent", "null\n")
	term.run(1, "toolbox template", "--template is required")
	term.run(1, "toolbox template --template nowhere", "nowhere: no such file")
	term.run(1, "toolbox template --template t --set a", "--set a")
	term.run(1, "toolbox template --template t --values kinds", "reading the values in kinds")
	term.run(1, "toolbox template a --template t --values values", `there is no snippet "label"`)
	term.run(1, "toolbox template --template loop --snippets loop", "without end")
}

func TestTemplatesAskTheChannel(t *testing.T) {
	term := newTerminal(t)
	file, err := filepath.Abs(channelFile)
	if err != nil {
		t.Fatal(err)
	}
	term.inFolderWith(map[string]string{
		"t": `{{ ChannelRecommendedKopsKubernetesVersion }} {{ ChannelRecommendedKubernetesUpgradeVersion "1.33.4" }} ` +
			`{{ ChannelRecommendedKubernetesUpgradeVersion "1.33.20" }} {{ ChannelRecommendedImage "aws" "1.34" .arch }}`,
	})
	term.prints("toolbox template --template t --set arch=amd64 --channel "+file, "1.35.6 1.33.9 1.33.20 "+nobleImage+"\n")
	term.run(1, "toolbox template --template t --set arch=s390x --channel "+file, "the channel has no s390x image")
	term.run(1, "toolbox template --template t", "channel stable is not at hand")
}

func TestSchemaIsPrinted(t *testing.T) {
	term := newTerminal(t)
	var schema struct{ Definitions map[string]any }
	if err := json.Unmarshal([]byte(term.run(0, "toolbox schema", "draft-07")), &schema); err != nil || schema.Definitions["GroupSpec"] == nil {
		t.Errorf("the schema has no GroupSpec: %v", err)
	}
	term.run(1, "toolbox schema extra", "unknown command")
}
