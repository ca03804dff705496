package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/prusik-k8s/prusik/internal/harness"
)

const (
	crowdNodes, crowdPods = 1000, 30000
	validateTime          = 5 * time.Second
	validateMiB           = 300
	// Nothing renews the simulated nodes' leases, and their pods' owners do not exist.
	indulgentControllers = `  kubeControllerManager: {nodeMonitorGracePeriod: 1h, controllers: ["*", "-garbagecollector"]}` + "\n"
)

// measureAPI runs commands against a local cluster of three real nodes, whose API server also has a crowd of simulated ones.
func measureAPI(ctx context.Context, p programs) error {
	shape := localShape(1, 2)
	shape.Version = newVersion
	manifest := strings.Replace(shape.Manifest(), "spec:\n", "spec:\n"+indulgentControllers, 1)
	return harness.Sandbox{Binary: p.prusik, Cluster: shape.Name}.Throwaway(ctx, manifest, func(box harness.Sandbox) error { return measureCrowded(ctx, box) })
}

func measureCrowded(ctx context.Context, box harness.Sandbox) error {
	if _, err := box.Boot(ctx); err != nil {
		return err
	}
	podSize, err := addCrowd(ctx, box)
	if err != nil {
		return fmt.Errorf("adding simulated nodes and pods: %w", err)
	}
	t := newTable(fmt.Sprintf("A real API server on this machine, with 3 real nodes, %d simulated ones and %d pods of %.1f KiB. Lists are those of all pods.",
		crowdNodes, crowdPods, float64(podSize)/(1<<10)), "COMMAND", "TIME", "OWN CPU", "PEAK MEMORY", "LISTS", "TARGET", "")
	for _, command := range []string{
		"validate cluster", "validate cluster", "validate cluster", "doctor cluster", "check cluster", "toolbox dump",
		"rolling-update cluster --instance-group nodes --force --yes",
	} {
		u, err := usageOf(ctx, box, command)
		if err != nil {
			return errors.Join(err, t.print())
		}
		lists := strings.Count(u.output, `call="GET /api/v1/pods" `)
		row := []string{command, duration(u.took), duration(u.cpu), fmt.Sprintf("%d MiB", u.peakMiB), strconv.Itoa(lists)}
		switch strings.Fields(command)[0] {
		case "validate":
			row = append(row, fmt.Sprintf("%s, %d MiB", validateTime, validateMiB), verdict(u.took < validateTime && u.peakMiB < validateMiB))
		case "rolling-update":
			row = append(row, "a list for the check, and one to watch from", verdict(lists == 2))
		}
		t.add(row...)
	}
	return t.print()
}

// usage is what one command took.
type usage struct {
	took, cpu time.Duration
	peakMiB   int
	output    string
}

var highWaterMark = regexp.MustCompile(`VmHWM:\s*(\d+) kB`)

// usageOf runs a command with its calls logged. It reads the peak memory from /proc, since rusage would count this process's too.
func usageOf(ctx context.Context, box harness.Sandbox, command string) (u usage, err error) {
	var output bytes.Buffer
	cmd := box.Command(ctx, append(strings.Fields(command), "-v", "6")...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = box.Dir, &output, &output
	began := time.Now()
	if err := cmd.Start(); err != nil {
		return u, err
	}
	done := make(chan error, 1)
	go func() { done <- cmd.Wait() }()
	for {
		select {
		case err := <-done:
			u.took, u.cpu, u.output = time.Since(began), cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime(), output.String()
			if err != nil {
				return u, fmt.Errorf("prusik %s: %w\n%s", command, err, regexp.MustCompile(`(?m)^time=.*\n`).ReplaceAllString(u.output, ""))
			}
			return u, nil
		case <-time.After(10 * time.Millisecond):
			status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", cmd.Process.Pid)) // it may just have ended
			if found := highWaterMark.FindSubmatch(status); found != nil {
				kiB, _ := strconv.Atoi(string(found[1]))
				u.peakMiB = kiB >> 10
			}
		}
	}
}
