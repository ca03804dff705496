package kube

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net/http"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"

	"github.com/prusik-k8s/prusik/internal/finding"
	"github.com/prusik-k8s/prusik/internal/finding/doctor"
	"github.com/prusik-k8s/prusik/internal/pki"
)

// ProbePath needs a credential, authorization and a quorum of etcd, and its answer is small.
const ProbePath = "/api/v1/namespaces/kube-system"

// Try makes one request. If TLS or the credential is in the way, it also looks at who ends TLS there.
func (c *Client) Try(ctx context.Context, credential, clusterCA string) doctor.Path {
	p := doctor.Path{Credential: credential, URL: c.config.Host, Expires: pki.Expiry(string(c.config.CertData))}
	p.Err = c.Core.RESTClient().Get().AbsPath(ProbePath).Timeout(5 * time.Second).MaxRetries(0).Do(ctx).Error()
	if apierrors.IsForbidden(p.Err) && !strings.Contains(p.Err.Error(), "system:anonymous") {
		p.Err = nil // the server knows who this is, which is all that is asked
	}
	if p.Rejected = Rejected(p.Err); p.Rejected && !p.Expires.IsZero() || finding.OfConnection(p.Err) == finding.APIUntrusted {
		meet(ctx, c.config, clusterCA, &p)
	}
	return p
}

// meet makes a handshake that trusts anybody, and so presents no credential.
func meet(ctx context.Context, config *rest.Config, clusterCA string, p *doctor.Path) {
	var met doctor.Path
	transport := freshTransport(config, &tls.Config{
		ServerName: config.ServerName, InsecureSkipVerify: true,
		VerifyConnection: func(state tls.ConnectionState) error {
			leaf := state.PeerCertificates[0]
			if _, err := leaf.Verify(x509.VerifyOptions{Roots: pki.Pool(clusterCA)}); errors.As(err, new(x509.UnknownAuthorityError)) {
				met.Stranger = leaf.Issuer.String()
			}
			return nil
		},
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
			met.AsksForCertificate = true
			return &tls.Certificate{}, nil
		},
	})
	request, err := http.NewRequestWithContext(ctx, http.MethodHead, config.Host, nil)
	if err != nil {
		return
	}
	if response, err := (&http.Client{Transport: transport, Timeout: 5 * time.Second}).Do(request); err == nil {
		_ = response.Body.Close()
		p.Stranger, p.AsksForCertificate = met.Stranger, met.AsksForCertificate
	}
}
