package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/prusik-k8s/prusik/internal/blob/blobtest"
	"github.com/prusik-k8s/prusik/internal/kops/kopstest"
)

func withShop(t *testing.T) *terminal {
	term := newTerminal(t)
	term.stdin = shop
	term.run(0, "create -f -")
	t.Setenv("KOPS_CLUSTER_NAME", "shop.k8s.local")
	return term
}

func (t *terminal) save(name, content string) string {
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestKeypairCommands(t *testing.T) {
	term := withShop(t)
	own := kopstest.NewPair(t, "corporate")
	cert, key := term.save("ca.crt", own.Certificate), term.save("ca.key", own.Key)
	term.run(1, "create keypair kubernetes-ca --primary --cert "+cert, "has no private key")
	term.run(1, "create keypair all --primary", "for one keyset")
	term.run(1, "create keypair kubelet", "uses no keyset", "kubernetes-ca")
	term.run(0, "create keypair kubernetes-ca --primary --cert "+cert+" --key "+key, "Created kubernetes-ca")
	term.run(0, "get keypairs kubernetes-ca -o yaml", "subject: CN=corporate", "isPrimary: true")
	old := strings.Trim(strings.TrimPrefix(keypairs(term, "kubernetes-ca"), "kubernetes-ca/"), "*")

	term.run(0, "promote keypair all", "No keypair needs to be changed")
	term.run(0, "create keypair all", "Created service-account", "reconcile cluster")
	term.run(1, "distrust keypair kubernetes-ca "+old, "is the primary")
	term.run(0, "promote keypair all", "Promoted kubernetes-ca", "Promoted etcd-clients-ca")
	term.run(0, "distrust keypair all", "Distrusted kubernetes-ca "+old)
	if got := keypairs(term, ""); strings.Count(got, "*") != 4 || strings.Count(got, "/") != 4 || strings.Contains(got, old) {
		t.Errorf("the keypairs are %s", got)
	}
	term.run(0, "get keypair --distrusted", "DISTRUSTED", old)
	term.run(1, "promote keypair kubernetes-ca "+old, "trust it first")
	term.run(0, "trust keypair kubernetes-ca "+old, "Trusted kubernetes-ca")
	term.run(1, "trust keypair kubernetes-ca 1", "no keypair 1")
	term.run(1, "rotate keypair", "does not exist in its cloud yet")
}

func TestSecretAndSSHKeyCommands(t *testing.T) {
	term := withShop(t)
	term.stdin = "hunter2: [unclosed"
	if output := term.run(1, "create secret dockerconfig -f -", "no JSON or YAML object"); strings.Contains(output, "hunter2") {
		t.Error(output)
	}
	term.stdin = `{"auths": {}}`
	term.run(0, "create secret dockerconfig -f -", "Stored secret")
	term.run(1, "create secret dockerconfig -f -", "--force")
	term.run(0, "create secret encryptionconfig -f - --force")
	term.run(1, "create secret ciliumpassword -f -", "not supported")
	term.run(0, "get secrets", "NAME\ndockerconfig\nencryptionconfig\n")
	term.run(0, "get secret dockerconfig -oplaintext", term.stdin)
	term.run(1, "get secrets -o yaml", "not printed as yaml")
	term.run(0, "edit cluster --set spec.encryptionConfig=true")
	term.run(1, "delete secret dockerconfig encryptionconfig", "could not be read")
	term.run(0, "delete secret dockerconfig")
	term.run(1, "get secret dockerconfig", `no secret "dockerconfig"`)

	term.run(1, "create sshpublickey -i "+term.save("id", "-----BEGIN OPENSSH PRIVATE KEY-----"), "not a public key")
	term.run(0, "create sshpublickey --ssh-public-key "+term.save("id.pub", sshKey+"\r\n"))
	term.run(0, "create sshpublickey --pubkey "+term.save("id.pub", sshKey))
	term.run(0, "get ssh", "ID\n0f:a2:0a:d7:38:3e:65:45:08:6b:63:84:1c:ff:dc:ba\n")
	term.run(0, "get sshpublickeys -o json", `"publicKey": "`+sshKey+`"`)
	term.run(0, "delete sshpublickey")
	term.run(1, "delete sshpublickey", "has no SSH public key")
}

func TestWhatScriptsTypeForKops(t *testing.T) {
	term := withShop(t)
	const absent = "does not exist in its cloud yet"
	term.run(1, "rolling update cluster --master-interval=1m --fail-on-drain-error=false", absent, "--control-plane-interval has no effect")
	term.run(1, "update cluster --phase network --yes", "--phase is not supported")
	term.run(1, "update cluster --target terraform --out .", "--target terraform is not supported")
	term.run(1, "get clusters --full", "--full is not supported")
	term.run(1, "toolbox instance-selector big --vcpus 8", "is not supported")
	term.run(1, "cutover cluster", "holds no workloads")
	term.run(1, "doctor cluster", absent)
	term.run(0, "export kubecfg --all")
	term.run(0, "get clusters --logtostderr --vmodule=a=1 -v2", "shop.k8s.local")
	term.run(0, "version --server", "Client version: ", "Last applied server version: none")
	term.run(0, "completion bash", "__start_prusik")
	term.run(0, "__complete validate cluster s", "shop.k8s.local\n")
	term.run(0, "delete cluster --wait 1m", "Must specify --yes")

	defer func(name string) { os.Args[0] = name }(os.Args[0])
	os.Args[0] = "/usr/local/bin/kops"
	term.run(0, "completion zsh", "#compdef kops")
}

func TestConfigFileNamesTheStore(t *testing.T) {
	term := newTerminal(t)
	dir := t.TempDir()
	config := term.save(".kops.yaml", "KOPS_STATE_STORE: file://"+dir+"/\n")
	term.run(1, "get clusters --config "+config, "state store file://"+dir+"\n")
	term.run(1, "get clusters --config absent.yaml", "absent.yaml is not used")
	t.Setenv("HOME", filepath.Dir(config))
	term.run(1, "get clusters", dir)
	t.Setenv("KOPS_STATE_STORE", "file:///nowhere")
	term.run(1, "get clusters", "/nowhere")
}

func TestVerbosityLogsCallsWithoutSecrets(t *testing.T) {
	url := "s3://" + blobtest.Moto(t)
	term := newTerminal(t)
	t.Setenv("KOPS_STATE_STORE", url)
	term.stdin = shop
	term.run(0, "create -f -")
	var log strings.Builder
	Run(t.Context(), strings.Fields("create secret dockerconfig shop.k8s.local -f - -v 10"), strings.NewReader(`{"password": "hunter2"}`), &log, &log)
	if text := log.String(); !strings.Contains(text, `S3 PutObject /`) || !strings.Contains(text, "secrets.json") || strings.Contains(text, "hunter2") || strings.Contains(text, "Credential") {
		t.Error(text)
	}
}
