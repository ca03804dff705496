package main

import (
	"context"
	"fmt"
	"os/exec"
	"time"
)

const (
	startupRuns   = 51
	startupTarget = 25 * time.Millisecond
)

func measureStartup(ctx context.Context, p programs) error {
	t := newTable(fmt.Sprintf("Start-up, from exec to exit. Medians of %d.", startupRuns), "COMMAND", "PRUSIK", "TARGET", "", "BASELINE", "KOPS_BIN")
	for _, row := range []struct{ arg, baseline string }{{"version", "57 ms"}, {"--help", ""}} {
		ours, err := startupOf(ctx, p.prusik, row.arg)
		if err != nil {
			return err
		}
		cells := []string{row.arg, duration(ours), duration(startupTarget), verdict(ours < startupTarget), row.baseline}
		if p.kops != "" {
			theirs, err := startupOf(ctx, p.kops, row.arg)
			if err != nil {
				return err
			}
			cells = append(cells, duration(theirs))
		}
		t.add(cells...)
	}
	return t.print()
}

func startupOf(ctx context.Context, program, arg string) (time.Duration, error) {
	times := make([]time.Duration, startupRuns)
	for n := range times {
		began := time.Now()
		if err := exec.CommandContext(ctx, program, arg).Run(); err != nil {
			return 0, fmt.Errorf("%s %s: %w", program, arg, err)
		}
		times[n] = time.Since(began)
	}
	return median(times), nil
}
