package local

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"time"

	"github.com/prusik-k8s/prusik/internal/fleet"
	"github.com/prusik-k8s/prusik/internal/manifest"
	"github.com/prusik-k8s/prusik/internal/plan"
	"github.com/prusik-k8s/prusik/internal/provider"
	"github.com/prusik-k8s/prusik/internal/provider/local/api"
	"github.com/prusik-k8s/prusik/internal/revision"
	"github.com/prusik-k8s/prusik/internal/rollout"
	"github.com/prusik-k8s/prusik/internal/wire"
)

// Pace implements provider.Provider. An instance boots in seconds.
func (*Provider) Pace() rollout.Pace {
	return rollout.Pace{
		Soak: 5 * time.Second, Grace: 10 * time.Second, Timeout: 2 * time.Minute, Drain: 15 * time.Minute,
		Typical: rollout.Typical{
			Boot: 6 * time.Second, Join: 5 * time.Second, Swap: 6 * time.Second, Lift: 5 * time.Second, Drain: 8 * time.Second, Errand: time.Second,
		},
	}
}

// Machine implements provider.Provider.
func (*Provider) Machine(_ context.Context, _ *manifest.Set, g *manifest.InstanceGroup) (revision.Machine, error) {
	return revision.Machine{Image: g.Spec.Image, Type: g.Spec.MachineType, Arch: runtime.GOARCH}, nil
}

// Check implements provider.Provider.
func (*Provider) Check(_ context.Context, node revision.Node) error {
	if _, err := fleet.CapacityOf(node.Machine.FirstType()); err != nil {
		return err
	}
	_, err := api.ImageDir(node.Machine.Image)
	return err
}

// Plan implements provider.Provider. There is nothing to prune.
func (p *Provider) Plan(ctx context.Context, set *manifest.Set, _ bool) (*plan.Plan, error) {
	changes := &plan.Plan{}
	var daemon *plan.Step
	existing, err := call(ctx, p, api.Subnets, wire.None{})
	if errors.Is(err, provider.ErrAbsent) {
		daemon = changes.Add(plan.Change{Action: plan.Create, Kind: "load balancer", Name: "api." + p.config.Cluster}, p.start)
	} else if err != nil {
		return nil, err
	}
	for _, s := range set.Cluster.Spec.Subnets {
		subnet := api.Subnet{Name: s.Name, Zone: s.Zone, CIDR: s.CIDR}
		if slices.Contains(existing, subnet) {
			continue
		}
		if at := slices.IndexFunc(existing, func(e api.Subnet) bool { return e.Name == s.Name || e.CIDR.Overlaps(s.CIDR) }); at >= 0 {
			return nil, fmt.Errorf("subnet %s exists as %s in zone %s and cannot change: add one with another name and range",
				existing[at].Name, existing[at].CIDR, existing[at].Zone)
		}
		change := plan.Change{Action: plan.Create, Kind: "subnet", Name: s.Name, Details: []string{s.CIDR.String() + " in " + s.Zone}}
		changes.Add(change, func(ctx context.Context) error { return do(ctx, p, api.AddSubnet, subnet) }, daemon)
	}
	return changes, nil
}

// PlanDestroy implements provider.Provider. Everything goes at once, with the daemon.
func (p *Provider) PlanDestroy(ctx context.Context) (*plan.Plan, error) {
	changes := &plan.Plan{}
	if _, err := os.Stat(string(p.config.Dir)); errors.Is(err, os.ErrNotExist) {
		return changes, nil
	}
	f, err := p.List(ctx)
	if err != nil && !errors.Is(err, provider.ErrAbsent) {
		return nil, err
	}
	daemon := changes.Add(plan.Change{Action: plan.Delete, Kind: "folder", Name: string(p.config.Dir)}, p.destroy)
	gone := func(kind, name string, details ...string) {
		changes.Add(plan.Change{Action: plan.Delete, Kind: kind, Name: name, Details: details}, func(context.Context) error { return nil }, daemon)
	}
	for _, i := range f.Live(nil) {
		gone("instance", i.Group, i.ID)
	}
	for _, volume := range f.Volumes {
		gone("etcd volume", volume)
	}
	return changes, nil
}
