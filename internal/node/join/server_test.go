package join

import (
	"context"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"net/http/httptest"

	"github.com/prusik-k8s/prusik/internal/control"
	"github.com/prusik-k8s/prusik/internal/fleet"
	"github.com/prusik-k8s/prusik/internal/node/instance"
	"github.com/prusik-k8s/prusik/internal/pki"
	"github.com/prusik-k8s/prusik/internal/release"
	"github.com/prusik-k8s/prusik/internal/revision"
	"github.com/prusik-k8s/prusik/internal/wire"
)

// cloud vouches for one instance, whose proof is the digest itself.
type cloud struct {
	instance.Privileged
	caller fleet.Instance
}

func (c cloud) Verify(_ context.Context, proof string, digest []byte) (fleet.Instance, error) {
	if proof != string(digest) {
		return fleet.Instance{}, errors.New("bad proof")
	}
	return c.caller, nil
}

func (cloud) Route(context.Context, string, netip.Prefix) error { return nil }
func (cloud) ProviderID(i fleet.Instance) string                { return i.ID }

type nodes struct {
	created *v1.Node
}

func (*nodes) Get(_ context.Context, name string, _ metav1.GetOptions) (*v1.Node, error) {
	return nil, apierrors.NewNotFound(v1.Resource("nodes"), name)
}

func (n *nodes) Create(_ context.Context, node *v1.Node, _ metav1.CreateOptions) (*v1.Node, error) {
	node.Spec.PodCIDR, n.created = "100.96.1.0/24", node
	return node, nil
}

func TestJoin(t *testing.T) {
	ca, _ := pki.Generate(pki.KubernetesCA)
	keys := pki.Keys{Kubernetes: pki.Authority{Pair: ca.Pair}, Gossip: []byte("gossip")}
	key, _ := pki.NewKey()
	other, _ := pki.NewKey()
	request := Request{Kubelet: key.Public, KubeletServer: key.Public, Proxy: key.Public}
	request.Proof = string(request.digest())
	replayed := request
	replayed.Kubelet = other.Public

	for name, c := range map[string]struct {
		caller   fleet.Instance
		request  Request
		refusal  string
		unproven bool
	}{
		"in its group":       {caller: fleet.Instance{ID: "i-1", Revision: "1.33.4", InGroup: true}, request: request},
		"staged, its turn":   {caller: fleet.Instance{ID: "i-next", Revision: "1.33.4"}, request: request, unproven: true},
		"staged":             {caller: fleet.Instance{ID: "i-1", Revision: "1.33.4"}, request: request, refusal: "not its turn"},
		"ahead":              {caller: fleet.Instance{ID: "i-1", Revision: "1.34.3", InGroup: true}, request: request, refusal: "ahead"},
		"proof, another key": {caller: fleet.Instance{ID: "i-1", Revision: "1.33.4", InGroup: true}, request: replayed, refusal: "bad proof"},
	} {
		api := &nodes{}
		c.caller.Address = netip.MustParseAddr("10.0.0.7")
		grant, err := Server{Routed: true,
			Cloud: cloud{caller: c.caller}, Keys: keys, Nodes: api,
			Orders: func(context.Context) (control.Orders, error) {
				return control.Orders{KubeletCeiling: 33, Joining: []string{"i-next"}}, nil
			},
			Revision: func(_ context.Context, id string) (node revision.Node, err error) {
				node.Kubernetes.Version, err = release.Parse(id)
				return node, err
			},
		}.join(t.Context(), c.request)
		if c.refusal != "" {
			if !strings.Contains(fmt.Sprint(err), c.refusal) || api.created != nil || grant.Kubelet != "" {
				t.Errorf("%s: got error %v, want a refusal that says %q", name, err, c.refusal)
			}
			continue
		}
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		block, _ := pem.Decode([]byte(grant.Kubelet))
		certificate, _ := x509.ParseCertificate(block.Bytes)
		if got, want := certificate.Subject.String(), "CN=system:node:"+c.caller.ID+",O=system:nodes"; got != want {
			t.Errorf("%s: the certificate is for %s, want %s", name, got, want)
		}
		if serving := pki.Parse(grant.KubeletServer); fmt.Sprint(serving.DNSNames, serving.IPAddresses) != "["+c.caller.ID+"] [10.0.0.7]" {
			t.Errorf("%s: the node may serve as %v and %v", name, serving.DNSNames, serving.IPAddresses)
		}
		if tainted := slices.ContainsFunc(api.created.Spec.Taints, func(t v1.Taint) bool { return t.Key == control.UnprovenTaint }); tainted != c.unproven {
			t.Errorf("%s: the Node's taints are %v", name, api.created.Spec.Taints)
		}
	}
}

func TestGossipKeyNeedsAProofOfItsOwn(t *testing.T) {
	server := httptest.NewServer(Server{Cloud: cloud{}, Keys: pki.Keys{Gossip: []byte("gossip")}}.Handler())
	defer server.Close()
	for proof, want := range map[string]string{string(gossipKeyCall): "gossip", string(joinCall): "", "": ""} {
		key, err := gossipKeyCall.Call(t.Context(), wire.Client{HTTP: server.Client(), URL: server.URL}, proof)
		if string(key) != want || (err == nil) != (want != "") {
			t.Errorf("proof %q got key %q, with error %v", proof, key, err)
		}
	}
}
