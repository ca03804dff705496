package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/prusik-k8s/prusik/internal/harness"
	"github.com/prusik-k8s/prusik/internal/rollout"
	"github.com/prusik-k8s/prusik/internal/store"
)

const (
	oldVersion, newVersion = "1.33.4", "1.34.3"
	localRuns              = 3
)

func localShape(seats, workers int) harness.Shape {
	return harness.Shape{Name: "bench.k8s.local", Version: oldVersion, ControlPlanes: seats, Workers: map[string]int{"nodes": workers}}
}

// onCluster boots a throwaway cluster for use, which also gets the time that took.
func (p programs) onCluster(ctx context.Context, shape harness.Shape, use func(harness.Sandbox, time.Duration) error) error {
	return harness.Sandbox{Binary: p.prusik, Cluster: shape.Name}.Throwaway(ctx, shape.Manifest(), func(box harness.Sandbox) error {
		took, err := box.Boot(ctx)
		if err != nil {
			return err
		}
		return use(box, took)
	})
}

// series is one figure, measured several times.
type series []time.Duration

func (s series) row(what string, target time.Duration) []string {
	runs := ""
	for _, took := range s {
		runs += fmt.Sprintf("%.1f ", took.Seconds())
	}
	return []string{what, duration(median(s)), runs, duration(target), verdict(median(s) <= target)}
}

// measureUpgrade runs the demo's job.
func measureUpgrade(ctx context.Context, p programs) error {
	var creates, upgrades series
	var requests, failed, lost, extra int
	for range localRuns {
		err := p.onCluster(ctx, harness.Small("bench.k8s.local", oldVersion), func(box harness.Sandbox, created time.Duration) error {
			peak := watchExtraInstances(ctx, box)
			u, err := box.Upgrade(ctx, newVersion)
			creates, upgrades, extra = append(creates, created), append(upgrades, u.Took), max(extra, peak())
			requests, failed, lost = requests+u.Writes.Requests+u.Web.Requests, failed+u.Writes.Failed+u.Web.Failed, lost+len(u.Lost)
			return err
		})
		if err != nil {
			return err
		}
	}
	kops := kopsRoll{seats: 1, groups: []int{2, 2, 1, 1}, boot: 5 * time.Second, drain: 2 * time.Second}
	t := newTable(fmt.Sprintf("Real local nodes, 1 + 6 in 4 groups. Under load, %d of %d requests failed and %d writes were lost.", failed, requests, lost),
		"WHAT", "MEDIAN", "RUNS", "TARGET", "", "KOPS DEFAULT / TUNED", "PEAK EXTRA")
	t.add(append(creates.row("create, to DNS that answers", 15*time.Second), "", "")...)
	t.add(append(upgrades.row("upgrade, "+oldVersion+" to "+newVersion, time.Minute), duration(kops.byDefault())+" / "+duration(kops.tuned()), fmt.Sprint(extra))...)
	return t.print()
}

// watchExtraInstances counts the instances by their disks, which costs the roll nothing. The function ends that and returns the peak.
func watchExtraInstances(ctx context.Context, box harness.Sandbox) func() int {
	count := func() int {
		disks, _ := filepath.Glob(filepath.Join(box.LocalDir(), "*", "disks", "*")) // the pattern is sound
		return len(disks)
	}
	ctx, stop := context.WithCancel(ctx)
	result := make(chan int)
	go func() {
		before, peak := count(), 0
		for ; ctx.Err() == nil; time.Sleep(250 * time.Millisecond) {
			peak = max(peak, count()-before)
		}
		result <- peak
	}()
	return func() int {
		stop()
		return <-result
	}
}

// measureUndo creates clusters, and on each takes back an upgrade whose new control plane has the live data to itself.
func measureUndo(ctx context.Context, p programs) error {
	t := newTable("Real local nodes, with two workers.", "WHAT", "MEDIAN", "RUNS", "TARGET", "")
	for _, seats := range []int{1, 3} {
		var creates, undos series
		for range localRuns {
			err := p.onCluster(ctx, localShape(seats, 2), func(box harness.Sandbox, created time.Duration) error {
				if err := rollUntilProving(ctx, box); err != nil {
					return err
				}
				took, err := box.Time(ctx, "rollback cluster --yes")
				creates, undos = append(creates, created), append(undos, took)
				return err
			})
			if err != nil {
				return err
			}
		}
		if seats == 1 {
			t.add(creates.row("create, to DNS that answers", 9*time.Second)...)
		}
		t.add(undos.row(fmt.Sprintf("undo the swap of a control plane of %d", seats), 30*time.Second)...)
	}
	return t.print()
}

// rollUntilProving kills an upgrade in its soak.
func rollUntilProving(ctx context.Context, box harness.Sandbox) error {
	if _, err := box.Time(ctx, "upgrade cluster --yes --kubernetes-version "+newVersion, "update cluster --yes"); err != nil {
		return err
	}
	s, err := store.Open(ctx, box.StoreURL())
	if err != nil {
		return err
	}
	rolling, kill := context.WithCancel(ctx)
	defer kill()
	go func() {
		for ; rolling.Err() == nil; time.Sleep(250 * time.Millisecond) {
			if state, err := s.Cluster(box.Cluster).State().Read(rolling); err == nil && state.Roll != nil && state.Roll.Stage == rollout.Prove {
				kill()
			}
		}
	}()
	if _, err := box.Time(rolling, "rolling-update cluster --yes --soak 5m"); rolling.Err() == nil {
		return errors.Join(errors.New("the roll has ended before its soak"), err)
	}
	return ctx.Err()
}
