package main

import (
	"context"
	"fmt"
	"time"
)

// baselineCost is what kops 1.36.2 took, by the same method on two cores.
type baselineCost struct {
	seconds float64
	calls   int
}

// commandRow is a row of the baseline, with a figure for each of baselineManifests.
type commandRow struct {
	name string
	timedCommand
	kops [2]baselineCost
	// factor is how many times faster prusik is to be, and mostCalls how many it may make. Zero is no target.
	factor    float64
	mostCalls [2]int64
}

var baselineManifests = [2]struct {
	name  string
	shape awsShape
}{{"aws-ha", awsShape{Groups: 3, Size: 1}}, {"aws-50-groups", awsShape{Groups: 50, Size: 1}}}

// commandRows are a cluster's life, in order. Both programs say the texts.
var commandRows = []commandRow{
	{name: "create -f", timedCommand: timedCommand{line: "create -f " + manifestFile}, kops: [2]baselineCost{{6.8, 218}, {12.5, 224}}},
	{name: "update, nothing exists", timedCommand: timedCommand{line: "update cluster", says: "Will create"}, kops: [2]baselineCost{{4.9, 186}, {16.3, 656}}},
	{name: "update --yes, first", timedCommand: timedCommand{line: "update cluster --yes", says: "is starting"}, kops: [2]baselineCost{{8.7, 667}, {21.9, 1609}}, factor: 2.5},
	{
		name: "update, nothing to do", timedCommand: timedCommand{line: "update cluster", says: "No changes need to be applied"},
		kops: [2]baselineCost{{6.4, 364}, {20.7, 1069}}, factor: 5, mostCalls: [2]int64{70, 200},
	},
	{name: "get all -o yaml", timedCommand: timedCommand{line: "get all -o yaml", says: "kind: InstanceGroup"}, kops: [2]baselineCost{{0.6, 10}, {3.2, 57}}, factor: 2.5},
	{name: "upgrade --yes", timedCommand: timedCommand{line: "upgrade cluster --yes", says: "1.35.1"}, kops: [2]baselineCost{{2.8, 47}, {15.8, 282}}, factor: 5},
	{name: "update --yes, upgraded", timedCommand: timedCommand{line: "update cluster --yes", says: "rolling-update"}, kops: [2]baselineCost{{6.7, 407}, {22.1, 1394}}},
	{name: "roll preview", timedCommand: timedCommand{line: "rolling-update cluster --cloudonly", says: "NEEDUPDATE"}, kops: [2]baselineCost{{2.0, 34}, {14.0, 223}}, factor: 5},
	{name: "delete --yes", timedCommand: timedCommand{line: "delete cluster --name " + benchCluster + " --yes", says: "Deleted cluster"}, kops: [2]baselineCost{{14.0, 154}, {14.7, 209}}, factor: 2.5},
}

func measureCommands(ctx context.Context, p programs) error {
	for n := range baselineManifests {
		if err := measureLife(ctx, p, n); err != nil {
			return err
		}
	}
	return nil
}

func measureLife(ctx context.Context, p programs, which int) error {
	ours, source, err := liveThrough(ctx, p.prusik, which)
	if err != nil {
		return err
	}
	columns := []string{"COMMAND", "PRUSIK", "CALLS", "BASELINE", "CALLS", "FASTER", "TARGET", ""}
	var theirs []cost
	if p.kops != "" {
		if theirs, _, err = liveThrough(ctx, p.kops, which); err != nil {
			return err
		}
		columns = append(columns, "KOPS_BIN", "CALLS", "FASTER")
	}
	t := newTable(fmt.Sprintf("Commands for %s (%s). %s Medians of 3.", baselineManifests[which].name, source, onEmulator), columns...)
	for n, row := range commandRows {
		cells := row.cells(ours[n], which)
		if theirs != nil {
			cells = append(cells, duration(theirs[n].took), fmt.Sprint(theirs[n].calls), fmt.Sprintf("%.1fx", theirs[n].took.Seconds()/ours[n].took.Seconds()))
		}
		t.add(cells...)
	}
	return t.print()
}

func liveThrough(ctx context.Context, program string, which int) (costs []cost, source string, err error) {
	var commands []timedCommand
	for _, row := range commandRows {
		commands = append(commands, row.timedCommand)
	}
	err = withEmulator(func(e *emulator) (err error) {
		if source, err = e.useBaseline(baselineManifests[which].name, baselineManifests[which].shape); err == nil {
			costs, err = e.medianCosts(ctx, program, commands)
		}
		return err
	})
	return costs, source, err
}

func (r commandRow) cells(ours cost, which int) []string {
	kops, mostCalls := r.kops[which], r.mostCalls[which]
	factor := kops.seconds / ours.took.Seconds()
	target, met := "", ""
	if r.factor > 0 {
		target, met = fmt.Sprintf("%gx", r.factor), verdict(factor >= r.factor && (mostCalls == 0 || ours.calls <= mostCalls))
	}
	if mostCalls > 0 {
		target += fmt.Sprintf(", %d calls", mostCalls)
	}
	return []string{
		r.name, duration(ours.took), fmt.Sprint(ours.calls), duration(time.Duration(kops.seconds * float64(time.Second))), fmt.Sprint(kops.calls),
		fmt.Sprintf("%.1fx", factor), target, met,
	}
}
