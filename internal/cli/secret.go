package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/prusik-k8s/prusik/internal/cluster"
	"github.com/prusik-k8s/prusik/internal/revision"
)

func (a *app) createSecretCommand() *cobra.Command {
	var kinds []*cobra.Command
	for _, kind := range [][2]string{
		{revision.DockerConfig, "Give every kubelet credentials for registries"},
		{revision.EncryptionConfig, "Give the API server the keys that encrypt Secrets, for spec.encryptionConfig"},
	} {
		var file string
		var force bool
		cmd := a.onCluster(kind[0], kind[1], func(ctx context.Context, c *cluster.Cluster) error {
			content, err := a.readFile(file)
			if err == nil {
				err = c.PutSecret(ctx, kind[0], content, force)
			}
			if err == nil {
				a.sayf("Stored secret %s. It reaches instances with: prusik reconcile cluster %s --yes", kind[0], c.Name)
			}
			return err
		})
		cmd.Flags().StringVarP(&file, "filename", "f", "", "file with the secret, or - for standard input")
		cmd.Flags().BoolVar(&force, "force", false, "replace the secret if it exists")
		_ = cmd.MarkFlagRequired("filename")
		kinds = append(kinds, cmd)
	}
	return verb("secret", "Add a secret", append(kinds, unsupported("ciliumpassword", "create Cilium's IPsec keys as a Secret with kubectl"))...)
}

func (a *app) getSecretsCommand() *cobra.Command {
	var output string
	cmd := a.onNamed("secrets [NAME...]", "Show the names of secrets, or with -o plaintext their values", func(ctx context.Context, c *cluster.Cluster, names []string) error {
		secrets, err := c.Secrets(ctx)
		if err != nil {
			return err
		}
		if names, err = chosen(names, secrets, "secret"); err != nil {
			return err
		}
		switch format(output) {
		case asTable:
			return list(a, asTable, names, "NAME", func(name string) []string { return []string{name} })
		case "plaintext":
			for _, name := range names {
				if _, err := a.out.Write(secrets[name]); err != nil {
					return err
				}
			}
			return nil
		}
		return fmt.Errorf("secrets are not printed as %s: use table or plaintext", output)
	})
	cmd.Aliases = []string{"secret"}
	cmd.Flags().StringVarP(&output, "output", "o", string(asTable), "table or plaintext")
	return cmd
}

func (a *app) deleteSecretCommand() *cobra.Command {
	return &cobra.Command{Use: "secret NAME...", Short: "Delete secrets", Args: cobra.MinimumNArgs(1), RunE: func(cmd *cobra.Command, names []string) error {
		c, err := a.open(cmd.Context(), nil)
		if err != nil {
			return err
		}
		return c.DeleteSecrets(cmd.Context(), names)
	}}
}
