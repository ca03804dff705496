package cli

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/prusik-k8s/prusik/internal/cluster"
	"github.com/prusik-k8s/prusik/internal/progress"
	"github.com/prusik-k8s/prusik/internal/rollout"
)

func (a *app) rollCommand() *cobra.Command {
	var f rollFlags
	cmd := a.onCluster("cluster", "Replace the instances that are out of date, or resume doing so", func(ctx context.Context, c *cluster.Cluster) error {
		o, err := a.rollOptions(&f)
		if err != nil {
			return err
		}
		if !f.yes {
			return a.previewRoll(ctx, c, o)
		}
		return c.Locked(ctx, "rolling-update cluster", func() error { return a.roll(ctx, c, o) })
	})
	cmd.Long = cmd.Short + ".\n\n" + exitStatuses
	f.addPace(cmd)
	a.streamFlag(cmd)
	f.addSelection(cmd)
	a.waiveFlag(cmd)
	return cmd
}

const exitStatuses = "Exit status: 0 finished, 1 refused or failed, 4 rolled back, 5 paused."

func (a *app) previewRoll(ctx context.Context, c *cluster.Cluster, o cluster.RollOptions) error {
	plan, err := a.planRoll(ctx, c, o)
	if err != nil || !plan.Needed() {
		return err
	}
	if j := plan.Resume; j != nil {
		a.prose("Roll %s stopped at stage %s and will be resumed: %s", j.ID, j.Stage, cluster.Describe(j.Goal))
		if left, known := j.Resume(time.Now()).Left(time.Now()); known {
			a.sayf("The rest will take %s.", progress.About(left))
		}
	}
	a.describeRolls(plan.Goals)
	a.say("\nMust specify --yes to rolling-update.")
	return nil
}

func (a *app) describeRolls(goals []rollout.Goal) {
	var total time.Duration
	for n, goal := range goals {
		a.prose("Roll %d of %d: %s", n+1, len(goals), cluster.Describe(goal))
		total += goal.Estimate()
	}
	if a.announce(goals); total > 0 {
		a.sayf("Rolling will take %s.", progress.About(total))
	}
}

func (a *app) announce(goals []rollout.Goal) {
	for _, goal := range goals {
		if a.stream != nil {
			a.stream.Plan(goal)
		}
	}
}

// planRoll prints kops's table, and why each group is out of date.
func (a *app) planRoll(ctx context.Context, c *cluster.Cluster, o cluster.RollOptions) (*cluster.RollPlan, error) {
	plan, err := c.PlanRoll(ctx, o)
	if err != nil {
		return nil, err
	}
	header := "NAME STATUS NEEDUPDATE READY MIN TARGET MAX"
	var rows, reasons [][]string
	for _, g := range plan.Summary() {
		row := []string{g.Name, "Ready"}
		if g.Reason != "" {
			row[1], reasons = "NeedsUpdate", append(reasons, []string{g.Name, g.Reason})
		}
		for _, n := range []int{g.Outdated, g.Current, g.Min, g.Size, g.Max} {
			row = append(row, strconv.Itoa(n))
		}
		if plan.AskedAPI {
			row = append(row, strconv.Itoa(g.Nodes))
		}
		rows = append(rows, row)
	}
	if plan.AskedAPI {
		header += " NODES"
	}
	a.table(header, rows)
	if a.say(""); reasons != nil {
		a.indented(reasons)
		a.say("")
	}
	if !plan.Needed() {
		a.say("No rolling-update required.")
	}
	return plan, nil
}

// roll must run under the lease.
func (a *app) roll(ctx context.Context, c *cluster.Cluster, o cluster.RollOptions) error {
	plan, err := a.planRoll(ctx, c, o)
	if err != nil || !plan.Needed() {
		return err
	}
	a.announce(plan.Goals)
	result, err := c.Roll(ctx, plan, o)
	if err != nil {
		return err
	}
	return a.report(c, result, rollout.Finished)
}

// report ends a roll's output. Any outcome but the wanted one is an error.
func (a *app) report(c *cluster.Cluster, result cluster.Result, wanted rollout.Outcome) error {
	a.out.Unpin()
	j := result.Journal
	if j == nil {
		return nil
	}
	if a.stream != nil {
		a.stream.Result(*j, result.Took, result.Scores, result.Diagnosis)
	}
	cause := j.Cause()
	if cause != nil && cause.Console != "" {
		a.sayf("\nThe console of %s ends with:\n  | %s", cause.Instance, strings.ReplaceAll(cause.Console, "\n", "\n  | "))
	}
	a.sayf("\nRoll %s: %s after %s.", j.ID, j.Outcome, result.Took.Round(100*time.Millisecond))
	for _, score := range result.Scores {
		a.say(score.String())
	}
	if j.Outcome == wanted {
		return nil
	}
	if len(result.Diagnosis) > 0 {
		a.say("\nDIAGNOSIS")
		printFindings(a.out, result.Diagnosis)
	}
	why := fmt.Sprintf("%s at stage %s: %s", j.Outcome, cause.Stage, cause.Message)
	switch j.Outcome {
	case rollout.RolledBack:
		reached := "The cluster is back on its last proven revision."
		if j.PastReturn() {
			reached = fmt.Sprintf("The control plane stays on %s, and the workers are back on their last proven revision.", j.Goal.To.Version)
		}
		return exitError{status: exitRolledBack, why: why, error: fmt.Errorf("%s\n%s The manifest is as you edited it: "+
			"correct it and run `prusik reconcile cluster %s --yes`, or restore it with `prusik rollback cluster %[3]s --yes`",
			why, reached, c.Name)}
	case rollout.Paused:
		return exitError{status: exitPaused, why: why, error: fmt.Errorf("%s\n%s", why, c.WaysOn())}
	}
	return fmt.Errorf("the roll cannot go on from stage %s: %s\nWhen the cause is gone: %s", cause.Stage, cause.Message, c.WaysOn())
}
