package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/prusik-k8s/prusik/internal/cluster"
	"github.com/prusik-k8s/prusik/internal/control"
	"github.com/prusik-k8s/prusik/internal/finding"
	"github.com/prusik-k8s/prusik/internal/progress"
	"github.com/prusik-k8s/prusik/internal/rollout"
)

func (a *app) getBackups(ctx context.Context, c *cluster.Cluster, f format) error {
	backups, err := c.Backups(ctx)
	if err != nil {
		return err
	}
	return list(a, f, backups, "ID TAKEN KUBERNETES KEYS BYTES", func(b control.Backup) []string {
		return []string{b.ID, b.Taken.UTC().Format(time.RFC3339), b.KubernetesVersion, strconv.Itoa(b.Keys), strconv.FormatInt(b.Bytes, 10)}
	})
}

type revisionRow struct {
	ID                string `json:"id"`
	KubernetesVersion string `json:"kubernetesVersion"`
	Status            string `json:"status,omitempty"`
}

func (a *app) getRevisions(ctx context.Context, c *cluster.Cluster, f format) error {
	revisions, err := c.Files.Revisions(ctx)
	if err != nil {
		return err
	}
	status := map[string]string{c.State.Staged: "Staged"}
	status[c.State.Proven] = "Proven"
	var rows []revisionRow
	for _, r := range revisions {
		rows = append(rows, revisionRow{ID: r.ID(), KubernetesVersion: r.Version.String(), Status: status[r.ID()]})
	}
	return list(a, f, rows, "ID KUBERNETES STATUS", func(r revisionRow) []string { return []string{r.ID, r.KubernetesVersion, r.Status} })
}

type rolloutRow struct {
	ID      string           `json:"id"`
	From    rollout.Side     `json:"from"`
	To      rollout.Side     `json:"to"`
	Stage   rollout.Stage    `json:"stage"`
	Outcome rollout.Outcome  `json:"outcome"`
	Cause   *rollout.Cause   `json:"cause,omitempty"`
	Waivers []finding.Waiver `json:"waivers,omitempty"`
	Events  []rollout.Event  `json:"events"`
}

func rowOf(j rollout.Journal) rolloutRow {
	return rolloutRow{
		ID: j.ID, From: j.Goal.From, To: j.Goal.To, Stage: j.Stage, Outcome: cmp.Or(j.Outcome, "open"), Cause: j.Cause(), Waivers: j.Waivers, Events: j.Events,
	}
}

func (a *app) getRolloutsCommand(output *format) *cobra.Command {
	cmd := &cobra.Command{
		Use: "rollouts [CLUSTER] [ID]", Aliases: []string{"rollout"}, Short: "Show rolls and how they ended, or the timeline of one",
		Args: cobra.MaximumNArgs(2), ValidArgsFunction: a.completeCluster,
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		var id string
		if last := len(args) - 1; last == 1 || last == 0 && cluster.IsRollID(args[0]) {
			args, id = args[:last], args[last]
		}
		c, err := a.read(cmd.Context(), args)
		if err != nil {
			return err
		}
		journals, err := c.Rolls(cmd.Context())
		if err != nil {
			return err
		}
		switch n := slices.IndexFunc(journals, func(j rollout.Journal) bool { return j.ID == id }); {
		case id == "":
			return a.listRollouts(journals, *output)
		case n < 0:
			return fmt.Errorf("cluster %s has no roll %q: `prusik get rollouts %[1]s` lists them", c.Name, id)
		case *output != asTable:
			return printData(a, *output, rowOf(journals[n]))
		default:
			progress.Timeline(a.out, journals[n])
			return nil
		}
	}
	return cmd
}

func (a *app) listRollouts(journals []rollout.Journal, f format) error {
	var rows []rolloutRow
	for _, j := range journals {
		rows = append(rows, rowOf(j))
	}
	return list(a, f, rows, "ID FROM TO STAGE OUTCOME WAIVED CAUSE", func(r rolloutRow) []string {
		cause := cmp.Or(r.Cause, &rollout.Cause{})
		var waived []string
		for _, w := range r.Waivers {
			waived = append(waived, string(w.Code))
		}
		return []string{r.ID, r.From.Version.String(), r.To.Version.String(), string(r.Stage), string(r.Outcome), strings.Join(slices.Compact(waived), ","), cause.Message}
	})
}
