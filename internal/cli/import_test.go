package cli

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prusik-k8s/prusik/internal/blob"
	"github.com/prusik-k8s/prusik/internal/blob/blobtest"
	"github.com/prusik-k8s/prusik/internal/kops/kopstest"
	"github.com/prusik-k8s/prusik/internal/pki"
	"github.com/prusik-k8s/prusik/internal/store"
)

const sshKey = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f operator"

func kopsStore(t *terminal, url string) kopstest.Cluster {
	t.Setenv("KOPS_STATE_STORE", url)
	s, err := store.Open(t.Context(), url)
	if err != nil {
		t.Fatal(err)
	}
	c := kopstest.Cluster{T: t.T, Root: s.Root, Name: "shop.example.com"}
	c.PutManifest(kopsCluster + "  masterPublicName: api.shop.example.com\n  longForgotten: true\n" + group("nodes", "role: Node"))
	return c
}

func contents(t *terminal, c kopstest.Cluster) map[string]string {
	files := map[string]string{}
	keys, _ := c.Root.List(t.Context(), c.Name+"/")
	for _, key := range keys {
		data, _, _ := blob.Read(t.Context(), c.Root, key)
		files[key] = string(data)
	}
	return files
}

// keypairs returns each as keyset/ID, with a star if it is the primary.
func keypairs(t *terminal, flags string) string {
	var rows []keypairRow
	if err := json.Unmarshal([]byte(t.run(0, "get keypairs -o json "+flags)), &rows); err != nil {
		t.Fatal(err)
	}
	var names []string
	for _, r := range rows {
		names = append(names, r.Name+"/"+r.ID+map[bool]string{true: "*"}[r.IsPrimary])
	}
	return strings.Join(names, " ")
}

func TestKopsStoreIsReadAndImported(t *testing.T) {
	for name, url := range map[string]func(*testing.T) string{
		"directory": func(t *testing.T) string { return "file://" + t.TempDir() },
		"S3":        func(t *testing.T) string { return "s3://" + blobtest.Moto(t) + "/team" },
	} {
		t.Run(name, func(t *testing.T) {
			url := url(t)
			term := newTerminal(t)
			readAndImport(term, kopsStore(term, url))
		})
	}
}

func readAndImport(t *terminal, c kopstest.Cluster) {
	t.run(1, "import cluster shop.example.com", "kops has no keys")
	pair := kopstest.NewPair(t.T, "kubernetes")
	c.PutKeyset("kubernetes-ca", "70", pki.Keypair{ID: "100", Pair: pair}, pki.Keypair{ID: "70", Pair: pair}, pki.Keypair{ID: "9", Pair: pair, Distrusted: time.Now()})
	c.PutKeyset("master", "", pki.Keypair{ID: "9", Pair: pair}, pki.Keypair{ID: "10", Pair: pki.Pair{Key: pair.Key}})
	c.PutSecret("dockerconfig", `{"auths": {}}`)
	c.Put("pki/ssh/public/admin/0123", sshKey+"\n")
	c.Put("cluster-completed.spec", "spec: {kubernetesVersion: v1.17.5, serviceClusterIPRange: 100.64.0.0/14, authorization: {alwaysAllow: {}}}")
	c.PutBackup("2023-11-14T22:13:20Z-000001", "3.5.9", "first")
	c.Put("backups/etcd/main/2023-11-14T22:28:20Z-000002/etcd.backup.gz", "still being written")
	before := contents(t, c)

	t.run(0, "get clusters", "shop.example.com\taws\teu-west-1a", "spec.longForgotten: unknown field")
	t.Setenv("KOPS_CLUSTER_NAME", c.Name)
	t.run(0, "get ig nodes -o yaml", "role: Node")
	t.run(0, "get secrets dockerconfig -o plaintext", `{"auths": {}}`)
	t.run(0, "get backups", "2023-11-14T22:13:20Z-000001")
	t.run(0, "check cluster --kubernetes-version 1.18.8", "no error")
	const theirs = "kubernetes-ca/9 kubernetes-ca/70* kubernetes-ca/100 service-account/9 service-account/10*"
	if got := keypairs(t, "--distrusted"); got != theirs {
		t.Errorf("the keypairs are %s", got)
	}
	for _, command := range []string{"edit cluster --set spec.channel=alpha", "update cluster --yes", "delete cluster --yes", "get instances", "create keypair all"} {
		t.run(1, command, "kops runs cluster shop.example.com", "import cluster")
	}

	const command = "import cluster --as next.example.com --set spec.channel=alpha"
	t.run(0, command, "Must specify --yes", "serviceAccountIssuer=https://api.internal.shop.example.com", "backup 2023-11-14T22:13:20Z-000001", "longForgotten")
	t.run(1, "get --name next.example.com", "not found")
	t.run(0, command+" --yes", "Imported.")
	t.run(0, "import cluster --as next.example.com", "nothing new")
	if after := contents(t, c); !maps.Equal(before, after) {
		t.Errorf("kops's files are now %v", slices.Sorted(maps.Keys(after)))
	}
	c.PutBackup("2023-11-14T22:43:20Z-000003", "3.5.9", "later")
	t.run(0, "import cluster --as next.example.com --yes", "as 20231114T224320Z-kops")

	t.Setenv("KOPS_CLUSTER_NAME", "next.example.com")
	t.run(0, "get -o yaml", "masterPublicName: api.next.example.com", "serviceClusterIPRange: 100.64.0.0/14", "alwaysAllow", "channel: alpha", sshKey)
	t.run(0, "get backups", "20231114T221320Z-kops", "20231114T224320Z-kops")
	t.run(0, "get secrets", "dockerconfig")
	if got := keypairs(t, "--distrusted kubernetes-ca service-account"); got != theirs {
		t.Errorf("the imported keypairs are %s", got)
	}
}

func TestLooseKeysOfOldStoresAreRead(t *testing.T) {
	term := newTerminal(t)
	c := kopsStore(term, "file://"+t.TempDir())
	pair := kopstest.NewPair(t, "kubernetes")
	for _, name := range []string{"ca/6500000000000000000000000001", "ca/900", "master/7"} {
		c.Put("pki/issued/"+name+".crt", pair.Certificate)
		c.Put("pki/private/"+name+".key", pair.Key)
	}
	c.PutBackup("2018-01-01T00:00:00Z-000001", "2.2.1", "old")
	term.run(0, "import cluster shop.example.com --yes", "etcd 2.2.1, which cannot be restored")
	if got := keypairs(term, "--name shop.example.com kubernetes-ca service-account"); got != "kubernetes-ca/900 kubernetes-ca/6500000000000000000000000001* service-account/7*" {
		t.Errorf("the keypairs are %s", got)
	}
	term.run(0, "edit cluster shop.example.com --set spec.channel=alpha")
	term.run(1, "import cluster other.example.com", "kops has no cluster")
}
