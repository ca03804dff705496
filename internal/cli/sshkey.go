package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/prusik-k8s/prusik/internal/cluster"
	"github.com/prusik-k8s/prusik/internal/manifest"
)

var sshKeyAliases = []string{"sshpublickey", "ssh"}

func (a *app) createSSHKeyCommand() *cobra.Command {
	var file string
	cmd := a.onCluster("sshpublickey", "Set the public key that may log in to instances", func(ctx context.Context, c *cluster.Cluster) error {
		if file == "" {
			return errors.New("give the key's file with -i")
		}
		key, err := a.readFile(file)
		if err != nil {
			return err
		}
		return c.PutSSHKey(ctx, string(key))
	})
	cmd.Flags().StringVarP(&file, "ssh-public-key", "i", "", "file with the public key")
	cmd.Flags().StringVar(&file, "pubkey", "", "")
	_ = cmd.Flags().MarkHidden("pubkey")
	return cmd
}

type sshKeyRow struct {
	ID        string `json:"id"`
	PublicKey string `json:"publicKey"`
}

func (a *app) getSSHKeys(_ context.Context, c *cluster.Cluster, f format) error {
	var rows []sshKeyRow
	for _, credential := range c.Set.Credentials {
		rows = append(rows, sshKeyRow{ID: manifest.Fingerprint(credential.Spec.PublicKey), PublicKey: credential.Spec.PublicKey})
	}
	return list(a, f, rows, "ID", func(r sshKeyRow) []string { return []string{r.ID} })
}

func (a *app) deleteSSHKeyCommand() *cobra.Command {
	return a.onCluster("sshpublickey", "Delete the public key", a.deleteSSHKey)
}

func (a *app) deleteSSHKey(ctx context.Context, c *cluster.Cluster) error {
	if err := c.DeleteSSHKey(ctx); err != nil {
		return err
	}
	a.sayf("Deleted the SSH public key of %s", c.Name)
	return nil
}
