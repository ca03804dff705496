package cluster

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/prusik-k8s/prusik/internal/finding"
	"github.com/prusik-k8s/prusik/internal/finding/check"
	"github.com/prusik-k8s/prusik/internal/finding/doctor"
	"github.com/prusik-k8s/prusik/internal/fleet"
	"github.com/prusik-k8s/prusik/internal/manifest"
	"github.com/prusik-k8s/prusik/internal/revision"
)

// change is a move from one revision to another, which an update stages or a roll makes.
type change struct {
	set *manifest.Set
	// from has no groups if the cluster is new.
	from, to revision.Revision
	nodes    nodes
	// forced instances are replaced whatever their revision, and with everything all are.
	forced     []string
	everything bool
	// access is nil if the API is not to be asked.
	access *Access
}

// moved returns the node revisions that groups leave, and those that they take up.
func (ch change) moved() []string {
	var ids []string
	for _, g := range ch.to.Groups {
		if old, existed := ch.from.Group(g.Name); !existed {
			ids = append(ids, g.Node)
		} else if old.Node != g.Node {
			ids = append(ids, old.Node, g.Node)
		}
	}
	return ids
}

// foresee returns what a change would run into, and what is wrong already.
func (c *Cluster) foresee(ctx context.Context, ch change) (foreseen, present finding.List) {
	if ch.everything || len(ch.moved()) > 0 || ch.from.Addons != ch.to.Addons {
		if key := ch.to.ID(); c.checked[key] == nil { // reconcile comes here twice
			c.checked[key] = append(finding.List{}, checkSet(ctx, c.cache, ch.set, ch.to.Version)...)
		}
		foreseen = c.checked[ch.to.ID()]
	}
	foreseen = slices.Concat(foreseen, c.checkWays(ctx, ch))
	if ch.access == nil || !c.State.Founded {
		return foreseen, nil
	}
	live, present, err := c.checkLive(ctx, ch)
	if err != nil {
		live = append(live, finding.ClusterUnseen.Of(c.Name, "its workloads were not checked").Seen(err.Error()))
	}
	return slices.Concat(foreseen, live), present
}

// checkWays sees that instances could boot on the way there, and on the way back.
func (c *Cluster) checkWays(ctx context.Context, ch change) finding.List {
	ids := ch.moved()
	if ch.everything || ch.forced != nil {
		for _, g := range ch.to.Groups {
			ids = append(ids, g.Node)
		}
	}
	var assets []sourced
	var errs []error
	for _, id := range ids {
		node, err := ch.nodes.get(ctx, id)
		errs = append(errs, err)
		for _, a := range node.Assets() {
			if wanted := (sourced{a, node.Cluster.Mirror}); err == nil && !slices.Contains(assets, wanted) {
				assets = append(assets, wanted)
			}
		}
	}
	if err := errors.Join(append(errs, c.checkAssets(ctx, assets))...); err != nil {
		return finding.List{finding.AssetUnavailable.Of(c.Name, "an instance could not get what it needs in order to boot").Seen(err.Error())}
	}
	return nil
}

func (c *Cluster) checkLive(ctx context.Context, ch change) (foreseen, present finding.List, err error) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	e, err := c.examiner(ctx, *ch.access)
	if err != nil {
		return nil, nil, err
	}
	var o doctor.Observation
	if err := e.askAgents(ctx, &o); err != nil {
		return nil, nil, err
	}
	if !o.Serving() { // a cure is not kept waiting for an API that is known to be down
		return nil, e.diagnose(ctx, o), errNoAPIServer
	}
	e.askNodes(ctx, &o)
	if present = e.diagnose(ctx, o); o.Nodes == nil {
		return nil, present, o.Paths[0].Err
	}
	planned, err := ch.ofNodes(ctx, o.Fleet)
	if err != nil {
		return nil, present, err
	}
	live, err := e.client.Workloads(ctx, ch.from.Version)
	if err != nil {
		return nil, present, err
	}
	for _, name := range slices.Sorted(maps.Keys(o.Nodes)) {
		live.Nodes = append(live.Nodes, *o.Nodes[name])
	}
	if ch.from.Version.Minor != ch.to.Version.Minor {
		seats := len(o.Fleet.Live(func(i fleet.Instance) bool { return i.ControlPlane && i.InGroup }))
		live.APIs, err = e.client.DeprecatedAPIs(ctx, max(1, 3*seats-2))
	}
	return check.Workloads(live, planned), present, err
}

// ofNodes says what becomes of each instance's node.
func (ch change) ofNodes(ctx context.Context, f fleet.Fleet) (check.Change, error) {
	planned := check.Change{From: ch.from.Version, To: ch.to.Version, Groups: map[string]check.Group{}, Nodes: map[string]check.Fate{}}
	for _, g := range ch.to.Groups {
		node, err := ch.nodes.get(ctx, g.Node)
		if err != nil {
			return planned, err
		}
		if !g.Bastion {
			planned.Groups[g.Name] = check.Group{Shape: shapeOf(node), Min: g.Min}
		}
	}
	leaving := surplus(f, ch.to)
	for _, i := range f.Live(func(i fleet.Instance) bool { return i.InGroup }) {
		runs, err := ch.nodes.get(ctx, i.Revision)
		if err != nil {
			return planned, err
		}
		old, _ := ch.from.Group(i.Group)
		g, _ := ch.to.Group(i.Group)
		leaves := slices.ContainsFunc(leaving, func(other fleet.Instance) bool { return other.ID == i.ID })
		replaced := !leaves && (ch.everything || old.Node != g.Node && i.Revision != g.Node || slices.Contains(ch.forced, i.ID))
		planned.Nodes[i.ID] = check.Fate{Group: i.Group, Was: shapeOf(runs), Drained: leaves || replaced, Replaced: replaced}
	}
	return planned, nil
}

func shapeOf(node revision.Node) check.Shape {
	return check.Shape{MachineType: node.Machine.FirstType(), Labels: node.Labels, Taints: node.Taints, Kubelet: node.Kubernetes.Kubelet.Flags}
}
