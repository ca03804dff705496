// Package join is how an instance becomes a node: it proves who it is to a control-plane agent,
// which makes its Node and certifies keys that never leave the instance.
package join

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"strconv"
	"time"

	"github.com/prusik-k8s/prusik/internal/finding"
	"github.com/prusik-k8s/prusik/internal/node/instance"
	"github.com/prusik-k8s/prusik/internal/pki"
	"github.com/prusik-k8s/prusik/internal/revision"
	"github.com/prusik-k8s/prusik/internal/wire"
)

// Lifetime is that of a node's certificates. An instance can always prove itself again,
// so one that has expired costs nothing but a new request.
const Lifetime = 7 * 24 * time.Hour

// Request asks for certificates for these public keys.
type Request struct {
	Kubelet, KubeletServer, Proxy []byte
	// Proof covers the keys, so whoever replays it gets certificates that they cannot use.
	Proof string
}

// Grant holds the certificates, and the node's range of pod addresses.
type Grant struct {
	Kubelet, KubeletServer, Proxy string
	Pods                          netip.Prefix
}

const (
	joinCall      wire.Method[Request, Grant] = "/v1/join"
	gossipKeyCall wire.Method[string, []byte] = "/v1/gossip-key"
)

func (r Request) digest() []byte {
	sum := sha256.Sum256(fmt.Appendf(nil, "%s %x %x %x", joinCall, r.Kubelet, r.KubeletServer, r.Proxy))
	return sum[:]
}

// Credentials are a node's own.
type Credentials struct {
	Kubelet, KubeletServer, Proxy pki.Pair
	Pods                          netip.Prefix
}

// Obtain makes new keys and has them certified by the agent on a host.
func Obtain(ctx context.Context, i *instance.Instance, host string) (Credentials, error) {
	var keys [3]pki.Key
	var err error
	for n := range keys {
		if keys[n], err = pki.NewKey(); err != nil {
			return Credentials{}, err
		}
	}
	request := Request{Kubelet: keys[0].Public, KubeletServer: keys[1].Public, Proxy: keys[2].Public}
	if request.Proof, err = i.Cloud.Prove(ctx, request.digest()); err != nil {
		return Credentials{}, finding.IdentityRefused.Errorf("proving this instance's identity: %w", err)
	}
	grant, err := joinCall.Call(ctx, client(i.Node.Cluster, host), request)
	return Credentials{
		Kubelet:       pki.Pair{Certificate: grant.Kubelet, Key: keys[0].PEM},
		KubeletServer: pki.Pair{Certificate: grant.KubeletServer, Key: keys[1].PEM},
		Proxy:         pki.Pair{Certificate: grant.Proxy, Key: keys[2].PEM},
		Pods:          grant.Pods,
	}, withLink(err)
}

// GossipKey fetches the key that gossip is encrypted with from the agent on a host.
func GossipKey(ctx context.Context, i *instance.Instance, host string) ([]byte, error) {
	proof, err := i.Cloud.Prove(ctx, []byte(gossipKeyCall))
	if err != nil {
		return nil, finding.IdentityRefused.Errorf("proving this instance's identity: %w", err)
	}
	key, err := gossipKeyCall.Call(ctx, client(i.Node.Cluster, host), proof)
	return key, withLink(err)
}

// withLink tells a call that did not get through from one that was refused.
func withLink(err error) error {
	return cmp.Or(finding.OfConnection(err), finding.IdentityRefused).Wrap(err)
}

// client trusts only a server that has the API's certificate, which no worker can get.
func client(c revision.Cluster, host string) wire.Client {
	transport := &http.Transport{
		TLSClientConfig:   &tls.Config{RootCAs: pki.Pool(c.Trust.CA), ServerName: c.APIName},
		DialContext:       (&net.Dialer{Timeout: 6 * time.Second}).DialContext,
		DisableKeepAlives: true,
	}
	return wire.Client{
		HTTP: &http.Client{Transport: transport, Timeout: 30 * time.Second},
		URL:  "https://" + net.JoinHostPort(host, strconv.Itoa(revision.JoinPort)),
	}
}
