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
		time.Sleep(idleFor)
		after, err := agentsOf(instances)
		if err != nil {
			return err
		}
		t := newTable(fmt.Sprintf("The agent on real local nodes that gossip, idle for %s.", duration(idleFor)), "GROUP", "RESIDENT", "OF A CORE", "TARGET", "")
		for n, i := range instances {
			mib, percent := after[n].ResidentMemory()>>20, 100*(after[n].CPUTime()-before[n].CPUTime())/idleFor.Seconds()
			cells := []string{i.InstanceGroup, fmt.Sprintf("%d MiB", mib), fmt.Sprintf("%.2f%%", percent)}
			if i.InstanceGroup == "nodes" {
				cells = append(cells, fmt.Sprintf("%d MiB, %d%%", idleMiB, idlePercent), verdict(mib < idleMiB && percent < idlePercent))
			}
			t.add(cells...)
		}
		return t.print()
	})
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

// agentsOf returns the state of each instance's agent, which is the child of its first process that has its name.
func agentsOf(instances []localInstance) ([]procfs.ProcStat, error) {
	processes, err := procfs.AllProcs()
	if err != nil {
		return nil, err
	}
	agents := make([]procfs.ProcStat, len(instances))
	for _, process := range processes {
		stat, err := process.Stat()
		if n := slices.IndexFunc(instances, func(i localInstance) bool { return i.PID == stat.PPID }); err == nil && n >= 0 && stat.Comm == "prusik-node" {
			agents[n] = stat
		}
	}
	if n := slices.IndexFunc(agents, func(a procfs.ProcStat) bool { return a.PID == 0 }); n >= 0 {
		return nil, fmt.Errorf("instance %s runs no agent", instances[n].ID)
	}
	return agents, nil
}
