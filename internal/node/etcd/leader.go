package etcd

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http"
	"slices"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc"

	"github.com/prusik-k8s/prusik/internal/control"
	"github.com/prusik-k8s/prusik/internal/revision"
)

// maxLag is how many entries a learner may be behind at its promotion. etcd itself asks
// only for nine tenths of the log, which on an old cluster is millions of entries short.
const maxLag = 1000

// view is a member's view, with what only its leader needs.
type view struct {
	control.EtcdView
	self, index uint64
	members     []*pb.Member
}

func (m *Member) look(ctx context.Context) (view, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	// The client's own Status dials anew each time.
	status, err := pb.NewMaintenanceClient(m.client.ActiveConnection()).Status(ctx, &pb.StatusRequest{}, grpc.WaitForReady(true))
	if err != nil {
		return view{}, fmt.Errorf("member %s does not answer; it may be waiting for a quorum", m.name)
	}
	v := view{self: status.Header.MemberId, index: status.RaftIndex}
	v.Healthy, v.Leader, v.Term = status.Leader != 0, status.Leader == v.self, status.RaftTerm
	if status.IsLearner {
		v.Learners = []string{m.Volume} // it may not be asked for more
		return v, nil
	}
	list, err := m.client.MemberList(ctx, clientv3.WithSerializable())
	if err != nil {
		return view{}, fmt.Errorf("listing the members: %w", err)
	}
	v.members = list.Members
	for _, e := range list.Members {
		if e.IsLearner {
			v.Learners = append(v.Learners, volumeOf(e.PeerURLs[0]))
		} else {
			v.Voters = append(v.Voters, volumeOf(e.PeerURLs[0]))
		}
	}
	return v, nil
}

// change is one change of membership.
type change struct {
	kind   changeKind
	volume string
	member *pb.Member
}

type changeKind string

const (
	add      changeKind = "adding a learner for"
	promote  changeKind = "promoting"
	handOver changeKind = "moving leadership to"
	remove   changeKind = "removing"
)

// nextChange returns the one change that the orders call for now. A member is removed only
// by name, never for being unknown, so orders that are out of date cannot cost a voter.
func nextChange(orders control.Orders, self uint64, members []*pb.Member) (change, bool) {
	for _, e := range members {
		duty := orders.Member(volumeOf(e.PeerURLs[0]))
		switch {
		case duty == nil || e.Name != duty.Name && e.Name != "":
		case duty.Role == control.Voter && e.IsLearner && e.Name != "":
			return change{promote, duty.Volume, e}, true
		case duty.Role != control.Leaving && duty.Role != control.Gone:
		case e.ID != self:
			return change{remove, duty.Volume, e}, true
		default:
			return successor(orders, *duty, members)
		}
	}
	for _, duty := range orders.Members {
		onVolume := func(e *pb.Member) bool { return volumeOf(e.PeerURLs[0]) == duty.Volume }
		if duty.Role == control.Learner && !slices.ContainsFunc(members, onVolume) {
			return change{kind: add, volume: duty.Volume}, true
		}
	}
	return change{}, false
}

// successor prefers the voter that has taken the leader's seat, which will not be replaced next.
func successor(orders control.Orders, leader control.Member, members []*pb.Member) (c change, found bool) {
	for _, e := range members {
		duty := orders.Member(volumeOf(e.PeerURLs[0]))
		if duty != nil && duty.Role == control.Voter && !e.IsLearner && (!found || duty.Group == leader.Group) {
			c, found = change{handOver, duty.Volume, e}, true
		}
	}
	return c, found
}

// lead makes the change that is due, if any. Only the leader's agent does, so changes never overlap.
func (m *Member) lead(ctx context.Context, v view) (control.EtcdView, error) {
	if _, due := nextChange(m.Instance.Orders(), v.self, v.members); !due {
		return v.EtcdView, nil
	}
	orders, err := m.Instance.FreshOrders(ctx)
	c, due := nextChange(orders, v.self, v.members)
	if err != nil || !due {
		return v.EtcdView, err
	}
	if err := m.carryOut(ctx, c, v); err != nil {
		// etcd refuses for the first five seconds after a member has connected. The next pass tries again.
		return v.EtcdView, fmt.Errorf("%s %s: %w", c.kind, c.volume, err)
	}
	log.Printf("etcd %s: %s %s: done", control.EtcdClusters[m.Cluster], c.kind, c.volume)
	v, err = m.look(ctx)
	return v.EtcdView, err
}

func (m *Member) carryOut(ctx context.Context, c change, v view) (err error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	switch c.kind {
	case add:
		_, err = m.client.MemberAddAsLearner(ctx, []string{peerURL(c.volume, m.Cluster)})
	case promote:
		if err = m.caughtUp(ctx, c.member, v); err == nil {
			_, err = m.client.MemberPromote(ctx, c.member.ID)
		}
	case handOver:
		err = m.handOver(ctx, c.member, v)
	case remove:
		_, err = m.client.MemberRemove(ctx, c.member.ID)
	}
	return err
}

func (m *Member) caughtUp(ctx context.Context, e *pb.Member, leader view) error {
	if len(e.ClientURLs) == 0 {
		return errors.New("it has not started")
	}
	status, err := m.client.Status(ctx, e.ClientURLs[0])
	if err == nil && status.RaftAppliedIndex+maxLag < leader.index {
		return fmt.Errorf("it is %d entries behind", leader.index-status.RaftAppliedIndex)
	}
	return err
}

func (m *Member) handOver(ctx context.Context, to *pb.Member, v view) error {
	// Raft takes no writes while it waits for a successor that is dead or behind.
	if err := m.caughtUp(ctx, to, v); err != nil {
		return err
	}
	tlsConfig, err := tlsInfo().ClientConfig()
	if err != nil {
		return err
	}
	var gates []string
	for _, peer := range m.Peers() {
		if slices.Contains(v.Voters, peer.Volume) {
			gates = append(gates, fmt.Sprintf("https://%s:%d", peer.Address, revision.EtcdHTTPPort+m.Cluster))
		}
	}
	client := &http.Client{Transport: &http.Transport{TLSClientConfig: tlsConfig, DisableKeepAlives: true}}
	defer holdGates(ctx, client, gates)()
	_, err = m.client.MoveLeader(ctx, to.ID)
	return err
}
