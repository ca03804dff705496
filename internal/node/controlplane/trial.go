package controlplane

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/vishvananda/netlink"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/prusik-k8s/prusik/internal/kube"
	"github.com/prusik-k8s/prusik/internal/node/etcd"
	"github.com/prusik-k8s/prusik/internal/node/instance"
	"github.com/prusik-k8s/prusik/internal/node/process"
	"github.com/prusik-k8s/prusik/internal/pki"
	"github.com/prusik-k8s/prusik/internal/revision"
)

// trialPatience allows for a large database, which the API server reads before it is ready.
const trialPatience = 10 * time.Minute

// Trial is the command line of the child process that tries a new API server.
type Trial struct {
	Etcd      etcd.Config
	APIServer process.Command
	// Operator is a file with a credential like the operator's.
	Operator string
}

// Try shows that the new API server can read the cluster's data and lets the operator in. It runs on
// a private copy of the roll's snapshot, in a network namespace of its own, where it can reach no webhook.
// It does not emulate: what it proves is the state after the commit, which cannot be tried any other way.
func (c *ControlPlane) Try(ctx context.Context) error {
	backup := c.Orders().Snapshot
	if backup == "" {
		return nil // etcd had no quorum, and this roll may be the cure
	}
	dir, err := os.MkdirTemp(etcd.Scratch, "trial")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	trial := Trial{Etcd: etcd.Alone(filepath.Join(dir, "data")), Operator: filepath.Join(dir, "operator.pem")}
	trial.APIServer = c.Command(c.Node.ControlPlane.APIServer, "bind-address=127.0.0.1", "advertise-address="+c.Address.String(),
		fmt.Sprintf("etcd-servers-overrides=/events#https://127.0.0.1:%d", revision.EtcdClientPort))
	trial.APIServer.Name += "-trial"
	if err := etcd.Restore(ctx, c.Store, backup, trial.Etcd); err != nil {
		return err
	}
	operator, err := c.Keys.Kubernetes.Issue(pki.Admin("prusik", time.Hour))
	if err != nil {
		return err
	}
	if err := instance.WriteFiles(map[string][]byte{trial.Operator: operator.PEM()}); err != nil {
		return err
	}
	arg, err := json.Marshal(trial)
	if err != nil {
		return err
	}
	return process.Command{
		Name: "trial", Path: "/proc/self/exe", Args: []string{"trial", string(arg)},
		Namespaces: syscall.CLONE_NEWNET | syscall.CLONE_NEWPID, // the API server ends with the child
	}.Run(ctx)
}

// RunTrial is the child process.
func RunTrial(ctx context.Context, t Trial) error {
	ctx, cancel := context.WithTimeout(ctx, trialPatience)
	defer cancel()
	if err := netlink.LinkSetUp(&netlink.Device{LinkAttrs: netlink.LinkAttrs{Name: "lo"}}); err != nil {
		return err
	}
	member, err := etcd.Start(t.Etcd)
	if err != nil {
		return fmt.Errorf("starting etcd on the copy: %w", err)
	}
	select {
	case <-member.Server.ReadyNotify():
	case <-ctx.Done():
		return fmt.Errorf("starting etcd on the copy: %w", ctx.Err())
	}
	config := agentConfig(fmt.Sprintf("127.0.0.1:%d", revision.APIServerPort))
	config.CertFile, config.KeyFile = t.Operator, t.Operator
	client, err := kube.New(config)
	if err != nil {
		return err
	}
	server := t.APIServer.Start(ctx)
	for err := client.Ready(ctx); err != nil; err = client.Ready(ctx) {
		switch {
		case server.Failure() != nil:
			return server.Failure()
		case kube.Rejected(err):
			return fmt.Errorf("the new API server does not accept the operator's credential: %w", err)
		case !instance.Sleep(ctx, tick):
			return fmt.Errorf("the new API server does not become ready on the cluster's data: %w", err)
		}
	}
	// Being ready, it has read the kinds that it watches. Secrets may also need a key.
	if _, err := client.Core.Secrets("").List(ctx, metav1.ListOptions{Limit: 500}); err != nil {
		return fmt.Errorf("the new API server cannot read the cluster's secrets: %w", err)
	}
	return nil
}
