package node

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"time"

	"github.com/prusik-k8s/prusik/internal/control"
	"github.com/prusik-k8s/prusik/internal/finding"
	"github.com/prusik-k8s/prusik/internal/node/instance"
	"github.com/prusik-k8s/prusik/internal/revision"
)

// watch reports the node's health. A roll judges for itself how long a fault has lasted;
// at other times one slow answer is not worth a report.
func (k *kubelet) watch(ctx context.Context, host string, node revision.Node) {
	err := k.check(ctx, host, node)
	if err == nil || k.failed || k.Attended() {
		k.SetProblem(instance.Node, err)
	}
	k.failed = err != nil
}

// check notices within seconds what Kubernetes takes most of a minute to: a node that has stopped working.
// It returns the first broken link, so that the pod network is not blamed for an API that is out of reach.
func (k *kubelet) check(ctx context.Context, host string, node revision.Node) error {
	switch status, err := k.get(ctx, "https://"+host+"/version"); {
	case err != nil:
		return finding.OfConnection(err).Errorf("the API does not answer at %s: %w", host, withoutAddresses(err))
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return finding.CredentialRejected.Errorf("the API answers the node's certificate with %d", status)
	case status != http.StatusOK:
		return finding.APIUnreachable.Errorf("the API at %s answers %d", host, status)
	}
	if err := errors.Join(k.runtime.process.Failure(), k.processes[0].Failure()); err != nil {
		return err
	}
	port := "10248"
	if set := node.Kubernetes.Kubelet.Flags["healthz-port"]; set != nil {
		port = set[0]
	}
	if port != "0" {
		if status, _ := k.get(ctx, "http://127.0.0.1:"+port+"/healthz"); status != http.StatusOK {
			return errors.New("the kubelet does not answer")
		}
	}
	if err := k.runtime.check(ctx); err != nil {
		return err
	}
	return finding.PodNetworkBroken.Wrap(k.processes[1].Failure())
}

func (k *kubelet) get(ctx context.Context, url string) (status int, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return 0, err
	}
	response, err := k.health.Do(request)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	_, _ = io.Copy(io.Discard, response.Body) // so that the connection is kept
	return response.StatusCode, nil
}

// withoutAddresses drops the source port, which would make each attempt a new fault, and a new write to the store.
func withoutAddresses(err error) error {
	if failure, ok := errors.AsType[*net.OpError](err); ok {
		return failure.Err
	}
	return err
}

// watchClusterDNS asks the cluster's DNS as a pod would, through its Service.
func watchClusterDNS(ctx context.Context, i *instance.Instance) {
	const tolerated = 2 // a query is lost whenever a DNS pod moves
	server := netip.AddrPortFrom(i.Node.Cluster.DNSAddress(), 53).String()
	resolver := &net.Resolver{PreferGo: true, Dial: func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, server)
	}}
	for misses := tolerated; ; {
		query, cancel := context.WithTimeout(ctx, time.Second)
		_, err := resolver.LookupNetIP(query, "ip4", fmt.Sprintf("kubernetes.default.svc.%s.", i.Node.Cluster.DNSDomain))
		cancel()
		wait := 2 * i.Poll
		if misses++; err == nil {
			misses, wait = 0, i.Pace(i.Heartbeat)
		}
		if i.Report(func(r *control.Report) { r.ClusterDNS = misses <= tolerated }); !instance.Sleep(ctx, wait) {
			return
		}
	}
}
