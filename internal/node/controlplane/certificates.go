package controlplane

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/prusik-k8s/prusik/internal/asset"
	"github.com/prusik-k8s/prusik/internal/node/etcd"
	"github.com/prusik-k8s/prusik/internal/node/instance"
	"github.com/prusik-k8s/prusik/internal/node/join"
	"github.com/prusik-k8s/prusik/internal/pki"
	"github.com/prusik-k8s/prusik/internal/revision"
	"github.com/prusik-k8s/prusik/internal/wire"
)

const (
	lifetime  = 90 * 24 * time.Hour
	agentFile = revision.ConfigDir + "/agent.pem"
)

// certify issues the instance's certificates, and renews them at half their life.
// etcd reads its files at every handshake; the API server and the controllers restart in place.
func (c *ControlPlane) certify(context.Context) error {
	if at := c.certified.Load(); at != nil && time.Since(*at) < lifetime/2 {
		return nil
	}
	var errs []error
	issue := func(authority pki.Authority, s pki.Subject) pki.Pair {
		s.Lifetime = lifetime
		pair, err := authority.Issue(s)
		errs = append(errs, err)
		return pair
	}
	ca, address := c.Keys.Kubernetes, c.Address.String()
	files := map[string][]byte{
		revision.CAKeyFile:          []byte(ca.Key),
		revision.SigningCAFile:      []byte(ca.Certificate),
		revision.ServiceAccountFile: []byte(c.Keys.ServiceAccount.Key),
		revision.TokenKeysFile:      []byte(c.Keys.ServiceAccount.Bundle),
		revision.FrontProxyCAFile:   []byte(c.Keys.FrontProxy.Bundle),
		revision.EtcdCAFile:         []byte(c.Keys.Etcd.Bundle),

		agentFile:               issue(ca, pki.Admin("prusik-node", lifetime)).PEM(),
		revision.APIServerFile:  issue(ca, pki.Subject{Name: "kube-apiserver", Hosts: append([]string{address}, c.Node.ControlPlane.Hosts...)}).PEM(),
		revision.KubeletAPIFile: issue(ca, pki.Subject{Name: "kubelet-api", Client: true}).PEM(),
		revision.FrontProxyFile: issue(c.Keys.FrontProxy, pki.Subject{Name: "aggregator", Client: true}).PEM(),
		revision.EtcdFile:       issue(c.Keys.Etcd, pki.Subject{Name: c.ID, Client: true, Hosts: []string{"*." + etcd.Domain, "127.0.0.1", address}}).PEM(),
	}
	// Controllers talk to their own API server alone, so they are never ahead of the one they reach.
	own := fmt.Sprintf("https://127.0.0.1:%d", revision.ControllersAPIPort)
	for _, program := range []string{asset.KubeControllerManager, asset.KubeScheduler} {
		maps.Copy(files, instance.Kubeconfig(program, own, issue(ca, pki.Subject{Name: "system:" + program, Client: true})))
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}
	if err := instance.WriteFiles(files); err != nil {
		return err
	}
	c.certified.Store(new(time.Now().Round(0))) // by the wall clock, which also runs while a laptop sleeps
	return nil
}

// serveJoins opens the join port once the API port is open, and keeps it open until ctx ends.
func (c *ControlPlane) serveJoins(ctx context.Context) error {
	for !c.Serving() {
		if !instance.Sleep(ctx, tick/4) {
			return nil
		}
	}
	listener, err := tls.Listen("tcp", fmt.Sprintf(":%d", revision.JoinPort), &tls.Config{
		MinVersion: tls.VersionTLS13,
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
			certificate, err := tls.LoadX509KeyPair(revision.APIServerFile, revision.APIServerFile)
			return &certificate, err
		},
	})
	if err != nil {
		return err
	}
	wire.Serve(ctx, listener, join.Server{
		Cloud: c.Cloud, Keys: c.Keys, Nodes: c.api.Core.Nodes(), Routed: c.Node.Cluster.Routed, Orders: c.FreshOrders,
		Revision: func(ctx context.Context, id string) (revision.Node, error) { return c.Store.Node(id).Read(ctx) },
	}.Handler())
	return nil
}
