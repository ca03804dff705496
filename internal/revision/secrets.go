package revision

import (
	"errors"

	"github.com/prusik-k8s/prusik/internal/manifest"
)

// The secrets that instances use.
const (
	DockerConfig     = "dockerconfig"
	EncryptionConfig = "encryptionconfig"
)

// addSecrets makes files of them, so that a change is staged, proven and undone like any other.
func (n *Node) addSecrets(spec manifest.ClusterSpec, secrets map[string][]byte) error {
	if content, has := secrets[DockerConfig]; has {
		n.Custom.Files = append(n.Custom.Files, File{Path: "/var/lib/kubelet/config.json", Mode: "0600", Content: content})
	}
	if n.ControlPlane == nil || !spec.EncryptionConfig || n.ControlPlane.APIServer.Flags == nil {
		return nil
	}
	content, has := secrets[EncryptionConfig]
	if !has {
		return errors.New("spec.encryptionConfig needs its secret: run `prusik create secret encryptionconfig -f FILE`")
	}
	n.Custom.Files = append(n.Custom.Files, File{Path: encryptionFile, Mode: "0600", Content: content})
	n.ControlPlane.APIServer.Flags["encryption-provider-config"] = []string{encryptionFile}
	return nil
}
