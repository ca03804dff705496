// Package kube is everything that prusik does through the Kubernetes API.
package kube

import (
	"context"
	"crypto/tls"
	"errors"
	"net/http"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	v1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"github.com/prusik-k8s/prusik/internal/trace"
)

// Client is the few API groups that prusik uses, on one connection.
type Client struct {
	Core         Core
	Coordination Coordination
	Discovery    Discovery
	Metadata     metadata.Interface
	Dynamic      dynamic.Interface

	config *rest.Config
}

// New returns a client. It connects only when it is used.
func New(config *rest.Config) (*Client, error) {
	config = rest.CopyConfig(config)
	config.QPS = -1 // callers bound their own concurrency, and the server has its priorities
	config.WarningHandlerWithContext = rest.NoWarnings{}
	config.UserAgent = "prusik"
	config.Wrap(trace.Kubernetes)
	config.ContentType, config.AcceptContentTypes = runtime.ContentTypeProtobuf, runtime.ContentTypeProtobuf+","+runtime.ContentTypeJSON
	shared, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	c := Client{config: config}
	var errs [5]error
	c.Core.apiGroup, errs[0] = newAPIGroup(*config, shared, v1.SchemeGroupVersion, v1.AddToScheme)
	c.Coordination.apiGroup, errs[1] = newAPIGroup(*config, shared, coordinationv1.SchemeGroupVersion, coordinationv1.AddToScheme)
	c.Discovery.apiGroup, errs[2] = newAPIGroup(*config, shared, discoveryv1.SchemeGroupVersion, discoveryv1.AddToScheme)
	c.Metadata, errs[3] = metadata.NewForConfigAndClient(config, shared)
	c.Dynamic, errs[4] = dynamic.NewForConfigAndClient(config, shared)
	return &c, errors.Join(errs[:]...)
}

// FreshConnections returns an HTTP client that makes a new connection for each request,
// as a newcomer must. An open connection hides what is wrong with the way in.
func FreshConnections(config *rest.Config) (*http.Client, error) {
	tlsConfig, err := rest.TLSConfigFor(config)
	if err != nil {
		return nil, err
	}
	transport, err := rest.HTTPWrappersForConfig(config, freshTransport(config, tlsConfig))
	return &http.Client{Transport: transport}, err
}

// freshTransport takes the same way as the client, which may be through a kubeconfig's proxy-url.
func freshTransport(config *rest.Config, tlsConfig *tls.Config) *http.Transport {
	transport := &http.Transport{TLSClientConfig: tlsConfig, DisableKeepAlives: true, Proxy: http.ProxyFromEnvironment}
	if config.Proxy != nil {
		transport.Proxy = config.Proxy
	}
	return transport
}

// Ready returns why the API server is not ready.
func (c *Client) Ready(ctx context.Context) error {
	return c.Core.RESTClient().Get().AbsPath("/readyz").Timeout(5 * time.Second).MaxRetries(0).Do(ctx).Error()
}

// Reachable returns at once why the API cannot be reached, where other requests would retry.
func (c *Client) Reachable(ctx context.Context) error {
	return c.Core.RESTClient().Get().AbsPath("/version").MaxRetries(0).Do(ctx).Error()
}

// Rejected reports whether the server refused the credential.
func Rejected(err error) bool { return apierrors.IsUnauthorized(err) || apierrors.IsForbidden(err) }

func ignoreNotFound(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
