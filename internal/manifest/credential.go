package manifest

import (
	"errors"
	"strings"

	"golang.org/x/crypto/ssh"
)

// Credential returns a cluster's SSHCredential for a public key.
func Credential(cluster, publicKey string) (*Objects, error) {
	publicKey = strings.TrimSpace(publicKey)
	if Fingerprint(publicKey) == "" {
		return nil, errors.New("that is not a public key in OpenSSH's format, such as ~/.ssh/id_ed25519.pub")
	}
	object, errs := fromBlock(block{
		"apiVersion": apiVersion, "kind": KindSSHCredential,
		"metadata": block{"name": "admin", "labels": block{ClusterLabel: cluster}}, "spec": block{"publicKey": publicKey},
	})
	objects := &Objects{}
	objects.Add(object)
	return objects, errs.err()
}

// Fingerprint returns the name that kops and EC2 give a public key, or "" if the text is none.
func Fingerprint(publicKey string) string {
	key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(publicKey))
	if err != nil {
		return ""
	}
	return ssh.FingerprintLegacyMD5(key)
}
