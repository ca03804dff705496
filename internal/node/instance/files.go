package instance

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/prusik-k8s/prusik/internal/pki"
	"github.com/prusik-k8s/prusik/internal/revision"
)

// WriteFiles writes files that only root may read, each in one step.
func WriteFiles(files map[string][]byte) error {
	for path, content := range files {
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return err
		}
		// They are all made again at boot, so they need not wait for the disk.
		if err := os.WriteFile(path+".new", content, 0o600); err != nil {
			return err
		}
		if err := os.Rename(path+".new", path); err != nil {
			return err
		}
	}
	return nil
}

// Kubeconfig returns the files of a program's kubeconfig. The credential is a file of its own,
// which clients read again when it is renewed.
func Kubeconfig(program, server string, credential pki.Pair) map[string][]byte {
	path := revision.Kubeconfig(program)
	config := fmt.Sprintf(`apiVersion: v1
kind: Config
current-context: default
clusters: [{name: default, cluster: {server: %q, certificate-authority: %q}}]
users: [{name: default, user: {client-certificate: %[3]q, client-key: %[3]q}}]
contexts: [{name: default, context: {cluster: default, user: default}}]
`, server, revision.CAFile, path+".pem")
	return map[string][]byte{path: []byte(config), path + ".pem": credential.PEM()}
}
