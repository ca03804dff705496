package e2e

import (
	"compress/gzip"
	"io"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/prusik-k8s/prusik/internal/blob"
	"github.com/prusik-k8s/prusik/internal/finding"
	"github.com/prusik-k8s/prusik/internal/harness"
	"github.com/prusik-k8s/prusik/internal/kops/kopstest"
	"github.com/prusik-k8s/prusik/internal/kube"
	"github.com/prusik-k8s/prusik/internal/pki"
	"github.com/prusik-k8s/prusik/internal/store"
)

const encryption = `{"apiVersion": "apiserver.config.k8s.io/v1", "kind": "EncryptionConfiguration", "resources": [{"resources": ["secrets"],
  "providers": [{"secretbox": {"keys": [{"name": "one", "secret": "MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3ODlhYmNkZWY="}]}}]}]}`

// kops cannot run here, so the original is a local cluster on kops's keys. Its snapshot is then filed as etcd-manager would.
func TestKopsClusterIsRebuiltBesideTheOriginal(t *testing.T) {
	shape := tiny(oldVersion)
	shape.Name = "old.k8s.local"
	dir := t.TempDir()
	theirs := kopstest.Cluster{T: t, Root: blob.OpenDir(dir), Name: shape.Name}
	theirs.PutManifest(strings.Replace(shape.Manifest(), "spec:\n", "spec:\n  encryptionConfig: true\n", 1))
	for _, name := range []string{pki.KubernetesCA, pki.ServiceAccount, pki.FrontProxyCA} {
		theirs.PutKeyset(name, "6982820025135291416230495506", pki.Keypair{ID: "6982820025135291416230495506", Pair: kopstest.NewPair(t, name)})
	}
	theirs.PutSecret("encryptionconfig", encryption)
	from := "--from=file://" + dir

	original := sandbox(t, shape.Name, "")
	original.prusik("import cluster --yes", from)
	original.boot()
	original.deploy("web", harness.Web, 3)
	original.kubectl("create", "secret", "generic", "card", "--from-literal=number=4111-1111")
	original.kubectl("-n", "kube-system", "create", "deployment", "dns-controller", "--image=absent", "--replicas=0")
	must(original.api.Core.Nodes().Create(t.Context(), &v1.Node{ObjectMeta: metav1.ObjectMeta{Name: "ip-172-20-33-205"}}, metav1.CreateOptions{}))
	user := must(harness.User(t.Context(), original.admin, "user"))
	original.prusik("delete instance --yes --soak 0s", original.instances("nodes")[0].ID) // any roll begins with a backup
	snapshot, _, err := blob.Read(t.Context(), original.files.Bucket, store.SnapshotKey(original.state().Roll.ID))
	check(err)
	if plain := string(must(io.ReadAll(must(gzip.NewReader(strings.NewReader(string(snapshot))))))); strings.Contains(plain, "4111-1111") {
		t.Error("the Secret is not encrypted")
	}
	theirs.PutBackup("2026-03-01T10:15:00Z-000007", "3.6.12", string(snapshot))

	c := sandbox(t, "new.k8s.local", "")
	importer := *c
	importer.Cluster = shape.Name
	importer.prusik("import cluster --yes --as", c.Cluster, from)
	c.boot()
	c.wantText(c.prusik("restore cluster --yes --backup 20260301T101500Z-kops"), "held until", "dns-controller")
	c.prusik("validate cluster --wait 3m")
	c.finds("doctor cluster", finding.Warning, finding.WorkloadsHeld)
	c.wantText(c.kubectl("get", "secret", "card", "-o", "go-template={{.data.number | base64decode}}"), "4111-1111")
	for _, i := range c.instances("") {
		if pods := c.kubectl("get", "pods", "-A", "-o", "name", "--field-selector", "spec.nodeName="+i.ID); pods != "" {
			t.Errorf("while workloads are held, %s has %s", i.ID, pods)
		}
	}
	c.wantText(c.exits(exitFailed, "rolling-update cluster --yes --force"), "cutover")

	c.wantText(c.prusik("cutover cluster"), "ip-172-20-33-205", "Must specify --yes")
	c.prusik("cutover cluster --yes")
	c.wantWhole(oldVersion, oldVersion)
	c.deploy("web", harness.Web, 3)
	earlier := rest.AnonymousClientConfig(c.admin)
	earlier.BearerToken = user.BearerToken
	if err := must(kube.New(earlier)).Core.RESTClient().Get().AbsPath("/api/v1/namespaces/default/services/web/proxy").Do(t.Context()).Error(); err != nil {
		t.Errorf("the token from before gets %v", err)
	}
	original.prusik("validate cluster --wait 3m")
	if _, err := original.api.Core.Secrets("default").Get(t.Context(), "card", metav1.GetOptions{}); err != nil {
		t.Error(err)
	}
}
