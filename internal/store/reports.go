package store

import (
	"context"
	"errors"
	"io"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/prusik-k8s/prusik/internal/blob"
	"github.com/prusik-k8s/prusik/internal/control"
	"github.com/prusik-k8s/prusik/internal/finding"
	"github.com/prusik-k8s/prusik/internal/fleet"
)

// Reports returns the reports that the instances have made.
func (c Cluster) Reports(ctx context.Context, instances []fleet.Instance) (map[string]control.Report, error) {
	reports := make([]*control.Report, len(instances))
	var reads errgroup.Group
	reads.SetLimit(parallelRequests)
	for n, i := range instances {
		reads.Go(func() error {
			report, err := c.believe(ctx, i)
			if errors.Is(err, blob.ErrNotFound) {
				return nil
			}
			reports[n] = &report
			return err
		})
	}
	if err := reads.Wait(); err != nil {
		return nil, err
	}
	byInstance := map[string]control.Report{}
	for n, report := range reports {
		if report != nil {
			byInstance[instances[n].ID] = *report
		}
	}
	return byInstance, nil
}

// ControlPlaneReports returns those that are in the store, for a caller that has yet to learn which instances there are.
func (c Cluster) ControlPlaneReports(ctx context.Context) (map[string]control.Report, error) {
	files, err := names(ctx, c.Bucket, controlPlaneReports, ".json")
	if err != nil {
		return nil, err
	}
	var instances []fleet.Instance
	for _, id := range files {
		if !strings.HasSuffix(id, ".logs") {
			instances = append(instances, fleet.Instance{ID: id, ControlPlane: true})
		}
	}
	return c.Reports(ctx, instances)
}

// believe takes a worker's word only about itself: it can neither vouch for a snapshot nor keep the others from being read.
func (c Cluster) believe(ctx context.Context, i fleet.Instance) (control.Report, error) {
	report, err := c.Report(i).Read(ctx)
	if i.ControlPlane {
		return report, err
	}
	if damage, ok := errors.AsType[DamageError](err); ok {
		fault := control.Fault{Code: finding.AgentSilent, Text: "its report cannot be read: " + damage.Cause.Error()}
		// A beat that stands still is silence, and one of 0 would be no report at all.
		return control.Report{Beat: 1, Faults: []control.Fault{fault}}, nil
	}
	return report.OfWorker(), err
}

// maxFromAgent is above the ends of all of an instance's logs, with every byte escaped.
const maxFromAgent = 4 << 20

// fromAgent cuts off what no agent would write, which then reads as damaged.
type fromAgent struct{ blob.Bucket }

func (b fromAgent) Get(ctx context.Context, key string) (io.ReadCloser, blob.Version, error) {
	body, version, err := b.Bucket.Get(ctx, key)
	if err != nil {
		return nil, version, err
	}
	return struct {
		io.Reader
		io.Closer
	}{io.LimitReader(body, maxFromAgent), body}, version, nil
}
