package cluster

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/prusik-k8s/prusik/internal/control"
	"github.com/prusik-k8s/prusik/internal/finding"
	"github.com/prusik-k8s/prusik/internal/finding/doctor"
	"github.com/prusik-k8s/prusik/internal/fleet"
	"github.com/prusik-k8s/prusik/internal/provider"
	"github.com/prusik-k8s/prusik/internal/rollout"
)

// Doctor returns the causes of what is wrong now. It also tries the user's own kubeconfig.
func (c *Cluster) Doctor(ctx context.Context, access Access) (finding.List, error) {
	e, err := c.examiner(ctx, access)
	if err != nil {
		return c.orAbsent(nil, err)
	}
	found, _, err := e.examine(ctx, access)
	return found, err
}

// orAbsent makes a finding of the error that a cluster does not run.
func (c *Cluster) orAbsent(found finding.List, err error) (finding.List, error) {
	if errors.Is(err, provider.ErrAbsent) {
		return finding.List{finding.LaunchFailed.Of(c.Name, "nothing of the cluster runs").Seen(err.Error()).
			Fixed("Run `prusik update cluster %s --yes`.", c.Name)}, nil
	}
	return found, err
}

func (e *examiner) examine(ctx context.Context, access Access) (finding.List, doctor.Observation, error) {
	var own []doctor.Path
	var trying sync.WaitGroup
	if !access.UseKubeconfig {
		trying.Go(func() { own = e.tryKubeconfig(ctx) })
	}
	o, err := e.observe(ctx)
	if trying.Wait(); err != nil {
		return nil, o, err
	}
	o.Paths = append(o.Paths, own...)
	return slices.Concat(e.diagnose(ctx, o), e.history()).Sorted(), o, nil
}

// history returns what the state knows that the cluster no longer shows.
func (c *Cluster) history() finding.List {
	found := c.State.Postmortem.Warnings()
	if roll := c.State.Rolling(); roll != nil {
		f := finding.RollOpen.Of("roll "+roll.ID, "it is at stage %s", roll.Stage)
		if cause := roll.Cause(); cause != nil {
			f = f.Seen(cause.Message)
		}
		found = append(found, f)
	}
	return found
}

// postmortem diagnoses the instance that a roll has just blamed, before the roll ends it.
func (w *world) postmortem(ctx context.Context, j rollout.Journal) finding.List {
	cause := j.Cause()
	at := slices.IndexFunc(w.fleet.Instances, func(i fleet.Instance) bool { return i.ID == cause.Instance && i.Live() })
	if at < 0 {
		return nil
	}
	blamed := w.fleet.Instances[at : at+1]
	o := doctor.Observation{
		Now: time.Now(), Machines: w.cluster.nodes().machines(ctx, blamed),
		Reports: map[string]control.Report{}, Consoles: map[string]string{cause.Instance: cause.Console},
	}
	if report, reported := w.reports[cause.Instance]; reported {
		o.Reports[cause.Instance] = report.Report
	}
	if node := w.nodes[cause.Instance]; node.TrafficError != "" && len(o.Reports[cause.Instance].Faults) == 0 {
		report := o.Reports[cause.Instance]
		report.Faults = []control.Fault{{Code: finding.PodNetworkBroken, Text: "probe pod: " + node.TrafficError}}
		o.Reports[cause.Instance] = report
	}
	found := o.Instances(blamed)
	for n := range found {
		found[n].Subject += ", in roll " + j.ID
		found[n].Fix += " The roll has ended the instance; its console and logs are kept."
	}
	return found
}
