package cli

import (
	"context"

	"github.com/prusik-k8s/prusik/internal/cluster"
)

func (a *app) getAssets(ctx context.Context, c *cluster.Cluster, f format) error {
	files, err := c.Downloads(ctx)
	if err != nil {
		return err
	}
	if f != asTable {
		return printData(a, f, struct {
			Files []cluster.Download `json:"files"`
		}{files})
	}
	return list(a, f, files, "CANONICAL DOWNLOAD SHA", func(d cluster.Download) []string { return []string{d.Canonical, d.Download, d.SHA} })
}
