package cli

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/prusik-k8s/prusik/internal/cluster"
	"github.com/prusik-k8s/prusik/internal/control"
	"github.com/prusik-k8s/prusik/internal/finding"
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

func (a *app) getRollouts(ctx context.Context, c *cluster.Cluster, f format) error {
	journals, err := c.Rolls(ctx)
	if err != nil {
		return err
	}
	var rows []rolloutRow
	for _, j := range journals {
		rows = append(rows, rolloutRow{
			ID: j.ID, From: j.Goal.From, To: j.Goal.To, Stage: j.Stage, Outcome: cmp.Or(j.Outcome, "open"), Cause: j.Cause(), Waivers: j.Waivers, Events: j.Events,
		})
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
