package join

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/prusik-k8s/prusik/internal/control"
	"github.com/prusik-k8s/prusik/internal/fleet"
	"github.com/prusik-k8s/prusik/internal/node/instance"
	"github.com/prusik-k8s/prusik/internal/pki"
	"github.com/prusik-k8s/prusik/internal/revision"
)

// Server admits instances. What a caller gets follows from who the cloud says it is, never from what it asks for.
type Server struct {
	Cloud instance.Privileged
	Keys  pki.Keys
	Nodes interface {
		Get(context.Context, string, metav1.GetOptions) (*v1.Node, error)
		Create(context.Context, *v1.Node, metav1.CreateOptions) (*v1.Node, error)
	}
	// Routed gives each node a route in the cloud for its pods.
	Routed bool
	// Orders returns the orders as they are now.
	Orders func(context.Context) (control.Orders, error)
	// Revision returns a node revision.
	Revision func(ctx context.Context, id string) (revision.Node, error)
}

// Handler returns the server's calls.
func (s Server) Handler() http.Handler {
	mux := http.NewServeMux()
	joinCall.Handle(mux, s.join)
	gossipKeyCall.Handle(mux, func(ctx context.Context, proof string) ([]byte, error) {
		if _, err := s.Cloud.Verify(ctx, proof, []byte(gossipKeyCall)); err != nil {
			return nil, err
		}
		return s.Keys.Gossip, nil
	})
	return mux
}

func (s Server) join(ctx context.Context, request Request) (Grant, error) {
	caller, err := s.Cloud.Verify(ctx, request.Proof, request.digest())
	if err != nil {
		return Grant{}, err
	}
	pods, err := s.register(ctx, caller)
	if err != nil {
		return Grant{}, err
	}
	if s.Routed {
		if err := s.Cloud.Route(ctx, caller.ID, pods); err != nil {
			return Grant{}, fmt.Errorf("routing %s to %s: %w", pods, caller.ID, err)
		}
	}
	name := "system:node:" + caller.ID
	grant := Grant{Pods: pods}
	var errs [3]error
	grant.Kubelet, errs[0] = s.Keys.Kubernetes.Sign(pki.Subject{Name: name, Groups: []string{"system:nodes"}, Client: true, Lifetime: Lifetime}, request.Kubelet)
	grant.KubeletServer, errs[1] = s.Keys.Kubernetes.Sign(pki.Subject{Name: name, Hosts: []string{caller.ID, caller.Address.String()}, Lifetime: Lifetime}, request.KubeletServer)
	grant.Proxy, errs[2] = s.Keys.Kubernetes.Sign(pki.Subject{Name: "system:kube-proxy", Client: true, Lifetime: Lifetime}, request.Proxy)
	return grant, errors.Join(errs[:]...)
}

// mayJoin is the gate that keeps staged instances out until their turn, and kubelets behind the control plane.
func mayJoin(caller fleet.Instance, node revision.Node, orders control.Orders) error {
	if !caller.InGroup && !slices.Contains(orders.Joining, caller.ID) {
		return errors.New("the instance is staged, and it is not its turn yet")
	}
	// A control-plane agent holds its own kubelet back.
	if version := node.Kubernetes.Version; !caller.ControlPlane && version.Minor > orders.KubeletCeiling {
		return fmt.Errorf("kubelet %s would be ahead of the control plane, which runs 1.%d", version, orders.KubeletCeiling)
	}
	return nil
}
