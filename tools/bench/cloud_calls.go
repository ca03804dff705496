package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/prusik-k8s/prusik/internal/fleet"
	"github.com/prusik-k8s/prusik/internal/provider/aws"
	"github.com/prusik-k8s/prusik/internal/rollout"
	"github.com/prusik-k8s/prusik/internal/store"
)

// stagedWorkers is how many wait outside their group in the second observation.
const stagedWorkers = 4

var callRows = []string{
	"first update --yes", "update, nothing to do", "a roll's look at the cloud", "its reads of the store",
	fmt.Sprintf("the same with %d workers staged", stagedWorkers), "replacing one worker",
}

func measureCloudCalls(ctx context.Context, p programs) error {
	var counts [2][]int64
	for n, shape := range []awsShape{{Groups: 3, Size: 7}, {Groups: 30, Size: 7}} {
		err := withEmulator(func(e *emulator) (err error) {
			counts[n], err = e.countCalls(ctx, p.prusik, shape)
			return err
		})
		if err != nil {
			return err
		}
	}
	t := newTable("Calls to AWS and the state store, on the emulator (moto). A roll that waits looks once a second.",
		"", "21 WORKERS IN 3 GROUPS", "210 IN 30", "GROWTH", "AT MOST", "")
	for n, name := range callRows {
		usual, large := counts[0][n], counts[1][n]
		t.add(name, fmt.Sprint(usual), fmt.Sprint(large), fmt.Sprintf("%.1fx", float64(large)/float64(usual)), "10x", verdict(large <= 10*usual))
	}
	return t.print()
}

// countCalls returns a figure for each of callRows.
func (e *emulator) countCalls(ctx context.Context, prusik string, shape awsShape) (counts []int64, err error) {
	if _, err := e.generate(shape); err != nil {
		return nil, err
	}
	for _, line := range []string{"create -f " + manifestFile, "update cluster --yes", "update cluster"} {
		c, _, err := e.run(ctx, prusik, line)
		if err != nil {
			return nil, err
		}
		counts = append(counts, c.calls)
	}
	roll, err := e.countRoll(ctx)
	return append(counts[1:], roll...), err
}

// countRoll makes a roll's calls itself, since no agent runs on the emulator to answer a real one.
func (e *emulator) countRoll(ctx context.Context) (counts []int64, err error) {
	cloud, err := e.provider(ctx)
	if err != nil {
		return nil, err
	}
	var seen fleet.Fleet
	look := func() (err error) { seen, err = cloud.List(ctx); return err }
	listen := func() error { _, err := cloud.Files.Reports(ctx, seen.Live(rollout.Journal{}.Listens)); return err }
	count := func(calls func() error) error {
		before := e.calls.Load()
		err := calls()
		counts = append(counts, e.calls.Load()-before)
		return err
	}
	if err := errors.Join(look(), count(look), count(listen)); err != nil { // The first look also reads the subnets.
		return nil, err
	}
	old := seen.Members("nodes-1")[0]
	launch := func(token int) error {
		return cloud.Launch(ctx, fleet.Launch{Token: fmt.Sprint("bench-", token), Group: old.Group, Revision: old.Revision, Subnet: old.Subnet})
	}
	for token := range stagedWorkers {
		if err := launch(token); err != nil {
			return nil, err
		}
	}
	if err := errors.Join(look(), count(listen)); err != nil {
		return nil, err
	}
	staged := seen.Live(func(i fleet.Instance) bool { return !i.InGroup })[0]
	err = count(func() error {
		return errors.Join(launch(stagedWorkers), cloud.Admit(ctx, staged.ID, old.ID), cloud.Terminate(ctx, old.ID))
	})
	return counts, err
}

func (e *emulator) provider(ctx context.Context) (*aws.Provider, error) {
	s, err := store.Open(ctx, e.store())
	if err != nil {
		return nil, err
	}
	set, _, setErr := s.Manifest(ctx, benchCluster)
	state, err := s.Cluster(benchCluster).State().Read(ctx)
	if err := errors.Join(setErr, err); err != nil {
		return nil, err
	}
	return aws.New(ctx, aws.Options{Set: set, UID: state.UID, Store: s.URL, Files: s.Cluster(benchCluster)})
}
