package cli

import (
	"cmp"
	"context"
	"strconv"
	"time"

	"github.com/prusik-k8s/prusik/internal/cluster"
	"github.com/prusik-k8s/prusik/internal/control"
	"github.com/prusik-k8s/prusik/internal/rollout"
)

func (a *app) getBackups(ctx context.Context, c *cluster.Cluster, f format) error {
	backups, err := c.Files.Backups(ctx)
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
	ID      string          `json:"id"`
	From    rollout.Side    `json:"from"`
	To      rollout.Side    `json:"to"`
	Stage   rollout.Stage   `json:"stage"`
	Outcome rollout.Outcome `json:"outcome"`
	Cause   *rollout.Cause  `json:"cause,omitempty"`
	Events  []rollout.Event `json:"events"`
}

func (a *app) getRollouts(ctx context.Context, c *cluster.Cluster, f format) error {
	journals, err := c.Rolls(ctx)
	if err != nil {
		return err
	}
	var rows []rolloutRow
	for _, j := range journals {
		rows = append(rows, rolloutRow{
			ID: j.ID, From: j.Goal.From, To: j.Goal.To, Stage: j.Stage, Outcome: cmp.Or(j.Outcome, "open"), Cause: causeOf(j), Events: j.Events,
		})
	}
	return list(a, f, rows, "ID FROM TO STAGE OUTCOME CAUSE", func(r rolloutRow) []string {
		cause := cmp.Or(r.Cause, &rollout.Cause{})
		return []string{r.ID, r.From.Version.String(), r.To.Version.String(), string(r.Stage), string(r.Outcome), cause.Message}
	})
}

// causeOf returns why a roll did not go straight through, or nil.
func causeOf(j rollout.Journal) *rollout.Cause {
	if j.Pausing != nil && !j.Over() {
		return &j.Pausing.Cause
	}
	return j.Undoing
}
