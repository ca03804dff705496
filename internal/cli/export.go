package cli

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	authv1 "k8s.io/client-go/pkg/apis/clientauthentication/v1beta1"

	"github.com/prusik-k8s/prusik/internal/cluster"
)

func (a *app) exportCommand() *cobra.Command {
	var export cluster.Export
	var all bool
	cmd := a.onCluster("kubeconfig", "Add a cluster to the kubeconfig and make it current", func(ctx context.Context, c *cluster.Cluster) error {
		return a.exportKubeconfig(ctx, c, export)
	})
	one := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		switch {
		case !all:
			return one(cmd, args)
		case len(args) > 0:
			return errors.New("give a cluster or --all, not both")
		}
		return a.exportAll(cmd.Context(), export)
	}
	cmd.Aliases = []string{"kubecfg"}
	exportFlags(cmd, &export)
	cmd.Flags().StringVar(&export.Server, "api-server", "", "URL of the API, in place of the cluster's endpoint")
	cmd.Flags().StringVar(&export.Kubeconfig, "kubeconfig", "", "file to write (default $KUBECONFIG, or ~/.kube/config)")
	cmd.Flags().BoolVar(&export.Plugin, "auth-plugin", false, "have kubectl ask prusik for a short credential each time, instead of storing one")
	cmd.Flags().BoolVar(&all, "all", false, "export every cluster of the store that runs")
	cmd.MarkFlagsMutuallyExclusive("auth-plugin", "admin", "user")
	return cmd
}

func (a *app) exportAll(ctx context.Context, export cluster.Export) error {
	s, err := a.store(ctx)
	if err != nil {
		return err
	}
	names, err := s.Names(ctx)
	errs, exported := []error{err}, false
	for _, name := range names {
		c, err := a.openIn(ctx, s, name)
		if err == nil && c.State.Founded {
			err, exported = a.exportKubeconfig(ctx, c, export), true
		}
		errs = append(errs, err)
	}
	if !exported {
		a.notef("nothing was exported: `prusik update cluster NAME --yes` starts a cluster of %s", s.URL)
	}
	return errors.Join(errs...)
}

func (a *app) exportKubeconfig(ctx context.Context, c *cluster.Cluster, export cluster.Export) error {
	hasUser, err := c.ExportKubeconfig(ctx, export)
	if err != nil {
		return err
	}
	a.sayf("prusik has set your kubectl context to %s", c.Name)
	if !hasUser {
		a.notef("the context has no credential; add one with `prusik export kubeconfig %s --admin`", c.Name)
	}
	return nil
}

// kubectlAuthCommand is the plugin behind --auth-plugin. Kubeconfigs from kops call it by the same name.
func (a *app) kubectlAuthCommand() *cobra.Command {
	var name, apiVersion string
	var lifetime time.Duration
	cmd := &cobra.Command{Use: "kubectl-auth", Short: "Print an admin credential for kubectl", Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error {
		a.name = name
		c, err := a.open(cmd.Context(), nil)
		if err != nil {
			return err
		}
		pair, err := c.AdminCredential(cmd.Context(), lifetime)
		if err != nil {
			return err
		}
		return printData(a, asJSON, authv1.ExecCredential{
			TypeMeta: metav1.TypeMeta{APIVersion: authv1.GroupName + "/" + apiVersion, Kind: "ExecCredential"},
			Status: &authv1.ExecCredentialStatus{
				ClientCertificateData: pair.Certificate, ClientKeyData: pair.Key, ExpirationTimestamp: new(metav1.NewTime(time.Now().Add(lifetime * 9 / 10))),
			},
		})
	}}
	cmd.Flags().StringVar(&name, "cluster", "", "name of the cluster")
	cmd.Flags().StringVar(&apiVersion, "api-version", "v1beta1", "version of client.authentication.k8s.io")
	cmd.Flags().DurationVar(&lifetime, "lifetime", time.Hour, "lifetime of the credential")
	_ = cmd.MarkFlagRequired("cluster")
	return cmd
}
