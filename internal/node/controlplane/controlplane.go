// Package controlplane is the part of the agent that runs etcd, the API server and the controllers,
// as plain processes: a control plane needs no registry and no running cluster in order to start.
package controlplane

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"sync/atomic"
	"time"

	"k8s.io/client-go/rest"

	"github.com/prusik-k8s/prusik/internal/control"
	"github.com/prusik-k8s/prusik/internal/fleet"
	"github.com/prusik-k8s/prusik/internal/kube"
	"github.com/prusik-k8s/prusik/internal/node/etcd"
	"github.com/prusik-k8s/prusik/internal/node/instance"
	"github.com/prusik-k8s/prusik/internal/pki"
	"github.com/prusik-k8s/prusik/internal/revision"
)

// tick is the pace of the jobs that cost nothing while there is nothing to do.
const tick = 100 * time.Millisecond

// ControlPlane is one instance's share of the control plane.
type ControlPlane struct {
	*instance.Instance
	Keys pki.Keys
	// volume is attached at dir.
	volume, dir string
	members     [len(control.EtcdClusters)]*etcd.Member
	front       *front
	// api reaches any API server that serves, by way of this instance's own port.
	api *kube.Client

	peers atomic.Pointer[[]fleet.Instance]
	// certified is when the certificates were issued.
	certified atomic.Pointer[time.Time]
	// unnamed is set on a newcomer until it has published the API's name itself. Its predecessor publishes
	// its address too, which would hide until after the roll that nobody can keep the name any more.
	unnamed atomic.Bool
}

// Open reads the keys, issues the instance's certificates and attaches its volume.
// It waits for as long as there is no volume to be had.
func Open(ctx context.Context, i *instance.Instance) (*ControlPlane, error) {
	c := &ControlPlane{Instance: i}
	c.front = &front{others: c.otherServers}
	if err := c.front.serveControllers(ctx); err != nil {
		return nil, err
	}
	ring, err := i.Store.Keys().Read(ctx)
	if err != nil {
		return nil, err
	}
	if c.Keys, err = ring.Keys(i.Node.Cluster.Trust.Keys); err != nil {
		return nil, err
	}
	if err := c.certify(ctx); err != nil {
		return nil, fmt.Errorf("issuing certificates: %w", err)
	}
	if c.api, err = kube.New(agentConfig(fmt.Sprintf("127.0.0.1:%d", revision.APIPort))); err != nil {
		return nil, err
	}
	if err := i.Until(ctx, instance.Volume, c.attach); err != nil {
		return nil, err
	}
	cloud := instance.Background("cloud")
	c.unnamed.Store(c.Node.Cluster.Discovery == revision.ByDNS && c.Staged() && c.Duty() == nil)
	if err := i.Until(ctx, cloud, c.listPeers); err != nil {
		return nil, err
	}
	go func() {
		for instance.Sleep(ctx, i.Pace(2*i.Poll)) {
			i.SetProblem(cloud, c.listPeers(ctx))
		}
	}()
	return c, nil
}

// Run carries out the orders until ctx ends.
func (c *ControlPlane) Run(ctx context.Context) {
	for n, name := range control.EtcdClusters {
		m := &etcd.Member{Instance: c.Instance, Cluster: n, Volume: c.volume, Dir: c.dir, Peers: c.Peers}
		c.members[n] = m
		go func() {
			for ok := true; ok; ok = instance.Sleep(ctx, c.etcdPace(m)) {
				c.SetProblem(instance.Etcd(name), m.Reconcile(ctx))
			}
		}()
	}
	go c.Every(ctx, 10*time.Second, instance.Background("certificates"), c.certify)
	go c.Every(ctx, tick, instance.APIServer, (&servers{ControlPlane: c, controllers: &controllers{ControlPlane: c}}).reconcile)
	go c.Every(ctx, tick, instance.Background("backup"), (&backups{ControlPlane: c}).reconcile)
	go c.Every(ctx, tick, instance.Background("add-ons"), (&addons{ControlPlane: c}).reconcile)
	go c.Every(ctx, tick, instance.Background("endpoints"), c.onChange(c.Serving, 10*time.Second, c.publishEndpoint))
	go c.Every(ctx, tick, instance.Background("nodes"), c.onChange(c.Serving, 10*time.Second, c.tendNodes))
	go c.Every(ctx, 10*c.Poll, instance.Background("routes"), c.onChange(c.members[0].Leads, time.Minute, c.tendRoutes))
	if c.Node.Cluster.Discovery == revision.ByDNS {
		// From the order, not from readiness: a name takes longer to spread than an API server to start.
		ordered := func() bool { return slices.Contains(c.servingAddresses(), c.Address) }
		go c.Every(ctx, tick, instance.DNS, c.onChange(ordered, 10*time.Minute, c.namePublisher()))
	}
	c.SetProblem(instance.JoinServer, c.serveJoins(ctx))
}

func (c *ControlPlane) etcdPace(m *etcd.Member) time.Duration {
	if !m.Votes() {
		return tick
	}
	return c.Pace(tick)
}

// Duty returns the member on this instance's volume, or nil.
func (c *ControlPlane) Duty() *control.Member {
	orders := c.Orders()
	return orders.Member(c.volume)
}

// Serving reports whether this instance's API server takes requests.
func (c *ControlPlane) Serving() bool { return c.front.ready() }

// Peers returns the cluster's live instances, as they were a moment ago.
func (c *ControlPlane) Peers() []fleet.Instance { return *c.peers.Load() }

// EtcdHosts returns the names under which the members reach each other. Those of staged
// instances are there from their boot, well before anything looks them up.
func (c *ControlPlane) EtcdHosts() map[string][]netip.Addr {
	hosts := map[string][]netip.Addr{}
	for _, peer := range c.Peers() {
		if peer.Volume != "" {
			hosts[etcd.Host(peer.Volume)] = []netip.Addr{peer.Address}
		}
	}
	return hosts
}

func (c *ControlPlane) listPeers(ctx context.Context) error {
	peers, err := c.Cloud.Instances(ctx)
	if err == nil {
		c.peers.Store(&peers)
	}
	return err
}

// servingPeers returns the instances that are ordered to serve, this one included.
func (c *ControlPlane) servingPeers() []fleet.Instance {
	orders := c.Orders()
	var serving []fleet.Instance
	for _, peer := range c.Peers() {
		if duty := orders.Member(peer.Volume); duty != nil && duty.Serve {
			serving = append(serving, peer)
		}
	}
	return serving
}

func (c *ControlPlane) servingAddresses() []netip.Addr {
	var addresses []netip.Addr
	for _, peer := range c.servingPeers() {
		addresses = append(addresses, peer.Address)
	}
	return addresses
}

func (c *ControlPlane) otherServers() []netip.Addr {
	return slices.DeleteFunc(c.servingAddresses(), func(a netip.Addr) bool { return a == c.Address })
}

// attach takes the volume that the instance was launched for, or else that of a voter of its group
// whose instance has gone. No operator is needed for that, and no membership changes.
func (c *ControlPlane) attach(ctx context.Context) error {
	volumes := []string{cmp.Or(c.Volume, c.Assigned)}
	if volumes[0] == "" {
		volumes = voterVolumes(c.Orders(), c.Group)
	}
	errs := []error{errors.New("no etcd volume of this group is free")}
	for _, volume := range volumes {
		dir, err := c.Cloud.Attach(ctx, volume)
		if err == nil {
			c.volume, c.dir = volume, dir
			return nil
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// voterVolumes returns the volumes of a group's voters, those that are to serve first.
func voterVolumes(orders control.Orders, group string) []string {
	var volumes []string
	for _, m := range orders.Members {
		switch {
		case m.Group != group || m.Role != control.Voter:
		case m.Serve:
			volumes = slices.Insert(volumes, 0, m.Volume)
		default:
			volumes = append(volumes, m.Volume)
		}
	}
	return volumes
}

// onChange makes a job run when the orders or the instances have changed, after it has failed,
// and otherwise at an interval, all of it only while it is this instance's to do.
func (c *ControlPlane) onChange(ours func() bool, interval time.Duration, job func(context.Context) error) func(context.Context) error {
	var seq uint64
	var peers []fleet.Instance
	var due time.Time
	var failure error
	return func(ctx context.Context) error {
		if !ours() {
			due = time.Time{}
			return nil
		}
		if seq == c.Orders().Seq && slices.Equal(peers, c.Peers()) && time.Now().Before(due) {
			return failure
		}
		seq, peers, due = c.Orders().Seq, c.Peers(), time.Now().Add(interval)
		ctx, cancel := context.WithTimeout(ctx, time.Minute)
		defer cancel()
		if failure = job(ctx); failure != nil {
			due = time.Now().Add(3 * c.Poll)
		}
		return failure
	}
}

// agentConfig reaches an API server with the agent's own credential.
func agentConfig(address string) *rest.Config {
	return &rest.Config{Host: "https://" + address, TLSClientConfig: rest.TLSClientConfig{
		CAFile: revision.CAFile, CertFile: agentFile, KeyFile: agentFile, ServerName: "kubernetes",
	}}
}
