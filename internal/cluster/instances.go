package cluster

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/prusik-k8s/prusik/internal/ahead"
	"github.com/prusik-k8s/prusik/internal/control"
	"github.com/prusik-k8s/prusik/internal/fleet"
	"github.com/prusik-k8s/prusik/internal/revision"
	"github.com/prusik-k8s/prusik/internal/rollout"
)

// needsUpdateAnnotation is how kops's users and tools ask for a node to be replaced.
const needsUpdateAnnotation = "kops.k8s.io/needs-update"

// Instance is a live instance, and why it is out of date.
type Instance struct {
	fleet.Instance
	MachineType string
	// Joined says that it has a Node, as far as the API could be asked.
	Joined bool
	// Reason is empty if the instance is up to date.
	Reason string
	// unfit says that the reason would hold on any revision.
	unfit bool
	// voterDown says that the instance should have a working etcd member, and has none.
	voterDown bool
}

// Survey is a cluster's instances, compared with the staged revision.
type Survey struct {
	Fleet     fleet.Fleet
	Instances []Instance
	// APIError is why Nodes could not be listed.
	APIError error

	proven, staged revision.Revision
	pace           rollout.Pace
}

// Survey looks at the instances. With no access, it does not ask the API.
func (c *Cluster) Survey(ctx context.Context, access *Access) (*Survey, error) {
	cloud, err := c.cloud(ctx)
	if err != nil {
		return nil, err
	}
	s := &Survey{pace: cloud.Pace()}
	if last := c.State.Roll; last != nil {
		s.pace.Typical = last.Measured()
	}
	list := ahead.Start(func() (fleet.Fleet, error) { return cloud.List(ctx) })
	readReports := ahead.Start(func() (map[string]control.Report, error) { return c.Files.ControlPlaneReports(ctx) })
	if s.proven, s.staged, err = c.revisions(ctx); err != nil {
		return nil, err
	}
	c.Files.Preload(ctx, s.proven, s.staged)
	if s.Fleet, err = list(); err != nil {
		return nil, err
	}
	reports, err := readReports()
	if err != nil {
		return nil, err
	}
	var joined map[string]metav1.ObjectMeta
	if access != nil {
		joined, s.APIError = c.listNodes(ctx, *access)
	}
	nodes, diffs := c.nodes(), map[[2]string][]string{}
	for _, i := range s.Fleet.Live(nil) {
		runs, err := nodes.get(ctx, i.Revision)
		if err != nil {
			return nil, err
		}
		g, _ := s.staged.Group(i.Group)
		move := [2]string{i.Revision, cmp.Or(g.Node, i.Revision)}
		if _, known := diffs[move]; !known {
			if diffs[move], err = nodes.diff(ctx, move[0], move[1]); err != nil {
				return nil, err
			}
		}
		reasons := slices.Clip(diffs[move])
		node, hasNode := joined[i.ID]
		unfit := c.unfit(i, g, s.Fleet, node, reports[i.ID])
		if unfit != "" {
			reasons = append(reasons, unfit)
		}
		s.Instances = append(s.Instances, Instance{
			Instance: i, MachineType: runs.Machine.FirstType(), Joined: hasNode, Reason: strings.Join(reasons, "; "), unfit: unfit != "",
			voterDown: i.ControlPlane && (i.State != fleet.Running || !reports[i.ID].Etcd[0].Healthy || !reports[i.ID].Etcd[1].Healthy),
		})
	}
	return s, nil
}

// unfit says why an instance is to be replaced whatever its revision.
func (c *Cluster) unfit(i fleet.Instance, g revision.Group, f fleet.Fleet, node metav1.ObjectMeta, report control.Report) string {
	seated := slices.ContainsFunc(c.State.Orders.Members, func(m control.Member) bool {
		return m.Group == i.Group && m.Role == control.Voter && slices.Contains(f.Volumes, m.Volume)
	})
	switch {
	case !i.InGroup:
		return ""
	case i.State == fleet.Impaired:
		return "it fails its reachability check"
	case i.ControlPlane && !seated:
		return "its group has no etcd member"
	case report.DataLost:
		return "its etcd member has lost its data"
	case metav1.HasAnnotation(node, needsUpdateAnnotation):
		return "its Node has the annotation " + needsUpdateAnnotation
	case !slices.Contains(g.Subnets, i.Subnet):
		return "its subnet is no longer its group's"
	}
	return ""
}

func (c *Cluster) listNodes(ctx context.Context, access Access) (map[string]metav1.ObjectMeta, error) {
	client, err := c.client(ctx, access)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	if err := client.Reachable(ctx); err != nil {
		return nil, err
	}
	list, err := client.Metadata.Resource(v1.SchemeGroupVersion.WithResource("nodes")).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	nodes := make(map[string]metav1.ObjectMeta, len(list.Items))
	for _, node := range list.Items {
		nodes[node.Name] = node.ObjectMeta
	}
	return nodes, nil
}
