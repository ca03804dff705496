package etcd

import (
	"context"
	"fmt"
	"net/http/httptest"
	"strings"
	"testing"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/grpc"

	"github.com/prusik-k8s/prusik/internal/control"
)

func TestNextChange(t *testing.T) {
	// Orders are "name role", etcd's members "name" or "name learner"; "b-" has not started. a-1 leads.
	for _, c := range []struct{ orders, members, want string }{
		{"a-1 voter", "a-1", ""},
		{"a-1 voter, b-2 learner", "a-1", "adding a learner for b"},
		{"a-1 voter, b-2 learner", "a-1, b-2 learner", ""},
		{"a-1 voter, b-2 voter", "a-1, b- learner", ""},
		{"a-1 voter, b-2 voter", "a-1, b-2 learner", "promoting b"},
		{"a-1 voter, b-2 leaving", "a-1, b-2", "removing b"},
		{"a-1 voter, b-2 gone", "a-1, b- learner", "removing b"},
		{"a-1 leaving, b-2 voter", "a-1, b-2", "moving leadership to b"},
		{"a-1 leaving, b-2 voter", "a-1, b-2 learner", ""},
		// Old orders know nothing of b, or only of its earlier life, or of a voter that has left since.
		{"a-1 voter", "a-1, b-2", ""},
		{"a-1 voter, b-2 gone", "a-1, b-7", ""},
		{"a-1 voter, b-2 voter", "a-1", ""},
	} {
		var orders control.Orders
		for text := range strings.SplitSeq(c.orders, ", ") {
			name, role, _ := strings.Cut(text, " ")
			orders.Members = append(orders.Members, control.Member{Name: name, Volume: name[:1], Role: control.Role(role)})
		}
		var members []*pb.Member
		for n, text := range strings.Split(c.members, ", ") {
			name, learner := strings.CutSuffix(text, " learner")
			member := &pb.Member{ID: uint64(n), IsLearner: learner, PeerURLs: []string{peerURL(name[:1], 0)}}
			if !strings.HasSuffix(name, "-") {
				member.Name = name
			}
			members = append(members, member)
		}
		got := ""
		if next, due := nextChange(orders, 0, members); due {
			got = fmt.Sprint(next.kind, " ", next.volume)
		}
		if got != c.want {
			t.Errorf("with orders %q and members %q: got %q, want %q", c.orders, c.members, got, c.want)
		}
	}
}

func TestGateHoldsWritesButNotTheMoveItself(t *testing.T) {
	g := &gate{}
	call := func(method string) <-chan struct{} {
		done := make(chan struct{})
		go func() {
			_, _ = g.intercept(context.Background(), nil, &grpc.UnaryServerInfo{FullMethod: method}, func(context.Context, any) (any, error) {
				close(done)
				return nil, nil
			})
		}()
		return done
	}
	server := httptest.NewServer(g)
	defer server.Close()
	release := holdGates(t.Context(), server.Client(), []string{server.URL})
	if g.requests.TryRLock() {
		t.Fatal("the gate is open while it is held")
	}
	write := call("/etcdserverpb.KV/Txn")
	<-call("/etcdserverpb.Maintenance/MoveLeader")
	release()
	<-write
}
