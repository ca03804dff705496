package cluster

import (
	"context"
	"slices"
	"strings"
	"time"

	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"github.com/prusik-k8s/prusik/internal/pki"
	"github.com/prusik-k8s/prusik/internal/safefile"
)

// refreshKubeconfig gives the user's entry for the cluster the authorities as they are now, and signs its
// admin certificate again for the rest of its life. All else stays, the current context too.
func (c *Cluster) refreshKubeconfig(ctx context.Context) error {
	paths := pathOptions("")
	config, err := paths.GetStartingConfig()
	if err != nil || !trusts(config, c.Name, c.writer.Keys) {
		return err
	}
	keys, err := c.operatorKeys(ctx)
	if err != nil {
		return err
	}
	config.Clusters[c.Name].CertificateAuthorityData = []byte(keys.Kubernetes.Bundle)
	if user := config.AuthInfos[c.Name]; user != nil {
		if old := pki.Parse(string(user.ClientCertificateData)); old != nil && time.Until(old.NotAfter) > 0 {
			subject := pki.Subject{Name: old.Subject.CommonName, Groups: old.Subject.Organization, Client: true, Lifetime: time.Until(old.NotAfter)}
			pair, err := keys.Kubernetes.Issue(subject)
			if err != nil {
				return err
			}
			user.ClientCertificateData, user.ClientKeyData = []byte(pair.Certificate), []byte(pair.Key)
		}
	}
	return saveKubeconfig(paths, config)
}

// trusts tells a kubeconfig's entry for this cluster from one for a cluster of the same name in another store.
func trusts(config *api.Config, name string, ring pki.Keyring) bool {
	entry := config.Clusters[name]
	return entry != nil && slices.ContainsFunc(ring.Sets[pki.KubernetesCA].Pairs, func(pair pki.Keypair) bool {
		return strings.Contains(string(entry.CertificateAuthorityData), pair.Certificate)
	})
}

// forgetKubeconfig removes a deleted cluster from the user's kubeconfig.
func forgetKubeconfig(name string, ring pki.Keyring) error {
	paths := pathOptions("")
	config, err := paths.GetStartingConfig()
	if err != nil || !trusts(config, name, ring) {
		return err
	}
	delete(config.Clusters, name)
	delete(config.Contexts, name)
	delete(config.AuthInfos, name)
	if config.CurrentContext == name {
		config.CurrentContext = ""
	}
	return saveKubeconfig(paths, config)
}

// CurrentContext returns the name of the cluster that kubectl points at, or "".
func CurrentContext() string {
	config, err := pathOptions("").GetStartingConfig()
	if err != nil || config.Contexts[config.CurrentContext] == nil {
		return ""
	}
	return config.Contexts[config.CurrentContext].Cluster
}

// saveKubeconfig guards client-go's writes, which empty a file first.
func saveKubeconfig(paths *clientcmd.PathOptions, config *api.Config) error {
	return safefile.Rewrite(paths.GetLoadingPrecedence(), func() error { return clientcmd.ModifyConfig(paths, *config, true) })
}

func pathOptions(file string) *clientcmd.PathOptions {
	paths := clientcmd.NewDefaultPathOptions()
	paths.LoadingRules.ExplicitPath = file
	return paths
}
