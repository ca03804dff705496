package main

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/prometheus/procfs"

	"github.com/prusik-k8s/prusik/internal/harness"
)

const (
	idleFor     = time.Minute
	idleMiB     = 40
	idlePercent = 1
)

// measureIdle watches the agents of a cluster to which nothing happens.
func measureIdle(ctx context.Context, p programs) error {
	return p.onCluster(ctx, localShape(1, 2), func(box harness.Sandbox, _ time.Duration) error {
		instances, err := listInstances(ctx, box)
		if err != nil {
			return err
		}
		before, err := agentsOf(instances)
		if err != nil {
			return err
		}
		if err := sleep(ctx, idleFor); err != nil {
			return err
		}
		after, err := agentsOf(instances)
		if err != nil {
			return err
		}
		t := newTable(fmt.Sprintf("The agent on real local nodes that gossip, idle for %s. A worker's targets are %d MiB and %d%%.", duration(idleFor), idleMiB, idlePercent),
			"GROUP", "ITS OWN MEMORY", "", "WITH ITS PROGRAM'S PAGES", "", "OF A CORE", "")
		for n, i := range instances {
			own, resident := after[n].own>>20, after[n].resident>>20
			percent := 100 * (after[n].cpuSeconds - before[n].cpuSeconds) / idleFor.Seconds()
			judge := verdict
			if i.InstanceGroup != "nodes" {
				judge = func(bool) string { return "" }
			}
			t.add(i.InstanceGroup, fmt.Sprintf("%d MiB", own), judge(own < idleMiB), fmt.Sprintf("%d MiB", resident), judge(resident < idleMiB),
				fmt.Sprintf("%.2f%%", percent), judge(percent < idlePercent))
		}
		return t.print()
	})
}

func sleep(ctx context.Context, length time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(length):
		return nil
	}
}

type localInstance struct {
	ID, InstanceGroup string
	PID               int
}

func listInstances(ctx context.Context, box harness.Sandbox) (instances []localInstance, err error) {
	output, err := box.Prusik(ctx, "get", "instances", "-o", "json")
	if err != nil {
		return nil, err
	}
	return instances, json.Unmarshal([]byte(output), &instances)
}

// footprint is what a process has used.
type footprint struct {
	own, resident uint64
	cpuSeconds    float64
}

// agentsOf returns the footprint of each instance's agent, which is the child of its first process that has its name.
func agentsOf(instances []localInstance) ([]footprint, error) {
	processes, err := procfs.AllProcs()
	if err != nil {
		return nil, err
	}
	agents := make([]footprint, len(instances))
	for _, process := range processes {
		stat, statErr := process.Stat()
		status, statusErr := process.NewStatus()
		n := slices.IndexFunc(instances, func(i localInstance) bool { return i.PID == stat.PPID })
		if statErr == nil && statusErr == nil && n >= 0 && stat.Comm == "prusik-node" {
			agents[n] = footprint{own: status.RssAnon, resident: status.VmRSS, cpuSeconds: stat.CPUTime()}
		}
	}
	if n := slices.Index(agents, footprint{}); n >= 0 {
		return nil, fmt.Errorf("instance %s runs no agent", instances[n].ID)
	}
	return agents, nil
}
