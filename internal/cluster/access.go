package cluster

import (
	"cmp"
	"context"
	"fmt"
	"os/user"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"github.com/prusik-k8s/prusik/internal/kube"
	"github.com/prusik-k8s/prusik/internal/pki"
	"github.com/prusik-k8s/prusik/internal/revision"
)

// ownLifetime outlasts any roll. The credential is never written down, and ends with the process.
const ownLifetime = 30 * 24 * time.Hour

// Access says how to reach the API. By default that is through the provider's endpoint,
// with a credential made from the store's keys.
type Access struct {
	// Server overrides the endpoint.
	Server string
	// UseKubeconfig takes endpoint and credential from the context named after the cluster.
	UseKubeconfig bool
	// Kubeconfig overrides the file in which that context is.
	Kubeconfig string
}

// Export says what to write into a kubeconfig.
type Export struct {
	Access
	// Admin is the lifetime of a new admin credential. With none, the context uses User, or the user it had.
	Admin time.Duration
	User  string
	// Internal names the API as instances do.
	Internal bool
}

func (c *Cluster) restConfig(ctx context.Context, access Access) (*rest.Config, error) {
	config := api.NewConfig()
	var err error
	if access.UseKubeconfig {
		config, err = pathOptions(access.Kubeconfig).GetStartingConfig()
	} else {
		err = c.fill(ctx, config, Export{Access: access, Admin: ownLifetime})
	}
	if err != nil {
		return nil, err
	}
	overrides := &clientcmd.ConfigOverrides{}
	result, err := clientcmd.NewNonInteractiveClientConfig(*config, c.Name, overrides, nil).ClientConfig()
	if err != nil {
		return nil, fmt.Errorf("using context %s: %w", c.Name, err)
	}
	result.Host = cmp.Or(access.Server, result.Host)
	return result, nil
}

func (c *Cluster) client(ctx context.Context, access Access) (*kube.Client, error) {
	config, err := c.restConfig(ctx, access)
	if err != nil {
		return nil, err
	}
	return kube.New(config)
}

// ExportKubeconfig adds the cluster to the user's kubeconfig and makes it current.
// It reports whether the context has a credential.
func (c *Cluster) ExportKubeconfig(ctx context.Context, export Export) (hasUser bool, err error) {
	paths := pathOptions(export.Kubeconfig)
	config, err := paths.GetStartingConfig()
	if err != nil {
		return false, err
	}
	if export.User != "" && config.AuthInfos[export.User] == nil {
		return false, fmt.Errorf("the kubeconfig has no user %q", export.User)
	}
	if err := c.fill(ctx, config, export); err != nil {
		return false, err
	}
	return config.AuthInfos[config.Contexts[c.Name].AuthInfo] != nil, clientcmd.ModifyConfig(paths, *config, true)
}

func (c *Cluster) fill(ctx context.Context, config *api.Config, export Export) error {
	cloud, err := c.cloud(ctx)
	if err != nil {
		return err
	}
	keys, err := c.Files.Keys().Read(ctx)
	if err != nil {
		return err
	}
	apiName := revision.APIName(c.Set.Cluster)
	server := export.Server
	switch {
	case server != "":
	case export.Internal:
		server = "https://" + apiName
	default:
		if server, err = cloud.Endpoint(ctx); err != nil {
			return err
		}
	}
	// Entries that exist keep what the user has added, such as a proxy or a namespace.
	cluster, context := cmp.Or(config.Clusters[c.Name], api.NewCluster()), cmp.Or(config.Contexts[c.Name], api.NewContext())
	cluster.Server, cluster.TLSServerName = server, apiName
	cluster.CertificateAuthority, cluster.CertificateAuthorityData = "", []byte(keys.Kubernetes.Certificate)
	context.Cluster, context.AuthInfo = c.Name, cmp.Or(export.User, context.AuthInfo, c.Name)
	config.Clusters[c.Name], config.Contexts[c.Name], config.CurrentContext = cluster, context, c.Name
	if export.Admin == 0 {
		return nil
	}
	name := "kubecfg"
	if u, err := user.Current(); err == nil {
		name += "-" + u.Username
	}
	admin, err := keys.Kubernetes.Issue(pki.Admin(name, export.Admin))
	context.AuthInfo = c.Name
	config.AuthInfos[c.Name] = &api.AuthInfo{ClientCertificateData: []byte(admin.Certificate), ClientKeyData: []byte(admin.Key)}
	return err
}

// forgetKubeconfig removes a deleted cluster from the user's kubeconfig, if its entry trusts this authority.
// A cluster of the same name in another store keeps its entry.
func forgetKubeconfig(name, ca string) error {
	paths := pathOptions("")
	config, err := paths.GetStartingConfig()
	if err != nil || config.Clusters[name] == nil || string(config.Clusters[name].CertificateAuthorityData) != ca {
		return err
	}
	delete(config.Clusters, name)
	delete(config.Contexts, name)
	delete(config.AuthInfos, name)
	if config.CurrentContext == name {
		config.CurrentContext = ""
	}
	return clientcmd.ModifyConfig(paths, *config, true)
}

// CurrentContext returns the name of the cluster that kubectl points at, or "".
func CurrentContext() string {
	config, err := pathOptions("").GetStartingConfig()
	if err != nil || config.Contexts[config.CurrentContext] == nil {
		return ""
	}
	return config.Contexts[config.CurrentContext].Cluster
}

func pathOptions(file string) *clientcmd.PathOptions {
	paths := clientcmd.NewDefaultPathOptions()
	paths.LoadingRules.ExplicitPath = file
	return paths
}
