package controlplane

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/prusik-k8s/prusik/internal/control"
	"github.com/prusik-k8s/prusik/internal/kube"
	"github.com/prusik-k8s/prusik/internal/node/process"
	"github.com/prusik-k8s/prusik/internal/release"
	"github.com/prusik-k8s/prusik/internal/revision"
)

// servers runs the API server and the controllers. It starts a new API server before it stops
// the old one, so even a lone control plane restarts without failing a request.
type servers struct {
	*ControlPlane
	current, next *apiServer
	controllers   *controllers
	// lastFailure is why the latest attempt at a next server ended.
	lastFailure error
}

// settings is what the programs must restart for.
type settings struct {
	emulate   int
	held      bool
	certified time.Time
}

type apiServer struct {
	settings
	address string
	process *process.Process
	client  *kube.Client
	// checked is when it last answered a readiness check, and unready is that answer.
	checked time.Time
	unready error
}

func (s *servers) reconcile(ctx context.Context) error {
	orders := s.Orders()
	var err error
	duty := orders.Member(s.volume)
	serve := duty != nil && duty.Serve
	if serve {
		err = s.serve(ctx, s.settingsFor(orders))
	} else {
		err = s.withdraw(ctx)
	}
	status := control.APIStatus{Seq: orders.Seq, Running: s.current != nil || s.next != nil, Serving: serve && err == nil && !s.unnamed.Load()}
	s.Report(func(r *control.Report) { r.API = status })
	return err
}

func (s *servers) settingsFor(orders control.Orders) settings {
	wanted := settings{certified: *s.certified.Load(), held: orders.Held}
	if orders.Emulate < s.Node.Kubernetes.Version.Minor {
		wanted.emulate = orders.Emulate
	}
	return wanted
}

func (o settings) flags() []string {
	if o.emulate == 0 {
		return nil
	}
	return []string{fmt.Sprintf("emulated-version=1.%d", o.emulate)}
}

// serve returns nil once everything runs with the wanted settings.
func (s *servers) serve(ctx context.Context, wanted settings) error {
	if s.current != nil && (s.current.process.Ended() || s.current.process.Failure() != nil) {
		// Its successor must not get a connection before it is ready, or users would be told 403.
		failure := cmp.Or(s.current.process.Failure(), errors.New("it has exited"))
		return errors.Join(failure, s.withdraw(ctx))
	}
	if s.next != nil && (s.next.settings != wanted || s.next.process.Ended()) {
		s.next.process.Stop()
		s.next = nil
	}
	if s.current == nil || s.current.settings != wanted {
		if err := s.replace(ctx, wanted); err != nil {
			return err
		}
	}
	if time.Since(s.current.checked) > time.Second {
		s.current.check(ctx)
	}
	return errors.Join(s.current.unready, s.front.route(ctx, s.current.address, s.current.unready == nil), s.controllers.failure())
}

func (s *servers) replace(ctx context.Context, wanted settings) (err error) {
	if s.next == nil {
		if !s.members[0].Votes() || !s.members[1].Votes() {
			return errors.New("waiting for etcd")
		}
		if s.next, err = s.startAPIServer(ctx, wanted); err != nil {
			return err
		}
	}
	if err := s.next.process.Failure(); err != nil {
		s.lastFailure = err
	}
	if s.next.check(ctx); s.next.unready != nil {
		// From its first answer a server idles for a second, which is about what the controllers take to start.
		if _, answers := errors.AsType[*apierrors.StatusError](s.next.unready); answers && s.current == nil {
			s.controllers.run(ctx, wanted)
		}
		return cmp.Or(s.lastFailure, errors.New("starting"))
	}
	old := s.current
	s.current, s.next, s.lastFailure = s.next, nil, nil
	if old == nil {
		s.controllers.inherit(ctx, s.current.client)
	}
	if err := s.front.route(ctx, s.current.address, true); err != nil {
		return err
	}
	log.Print(strings.Join(append([]string{"the API server is ready"}, wanted.flags()...), ", "))
	s.controllers.run(ctx, wanted)
	if old != nil {
		s.front.settle(ctx, old.address)
		old.process.Stop()
	}
	return nil
}

func (s *servers) startAPIServer(ctx context.Context, wanted settings) (*apiServer, error) {
	// Both listen on the same port, which the kubernetes Service records.
	host := "127.0.1.1"
	if s.current != nil && strings.HasPrefix(s.current.address, host+":") {
		host = "127.0.1.2"
	}
	server := &apiServer{settings: wanted, address: fmt.Sprintf("%s:%d", host, revision.APIServerPort)}
	var err error
	if server.client, err = kube.New(agentConfig(server.address)); err != nil {
		return nil, err
	}
	command := s.Command(s.Node.ControlPlane.APIServer, append(wanted.flags(), "bind-address="+host, "advertise-address="+s.Address.String())...)
	if !s.Node.Kubernetes.Version.Has(release.WatchGrace) {
		command.Grace = 4 * time.Second // its watches would keep it for a minute
	}
	server.process = command.Start(ctx)
	return server, nil
}

func (a *apiServer) check(ctx context.Context) {
	a.unready, a.checked = a.client.Ready(ctx), time.Now()
}

// withdraw stops serving here. New connections go to peers from the first moment.
func (s *servers) withdraw(ctx context.Context) error {
	if s.current == nil && s.next == nil && s.controllers.processes == nil {
		return nil
	}
	var err error
	if s.current != nil {
		// A peer's connection that has been accepted already still finds the server.
		err = s.front.route(ctx, s.current.address, false)
	}
	s.controllers.stop(ctx)
	if s.current != nil {
		err = errors.Join(err, s.front.route(ctx, "", false))
		s.front.settle(ctx, s.current.address)
		s.current.process.Stop()
	}
	if s.next != nil {
		s.next.process.Stop()
	}
	s.current, s.next = nil, nil
	log.Print("the API server has stopped")
	return err
}
