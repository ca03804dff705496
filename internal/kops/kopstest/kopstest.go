// Package kopstest writes state stores as kops does, for tests.
package kopstest

import (
	"context"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"strings"

	"github.com/prusik-k8s/prusik/internal/blob"
	"github.com/prusik-k8s/prusik/internal/pki"
)

// Failer is what is told of an error, such as a test.
type Failer interface {
	Helper()
	Fatal(args ...any)
}

// Cluster is one cluster's folder.
type Cluster struct {
	T    Failer
	Root blob.Bucket
	Name string
}

// Put writes a file.
func (c Cluster) Put(key, content string) {
	c.T.Helper()
	if _, err := blob.Write(context.Background(), c.Root, c.Name+"/"+key, []byte(content), blob.Any); err != nil {
		c.T.Fatal(err)
	}
}

// PutManifest writes a Cluster, and the InstanceGroups that follow it.
func (c Cluster) PutManifest(text string) {
	documents := strings.Split(text, "---\n")
	c.Put("config", documents[0])
	for n, group := range documents[1:] {
		c.Put(fmt.Sprint("instancegroup/group-", n), group)
	}
}

// NewPair returns an authority with a key as kops makes them: RSA, in PKCS #1.
func NewPair(t Failer, name string) pki.Pair {
	t.Helper()
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		t.Fatal(err)
	}
	pair, err := pki.Adopt(name, pki.Pair{Key: string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}))})
	if err != nil {
		t.Fatal(err)
	}
	return pair.Pair
}

// PutKeyset writes a keyset's bundle.
func (c Cluster) PutKeyset(name, primary string, pairs ...pki.Keypair) {
	text := fmt.Sprintf("apiVersion: kops.k8s.io/v1alpha2\nkind: Keyset\nmetadata:\n  creationTimestamp: null\n  name: %s\nspec:\n  keys:\n", name)
	for _, pair := range pairs {
		text += fmt.Sprintf("  - id: %q\n    privateMaterial: %s\n    publicMaterial: %s\n", pair.ID, encoded(pair.Key), encoded(pair.Certificate))
		if !pair.Trusted() {
			text += "    distrustTimestamp: \"2021-06-01T00:00:00Z\"\n"
		}
	}
	c.Put("pki/private/"+name+"/keyset.yaml", text+fmt.Sprintf("  primaryId: %q\n  type: Keypair\n", primary))
}

// PutSecret writes a secret.
func (c Cluster) PutSecret(name, value string) {
	c.Put("secrets/"+name, fmt.Sprintf(`{"Data":%q}`, encoded(value)))
}

// PutBackup writes a gzipped snapshot as etcd-manager does.
func (c Cluster) PutBackup(name, etcdVersion, snapshot string) {
	c.Put("backups/etcd/main/"+name+"/etcd.backup.gz", snapshot)
	c.Put("backups/etcd/main/"+name+"/_etcd_backup.meta",
		fmt.Sprintf(`{"etcdVersion":%q,"timestamp":"1700000000","clusterSpec":{"memberCount":1,"etcdVersion":%[1]q}}`, etcdVersion))
}

func encoded(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
