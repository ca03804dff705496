package etcd

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/server/v3/storage/wal"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"

	"github.com/prusik-k8s/prusik/internal/blob"
	"github.com/prusik-k8s/prusik/internal/control"
	"github.com/prusik-k8s/prusik/internal/finding"
	"github.com/prusik-k8s/prusik/internal/fleet"
	"github.com/prusik-k8s/prusik/internal/node/instance"
	"github.com/prusik-k8s/prusik/internal/node/process"
	"github.com/prusik-k8s/prusik/internal/revision"
)

// requestTimeout bounds each call to a member, so that one that hangs is reported as unhealthy.
const requestTimeout = 3 * time.Second

// Member is this instance's member of one etcd cluster.
type Member struct {
	Instance *instance.Instance
	// Cluster is an index of control.EtcdClusters.
	Cluster int
	// Volume is the instance's, and Dir is where it is mounted.
	Volume, Dir string
	// Peers returns the cluster's live instances.
	Peers func() []fleet.Instance

	// name is that of the member which process runs.
	name    string
	process *process.Process
	client  *clientv3.Client
	// recorded says that the store knows that this member has had data.
	recorded       bool
	votes, leading atomic.Bool
}

// Votes reports whether the member is a healthy voter, which an API server can use.
func (m *Member) Votes() bool { return m.votes.Load() }

// Leads reports whether the member is the leader.
func (m *Member) Leads() bool { return m.leading.Load() }

// Reconcile takes one step towards the orders, and reports what the member then sees.
func (m *Member) Reconcile(ctx context.Context) error {
	orders := m.Instance.Orders()
	view, err := m.step(ctx, orders)
	view.Seq = orders.Seq
	m.votes.Store(view.Healthy && slices.Contains(view.Voters, m.Volume))
	m.leading.Store(view.Leader)
	m.Instance.Report(func(r *control.Report) { r.Etcd[m.Cluster] = view })
	return err
}

func (m *Member) step(ctx context.Context, orders control.Orders) (control.EtcdView, error) {
	duty := orders.Member(m.Volume)
	wanted := duty != nil && duty.Role != control.Gone
	if m.process != nil && (!wanted || duty.Name != m.name || m.process.Ended()) {
		m.process.Stop()
		_ = m.client.Close()
		m.process = nil
	}
	if !wanted {
		return control.EtcdView{}, nil
	}
	if m.process == nil {
		if err := m.start(ctx, orders.Origin, *duty); err != nil {
			return control.EtcdView{}, err
		}
	}
	if err := m.process.Failure(); err != nil {
		return control.EtcdView{}, err
	}
	ctx, cancel := m.process.While(ctx)
	defer cancel()
	view, err := m.look(ctx)
	if err != nil {
		return control.EtcdView{}, err
	}
	if !view.Healthy {
		return view.EtcdView, fmt.Errorf("member %s has no leader", m.name)
	}
	if err := m.recordFounding(ctx, orders.Origin); err != nil {
		return control.EtcdView{}, err
	}
	if view.Leader {
		return m.lead(ctx, view)
	}
	return view.EtcdView, nil
}

// start is the only way in which etcd is started, also after a crash: each time, it decides
// anew what an empty folder means.
func (m *Member) start(ctx context.Context, origin control.Origin, duty control.Member) error {
	config := Config{Name: duty.Name, Dir: m.dataDir(duty.Name), Volume: m.Volume, Address: m.Instance.Address.String(), Cluster: m.Cluster}
	config.Metrics = m.Instance.Node.ControlPlane.EtcdMetrics[m.Cluster]
	config.Peers = []string{duty.Name + "=" + peerURL(m.Volume, m.Cluster)}
	var err error
	switch {
	case wal.Exist(filepath.Join(config.Dir, "member", "wal")):
	case isFounder(origin, duty.Name):
		err = m.prepareToFound(ctx, origin, &config)
	default:
		err = m.prepareToJoin(ctx, &config)
	}
	if err != nil {
		return err
	}
	arg, err := json.Marshal(config)
	if err != nil {
		return err
	}
	if m.client, err = Dial(fmt.Sprintf("https://127.0.0.1:%d", revision.EtcdClientPort+m.Cluster)); err != nil {
		return err
	}
	command := process.Command{Name: "etcd-" + control.EtcdClusters[m.Cluster], Path: "/proc/self/exe", Args: []string{"etcd", string(arg)}}
	m.name, m.process, m.recorded = duty.Name, command.Start(ctx), false
	return nil
}

func (m *Member) dataDir(name string) string {
	return filepath.Join(m.Dir, control.EtcdClusters[m.Cluster], name)
}

func isFounder(origin control.Origin, name string) bool {
	return slices.ContainsFunc(origin.Founders, func(f control.Member) bool { return f.Name == name })
}

func (m *Member) dataLost(name string) error {
	m.Instance.Report(func(r *control.Report) { r.DataLost = true })
	return finding.DataLost.Errorf("the data of member %s is missing from its volume, and it will not start empty: "+
		"`prusik rolling-update cluster` replaces it if the others have a quorum, else use `prusik restore cluster`", name)
}

func (m *Member) prepareToFound(ctx context.Context, origin control.Origin, config *Config) error {
	_, err := m.Instance.Store.Founded(config.Name, control.EtcdClusters[m.Cluster]).Read(ctx)
	if err == nil {
		return m.dataLost(config.Name)
	}
	if !errors.Is(err, blob.ErrNotFound) {
		return err
	}
	config.Token, config.Peers = origin.Token+"-"+control.EtcdClusters[m.Cluster], nil
	for _, founder := range origin.Founders {
		config.Peers = append(config.Peers, founder.Name+"="+peerURL(founder.Volume, m.Cluster))
	}
	if origin.Backup != "" && m.Cluster == 0 {
		return Restore(ctx, m.Instance.Store, origin.Backup, *config)
	}
	return nil
}

// recordFounding comes before the member counts as healthy, and so before anything is written to it here.
func (m *Member) recordFounding(ctx context.Context, origin control.Origin) error {
	if m.recorded || !isFounder(origin, m.name) {
		return nil
	}
	err := m.Instance.Store.Founded(m.name, control.EtcdClusters[m.Cluster]).Create(ctx, time.Now())
	m.recorded = err == nil
	return err
}

// prepareToJoin lets an empty member start only as a learner that has never run.
func (m *Member) prepareToJoin(ctx context.Context, config *Config) error {
	members, err := m.askPeers(ctx)
	if err != nil {
		return fmt.Errorf("member %s has no data and no peer to copy it from: %w", config.Name, err)
	}
	added := false
	for _, e := range members {
		switch {
		case volumeOf(e.PeerURLs[0]) != m.Volume:
			config.Peers = append(config.Peers, fmt.Sprintf("%x=%s", e.ID, e.PeerURLs[0]))
		case e.IsLearner && e.Name == "":
			added = true
		case e.Name == config.Name:
			return m.dataLost(config.Name)
		}
	}
	if !added {
		return errors.New("waiting to be added as a learner")
	}
	config.Joins = true
	// What a held instance still has is that of a member which was removed.
	return os.RemoveAll(m.dataDir(""))
}

func (m *Member) askPeers(ctx context.Context) ([]*pb.Member, error) {
	orders := m.Instance.Orders()
	var endpoints []string
	for _, peer := range m.Peers() {
		if duty := orders.Member(peer.Volume); duty != nil && duty.Role == control.Voter && peer.Volume != m.Volume {
			endpoints = append(endpoints, fmt.Sprintf("https://%s:%d", peer.Address, revision.EtcdClientPort+m.Cluster))
		}
	}
	client, err := Dial(endpoints...)
	if err != nil {
		return nil, err
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	list, err := client.MemberList(ctx)
	if err != nil {
		return nil, err
	}
	return list.Members, nil
}

// Dial returns a client that notices within moments when a member starts to listen.
func Dial(endpoints ...string) (*clientv3.Client, error) {
	tlsConfig, err := tlsInfo().ClientConfig()
	if err != nil {
		return nil, err
	}
	retry := backoff.Config{BaseDelay: 25 * time.Millisecond, Multiplier: 1.2, MaxDelay: time.Second}
	return clientv3.New(clientv3.Config{
		Endpoints: endpoints, TLS: tlsConfig, Logger: zap.NewNop(),
		DialOptions: []grpc.DialOption{grpc.WithConnectParams(grpc.ConnectParams{Backoff: retry, MinConnectTimeout: 10 * time.Second})},
	})
}
