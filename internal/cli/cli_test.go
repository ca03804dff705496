package cli

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/prusik-k8s/prusik/internal/blob/blobtest"
	"github.com/prusik-k8s/prusik/internal/harness"
)

type terminal struct {
	*testing.T
	stdin string
}

func newTerminal(t *testing.T) *terminal {
	for name, value := range map[string]string{
		"PRUSIK_OFFLINE": "1", "PRUSIK_STATE_STORE": "", "KOPS_STATE_STORE": "", "KOPS_CLUSTER_NAME": "", "KUBE_EDITOR": "",
		"HOME": t.TempDir(), "XDG_STATE_HOME": t.TempDir(), "KUBECONFIG": filepath.Join(t.TempDir(), "config"), "PRUSIK_CACHE": t.TempDir(), "TMPDIR": t.TempDir(),
	} {
		t.Setenv(name, value)
	}
	return &terminal{T: t}
}

// run checks a command's exit status and that it prints each of the wanted texts. It returns the standard output.
func (t *terminal) run(status int, command string, wanted ...string) string {
	t.Helper()
	var out, errOut bytes.Buffer
	got := Run(t.Context(), strings.Fields(command), strings.NewReader(t.stdin), &out, &errOut)
	all := out.String() + errOut.String()
	if got != status {
		t.Fatalf("prusik %s exited with %d, want %d:\n%s", command, got, status, all)
	}
	for _, text := range wanted {
		if !strings.Contains(all, text) {
			t.Errorf("prusik %s does not say %q:\n%s", command, text, all)
		}
	}
	return out.String()
}

var shop = harness.Small("shop.k8s.local", "1.33.4").Manifest()

func TestManifestCommands(t *testing.T) {
	for name, store := range map[string]func(*testing.T) string{
		"default": func(*testing.T) string { return "" },
		"S3":      func(t *testing.T) string { return "s3://" + blobtest.Moto(t) + "/team" },
	} {
		t.Run(name, func(t *testing.T) {
			url := store(t)
			term := newTerminal(t)
			t.Setenv("KOPS_STATE_STORE", url)
			manifestCommands(term)
		})
	}
}

func manifestCommands(t *terminal) {
	t.stdin = shop
	t.run(1, "get clusters", "no clusters found")
	t.run(1, "replace -f -", "nothing was stored")
	t.run(0, "create -f -", "Created cluster/shop.k8s.local", "Created instancegroup/web")
	t.run(1, "create -f -", "already exists")
	t.run(0, "get clusters", "shop.k8s.local\tlocal\tzone-a")
	t.run(1, "get ig", "--name is required")
	t.Setenv("KOPS_CLUSTER_NAME", "shop.k8s.local")
	t.run(0, "get ig", "ControlPlane")
	t.run(1, "get all other.k8s.local", "KOPS_CLUSTER_NAME names shop.k8s.local")

	t.stdin = t.run(0, "get ig web -o yaml")
	t.run(0, "edit ig web --set spec.maxSize=7")
	t.run(0, "get ig web -o json", `"maxSize": 7`, `"generation": 2`)
	t.run(1, "replace -f -", "generation")
	t.run(0, "replace --force -f -")

	t.run(0, "upgrade cluster", "No upgrade required")
	t.run(0, "upgrade cluster --kubernetes-version 1.34.3", "1.33.4\t1.34.3", "Must specify --yes to perform upgrade")
	t.run(0, "get cluster -o yaml", "kubernetesVersion: 1.33.4")
	t.run(0, "upgrade cluster --kubernetes-version v1.34.3 --yes")
	t.run(0, "get -oyaml", "kubernetesVersion: 1.34.3", "name: web")
	t.run(1, "upgrade cluster --kubernetes-version 1.99.0 --yes", "1.17 to 1.37")
	t.run(1, "update cluster", "make setup")
	t.run(1, "rolling-update cluster", "update cluster shop.k8s.local --yes")

	t.run(0, "create ig spare --edit=false")
	t.run(0, "delete ig spare", "Must specify --yes")
	t.run(0, "delete ig spare --yes")
	t.run(1, "get ig spare", "no instance group")
	t.run(0, "delete cluster", "Must specify --yes")
	t.run(0, "delete cluster --yes", "Deleted cluster")
	t.run(1, "get cluster", "not found")
}

func TestABadFileGetsAllItsErrorsAndStoresNothing(t *testing.T) {
	term := newTerminal(t)
	term.stdin = strings.NewReplacer("networkCIDR:", "networkCDIR:", "minSize: 2, maxSize: 2, subnets: [zone-a]", "minSize: 2, maxSize: 2, subnets: [zone-x]").Replace(shop)
	term.run(1, "create -f -", "stdin:7: spec.networkCDIR", "networkCIDR", `zone-x`)
	term.run(1, "get clusters", "no clusters found")
}

func TestDeletingAFilePassesOverNothing(t *testing.T) {
	term := newTerminal(t)
	term.run(0, "create cluster a.k8s.local")
	term.stdin = "{apiVersion: kops.k8s.io/v1alpha2, kind: InstanceGroup, metadata: {name: nodes-local-a}, spec: {role: Node, subnets: [local-a]}}"
	term.run(1, "delete -f - --yes", "nothing was deleted", "which cluster this belongs to")
	term.stdin = "{apiVersion: kops.k8s.io/v1alpha2, kind: SSHCredential, metadata: {labels: {kops.k8s.io/cluster: a.k8s.local}}, spec: {publicKey: ssh-ed25519 AAAA}}"
	term.run(0, "create -f -")
	term.run(0, "delete -f -", "Must specify --yes")
	term.run(0, "get a.k8s.local -o yaml", "SSHCredential")
	term.run(0, "delete -f - --yes", "Deleted the SSH public key")
	term.lacks(term.run(0, "get a.k8s.local -o yaml"), "SSHCredential")
}

func TestEditor(t *testing.T) {
	term := newTerminal(t)
	term.run(0, "create cluster a.k8s.local --master-count 3 --node-count 4 --set spec.kubelet.maxPods=20")
	term.run(0, "get ig --name a.k8s.local", "control-plane-local-a-3")
	t.Setenv("EDITOR", "sed -i s/maxPods:.20/maxPods:\\ 30/")
	term.run(0, "edit cluster a.k8s.local")
	term.run(0, "edit cluster a.k8s.local", "no changes made")
	t.Setenv("EDITOR", "sed -i s/maxPods/maxPod/")
	term.run(1, "edit cluster a.k8s.local", "spec.kubelet.maxPod", "Your edit is kept in")
	t.Setenv("EDITOR", "sed -i s/name:.a.k8s.local/name:\\ b.k8s.local/")
	term.run(1, "edit cluster a.k8s.local", "must hold Cluster a.k8s.local")
	term.run(0, "get cluster a.k8s.local -o yaml", "maxPods: 30")
}

func TestMistakesAreNotSuccess(t *testing.T) {
	term := newTerminal(t)
	for command, want := range map[string]string{
		"update":                              "prusik update cluster",
		"update clustr":                       "unknown command",
		"create clustr":                       "unknown command",
		"create -f missing.yaml":              "missing.yaml",
		"delete cluster --yes":                "--name is required",
		"get clusters -o wide":                "table, yaml or json",
		"get clusters --state /var/lib/state": "file://DIR",
		"get cluster ../../format":            "format",
	} {
		term.run(1, command, want)
	}
	term.run(0, "create cluster a.k8s.local --dry-run -o yaml", "kind: InstanceGroup")
	term.run(1, "get clusters", "no clusters found")
}

func TestCorpusIncidentsComeBackWhole(t *testing.T) {
	corpus := os.Getenv("PRUSIK_CORPUS")
	if corpus == "" {
		t.Skip("PRUSIK_CORPUS is not set")
	}
	files, _ := filepath.Glob(filepath.Join(corpus, "manifests/incidents/*.yaml"))
	if len(files) == 0 {
		t.Fatal("the corpus has no incidents")
	}
	for _, file := range files {
		term := newTerminal(t)
		term.run(0, "create -f "+file)
		text, _ := os.ReadFile(file)
		written := documents(t, string(text))
		name := strings.Fields(term.run(0, "get clusters"))[3]
		printed := documents(t, term.run(0, "get -o yaml --name "+name))
		for id, spec := range written {
			if !bytes.Equal(spec, printed[id]) {
				t.Errorf("%s: %s was\n%s\nand is\n%s", file, id, spec, printed[id])
			}
		}
	}
}

// documents returns each object's spec, as JSON with sorted keys.
func documents(t *testing.T, text string) map[string]json.RawMessage {
	specs := map[string]json.RawMessage{}
	for document := range strings.SplitSeq(text, "---\n") {
		var object struct {
			Kind     string
			Metadata struct{ Name string }
			Spec     json.RawMessage
		}
		if err := yaml.Unmarshal([]byte(document), &object); err != nil {
			t.Fatal(err)
		}
		if object.Kind != "" {
			specs[object.Kind+"/"+object.Metadata.Name] = object.Spec
		}
	}
	return specs
}
