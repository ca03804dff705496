package rig

import (
	"context"
	"crypto/tls"
	"io"
	"math/rand/v2"
	"net"
	"net/netip"
	"slices"
	"sync/atomic"
	"time"

	"github.com/prusik-k8s/prusik/internal/pki"
)

// service is what a load balancer does with the connections to one port.
type service struct {
	endsTLS, encrypts bool
	targets           []string
}

// listener is one port on one of a load balancer's addresses.
type listener struct {
	net.Listener
	service atomic.Pointer[service]
}

// CertificateName is the name in the certificate with which listeners end TLS.
const CertificateName = "balancer.rig.test"

// CertificateAuthority returns, in PEM, the issuer of the listeners' certificate.
func (r *Rig) CertificateAuthority() []byte { return []byte(r.issuer.Certificate) }

func (r *Rig) issueCertificate() error {
	ca, err := pki.Generate("public-ca")
	if err != nil {
		return err
	}
	r.issuer = pki.Authority{Pair: ca.Pair}
	pair, err := r.issuer.Issue(pki.Subject{Name: CertificateName, Hosts: []string{CertificateName}, Lifetime: 24 * time.Hour})
	if err == nil {
		r.certificate, err = pair.TLS()
	}
	return err
}

// listen opens a loopback address on the host, and any other on the router.
func (r *Rig) listen(ctx context.Context, address string, s service) (err error) {
	l := new(listener)
	l.service.Store(&s)
	open := func() (err error) {
		l.Listener, err = net.Listen("tcp4", address)
		return err
	}
	if ip := netip.MustParseAddrPort(address).Addr(); ip.IsLoopback() {
		err = open()
	} else if err = r.network.AddGateway(ip); err == nil {
		err = r.network.Inside(open)
	}
	if err != nil {
		return err
	}
	r.listeners[address] = l
	context.AfterFunc(ctx, func() { _ = l.Close() })
	r.work.Go(func() {
		for client, err := l.Accept(); err == nil; client, err = l.Accept() {
			r.work.Go(func() { r.relay(ctx, client, *l.service.Load()) })
		}
	})
	return nil
}

func (r *Rig) relay(ctx context.Context, client net.Conn, s service) {
	defer client.Close()
	server, err := r.dial(ctx, s.targets)
	if err != nil {
		return
	}
	defer server.Close()
	ctx, done := context.WithCancel(ctx)
	defer done()
	if s.endsTLS {
		// It asks for a client's certificate only so that one is sent, and seen to go no further.
		client = tls.Server(client, &tls.Config{Certificates: []tls.Certificate{r.certificate}, ClientAuth: tls.RequestClientCert})
	}
	if s.encrypts {
		server = tls.Client(server, &tls.Config{InsecureSkipVerify: true}) // a load balancer trusts its targets
	}
	for _, pair := range [][2]net.Conn{{client, server}, {server, client}} {
		go func() {
			_, _ = io.Copy(pair[0], pair[1])
			done()
		}()
	}
	<-ctx.Done()
}

// dial stands in for health checks by passing over the targets that refuse a connection.
func (r *Rig) dial(ctx context.Context, targets []string) (net.Conn, error) {
	targets = slices.Clone(targets)
	rand.Shuffle(len(targets), func(a, b int) { targets[a], targets[b] = targets[b], targets[a] })
	return r.network.DialFirst(ctx, targets)
}
