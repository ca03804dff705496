package cluster

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"os"
	"os/user"
	"strings"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"github.com/prusik-k8s/prusik/internal/ahead"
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

// check refuses a bare address, to which client-go would speak plain HTTP and present no credential.
func (a Access) check() error {
	if u, err := url.Parse(a.Server); a.Server != "" && (err != nil || u.Host == "" || u.Scheme != "https" && u.Scheme != "http") {
		return fmt.Errorf("--api-server %q is not a URL such as https://127.0.0.1:8443", a.Server)
	}
	return nil
}

// Export says what to write into a kubeconfig.
type Export struct {
	Access
	// Admin is the lifetime of a new admin credential. With none, the context uses User, or the user it had.
	Admin time.Duration
	User  string
	// Plugin has kubectl ask this program for a credential.
	Plugin bool
	// Internal names the API as instances do.
	Internal bool
}

func (c *Cluster) restConfig(ctx context.Context, access Access) (*rest.Config, error) {
	if err := access.check(); err != nil {
		return nil, err
	}
	config := api.NewConfig()
	var err error
	if access.UseKubeconfig {
		config, err = (&clientcmd.ClientConfigLoadingRules{Precedence: pathOptions(access.Kubeconfig).GetLoadingPrecedence()}).Load()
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
	result.Host = strings.TrimRight(cmp.Or(access.Server, result.Host), "/") // probes append their paths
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
	if err := export.check(); err != nil {
		return false, err
	}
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
	return config.AuthInfos[config.Contexts[c.Name].AuthInfo] != nil, saveKubeconfig(paths, config)
}

func (c *Cluster) fill(ctx context.Context, config *api.Config, export Export) error {
	cloud, err := c.cloud(ctx)
	if err != nil {
		return err
	}
	readKeys := ahead.Start(func() (pki.Keys, error) { return c.operatorKeys(ctx) })
	apiName := revision.APIName(c.Set.Cluster)
	server := export.Server
	switch {
	case server != "":
	case export.Internal:
		server = "https://" + apiName
	default:
		server, err = cloud.Endpoint(ctx)
	}
	keys, keysErr := readKeys()
	if err := cmp.Or(keysErr, err); err != nil {
		return err
	}
	// Entries that exist keep what the user has added, such as a proxy or a namespace.
	cluster, context := cmp.Or(config.Clusters[c.Name], api.NewCluster()), cmp.Or(config.Contexts[c.Name], api.NewContext())
	cluster.Server, cluster.TLSServerName = server, apiName
	cluster.CertificateAuthority, cluster.CertificateAuthorityData = "", []byte(keys.Kubernetes.Bundle)
	cluster.InsecureSkipTLSVerify = false // kubectl refuses it beside an authority
	context.Cluster, context.AuthInfo = c.Name, cmp.Or(export.User, context.AuthInfo, c.Name)
	config.Clusters[c.Name], config.Contexts[c.Name], config.CurrentContext = cluster, context, c.Name
	user := &api.AuthInfo{}
	switch {
	case export.Plugin:
		user.Exec = &api.ExecConfig{
			APIVersion: "client.authentication.k8s.io/v1beta1", InteractiveMode: api.NeverExecInteractiveMode,
			Args: []string{"helpers", "kubectl-auth", "--cluster=" + c.Name, "--state=" + c.store.URL},
		}
		user.Exec.Command, err = os.Executable()
	case export.Admin != 0:
		var admin pki.Pair
		admin, err = issueAdmin(keys, export.Admin)
		user.ClientCertificateData, user.ClientKeyData = []byte(admin.Certificate), []byte(admin.Key)
	default:
		return nil
	}
	context.AuthInfo, config.AuthInfos[c.Name] = c.Name, user
	return err
}

// AdminCredential issues one for the user who runs this program.
func (c *Cluster) AdminCredential(ctx context.Context, lifetime time.Duration) (pki.Pair, error) {
	keys, err := c.operatorKeys(ctx)
	if err != nil {
		return pki.Pair{}, err
	}
	return issueAdmin(keys, lifetime)
}

func issueAdmin(keys pki.Keys, lifetime time.Duration) (pki.Pair, error) {
	name := "kubecfg"
	if u, err := user.Current(); err == nil {
		name += "-" + u.Username
	}
	return keys.Kubernetes.Issue(pki.Admin(name, lifetime))
}
