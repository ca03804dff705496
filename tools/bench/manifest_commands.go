package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/prusik-k8s/prusik/internal/blob/s3"
	"github.com/prusik-k8s/prusik/internal/kops/kopstest"
	"github.com/prusik-k8s/prusik/internal/pki"
)

// manifestInput is a cluster, and how many backups kops has kept of it.
type manifestInput struct {
	awsShape
	backups int
}

// manifestCommands have no target.
var manifestCommands = []timedCommand{
	{line: "check -f " + manifestFile},
	{line: "edit cluster", variables: []string{`KUBE_EDITOR=sed -i "s/^  sshAccess:/&\n  - 10.0.$(($$ / 256 % 256)).$(($$ % 256))\/32/"`}},
	{line: "export kubeconfig --admin", says: "context"},
	{line: "get assets", says: "kubelet", variables: []string{"PRUSIK_CACHE=empty-cache"}},
	{line: "import cluster --yes --as copy-ROUND.example.com", says: "Imported"},
}

func measureManifestCommands(ctx context.Context, p programs) error {
	var costs [2][]cost
	for n, input := range []manifestInput{{awsShape{Groups: 1, Size: 2}, 3}, {awsShape{Groups: 120, Size: 0}, 100}} {
		err := withEmulator(func(e *emulator) (err error) {
			costs[n], err = e.timeManifestCommands(ctx, p.prusik, input)
			return err
		})
		if err != nil {
			return err
		}
	}
	t := newTable("Other commands. "+onEmulator+" Medians of 3.", "COMMAND", "5 GROUPS", "CALLS", "124 GROUPS", "CALLS")
	for n, command := range manifestCommands {
		small, large := costs[0][n], costs[1][n]
		t.add(strings.Join(strings.Fields(command.line)[:2], " "), duration(small.took), fmt.Sprint(small.calls), duration(large.took), fmt.Sprint(large.calls))
	}
	return t.print()
}

func (e *emulator) timeManifestCommands(ctx context.Context, prusik string, input manifestInput) ([]cost, error) {
	text, err := e.generate(input.awsShape)
	if err != nil {
		return nil, err
	}
	for _, line := range []string{"create -f " + manifestFile, "update cluster --yes"} {
		if _, _, err := e.run(ctx, prusik, line); err != nil {
			return nil, err
		}
	}
	if err := e.writeAsKops(text, input.backups); err != nil {
		return nil, fmt.Errorf("writing the cluster to be imported: %w", err)
	}
	return e.medianCosts(ctx, prusik, manifestCommands)
}

// kopsKeysets and kopsSecrets are as many as a cluster of kops's has.
var (
	kopsKeysets = []string{
		pki.KubernetesCA, pki.ServiceAccount, "apiserver-aggregator-ca", "etcd-clients-ca",
		"etcd-manager-ca-main", "etcd-manager-ca-events", "etcd-peers-ca-main", "etcd-peers-ca-events",
	}
	kopsSecrets = []string{"admin", "kube", "kube-proxy", "kubelet", "system:controller_manager", "system:dns", "system:logging", "system:monitoring", "system:scheduler"}
)

func (e *emulator) writeAsKops(manifest string, backups int) error {
	direct := e.Config("us-east-1") // with no delay
	failures := &firstFailure{}
	c := kopstest.Cluster{T: failures, Root: s3.In(direct, e.Bucket, ""), Name: benchCluster}
	c.PutManifest(manifest)
	for _, name := range kopsKeysets {
		c.PutKeyset(name, "1", pki.Keypair{ID: "1", Pair: kopstest.NewPair(failures, name)})
	}
	for _, name := range kopsSecrets {
		c.PutSecret(name, "secret")
	}
	for n := range backups {
		taken := time.Date(2026, time.January, 1, n, 0, 0, 0, time.UTC)
		c.PutBackup(taken.Format(time.RFC3339)+"-000001", "3.5.21", strings.Repeat("x", 64<<10))
	}
	return failures.err
}

// firstFailure stands for a test.
type firstFailure struct{ err error }

func (*firstFailure) Helper() {}

func (f *firstFailure) Fatal(args ...any) { f.err = cmp.Or(f.err, errors.New(fmt.Sprint(args...))) }
