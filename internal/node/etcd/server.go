// Package etcd runs an instance's etcd members, carries out the orders on their membership,
// and saves and restores their data.
package etcd

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"go.etcd.io/etcd/client/pkg/v3/transport"
	"go.etcd.io/etcd/client/pkg/v3/types"
	"go.etcd.io/etcd/server/v3/embed"
	"go.etcd.io/etcd/server/v3/etcdserver"
	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"
	"google.golang.org/grpc"

	"github.com/prusik-k8s/prusik/internal/node/instance"
	"github.com/prusik-k8s/prusik/internal/revision"
)

// Domain has a name for each volume. Members know each other by these names,
// so a volume can move to an instance with another address without any change of membership.
const Domain = "etcd.internal"

// Host returns the name of the member on a volume.
func Host(volume string) string { return volume + "." + Domain }

// Config is the command line of an etcd child process.
type Config struct {
	Name, Dir, Volume string
	// Address is the instance's own.
	Address string
	// Cluster is an index of control.EtcdClusters.
	Cluster int
	// Peers lists name=URL of the members, and matters only while Dir has no data.
	Peers []string
	// Token is set only for a founder. Without it, an empty member joins Peers or fails.
	Token string
	// Metrics are the URLs on which to serve metrics.
	Metrics []string
	// Joins says that this is a learner's first start.
	Joins bool
}

func peerURL(volume string, cluster int) string {
	return fmt.Sprintf("https://%s:%d", Host(volume), revision.EtcdPeerPort+cluster)
}

func volumeOf(peerURL string) string {
	volume, _, _ := strings.Cut(strings.TrimPrefix(peerURL, "https://"), ".")
	return volume
}

func urls(host string, port int) []url.URL {
	return []url.URL{{Scheme: "https", Host: fmt.Sprintf("%s:%d", host, port)}}
}

func tlsInfo() transport.TLSInfo {
	return transport.TLSInfo{
		CertFile: revision.EtcdFile, KeyFile: revision.EtcdFile, TrustedCAFile: revision.EtcdCAFile, ClientCertAuth: true,
		// Only members have a certificate from this authority, and their addresses change.
		SkipClientSANVerify: true,
	}
}

// Start starts a member in this process.
func Start(c Config) (*embed.Etcd, error) {
	config := embed.NewConfig()
	config.Name, config.Dir = c.Name, c.Dir
	config.ListenPeerUrls = urls("0.0.0.0", revision.EtcdPeerPort+c.Cluster)
	config.AdvertisePeerUrls = urls(Host(c.Volume), revision.EtcdPeerPort+c.Cluster)
	config.ListenClientUrls = urls("0.0.0.0", revision.EtcdClientPort+c.Cluster)
	config.AdvertiseClientUrls = urls(c.Address, revision.EtcdClientPort+c.Cluster)
	// On a port that it shares with HTTP, gRPC starves watches under load.
	config.ListenClientHttpUrls = urls("0.0.0.0", revision.EtcdHTTPPort+c.Cluster)
	config.PeerTLSInfo, config.ClientTLSInfo = tlsInfo(), tlsInfo()
	config.InitialCluster, config.ClusterState = strings.Join(c.Peers, ","), embed.ClusterStateFlagExisting
	if c.Token != "" {
		config.InitialClusterToken, config.ClusterState = c.Token, embed.ClusterStateFlagNew
	}
	if len(c.Metrics) > 0 {
		var err error
		if config.ListenMetricsUrls, err = types.NewURLs(c.Metrics); err != nil {
			return nil, fmt.Errorf("listenMetricsURLs: %w", err)
		}
	}
	config.QuotaBackendBytes = 8 << 30
	config.EnableGRPCGateway = false
	config.WatchProgressNotifyInterval = 5 * time.Second // keeps the API server's caches current

	gate := &gate{}
	config.GRPCAdditionalServerOptions = []grpc.ServerOption{grpc.ChainUnaryInterceptor(gate.intercept)}
	config.UserHandlers = map[string]http.Handler{gatePath: gate}
	member, err := embed.StartEtcd(config)
	if err == nil {
		go electIfAlone(member.Server)
	}
	return member, err
}

// electIfAlone spares a member that has no peers the election timeout, which is there to hear from them.
// Raft ignores the request until the member has applied its own membership.
func electIfAlone(s *etcdserver.EtcdServer) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	self := new(uint64(s.MemberID()))
	for len(s.Cluster().Members()) == 1 && s.Lead() == raft.None && instance.Sleep(ctx, 10*time.Millisecond) {
		_ = s.Process(ctx, &raftpb.Message{Type: raftpb.MsgTimeoutNow.Enum(), From: self, To: self})
	}
}

// Serve is the etcd child process.
func Serve(ctx context.Context, c Config) error {
	member, err := Start(c)
	if err != nil {
		return err
	}
	if c.Joins && stalledAfterCopy(ctx, member) {
		return nil // the agent starts it again at once
	}
	select {
	case <-ctx.Done():
		// The log is on disk already. A graceful stop would only wait for clients' watches.
		return nil
	case err := <-member.Err():
		return err
	case <-member.Server.StopNotify():
		return errors.New("the member has stopped")
	}
}

// stalledAfterCopy detects what most learners run into. A member serves once it has applied its own
// announcement. The leader's snapshot swallows that or cuts it off, and the member makes another only
// after seven seconds, or when it is started again.
func stalledAfterCopy(ctx context.Context, member *embed.Etcd) bool {
	for copied := false; ; copied = member.Server.CommittedIndex() > 0 {
		select {
		case <-member.Server.ReadyNotify():
			return false
		case <-member.Server.StopNotify():
			return false
		case <-ctx.Done():
			return false
		case <-time.After(100 * time.Millisecond):
		}
		if copied {
			return true
		}
	}
}
