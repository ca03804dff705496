package cluster

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/prusik-k8s/prusik/internal/bundle"
	"github.com/prusik-k8s/prusik/internal/control"
	"github.com/prusik-k8s/prusik/internal/finding"
	"github.com/prusik-k8s/prusik/internal/finding/doctor"
	"github.com/prusik-k8s/prusik/internal/fleet"
)

// dumpedLogSize keeps a bundle of fifty instances small enough to attach to a report.
const dumpedLogSize = 256 << 10

// Dump gathers a support bundle, with the logs of at most so many instances. What cannot be read is listed in it.
func (c *Cluster) Dump(ctx context.Context, access Access, mostInstances int) (*bundle.Bundle, error) {
	b, err := c.newBundle(ctx)
	if err != nil {
		return nil, err
	}
	bundle.AddJSON(b, "state.json", c.State, nil)
	rolls, err := c.Rolls(ctx)
	bundle.AddJSON(b, "rollouts.json", rolls, err)
	var found finding.List
	var o doctor.Observation
	var pods []podStatus
	e, err := c.examiner(ctx, access)
	if err == nil {
		e.seePod = func(pod *v1.Pod) { pods = append(pods, statusOf(pod)) }
		found, o, err = e.examine(ctx, access)
	}
	findings, findingsErr := c.orAbsent(found, err)
	bundle.AddJSON(b, "findings.json", findings, findingsErr)
	if bundle.AddJSON(b, "fleet.json", o.Fleet, err); err == nil {
		bundle.AddJSON(b, "reports.json", o.Reports, nil)
		e.dumpObjects(ctx, b, o, pods)
		e.dumpLogs(ctx, b, o, mostInstances)
	}
	return b, nil
}

// newBundle knows the secrets of every revision, since an old instance's log may show an old one.
func (c *Cluster) newBundle(ctx context.Context) (*bundle.Bundle, error) {
	text, _ := c.Set.Redact()
	secrets, err := c.knownSecrets(ctx)
	if err != nil {
		return nil, err
	}
	revisions, err := c.Files.Revisions(ctx)
	if err != nil {
		return nil, err
	}
	manifests := map[string][]byte{"manifest.yaml": text}
	for _, r := range revisions {
		set, err := stagedSet(r)
		if err != nil {
			return nil, err
		}
		text, more := set.Redact()
		manifests["revisions/"+r.ID()+".yaml"], secrets = text, append(secrets, more...)
	}
	b := bundle.New(secrets)
	for name, text := range manifests {
		b.Add(name, string(text), nil)
	}
	return b, nil
}

// podStatus leaves out a pod's spec and annotations, where people put secrets.
type podStatus struct {
	Namespace string      `json:"namespace"`
	Name      string      `json:"name"`
	Node      string      `json:"node"`
	Phase     v1.PodPhase `json:"phase"`
	// Unmet are the conditions that do not hold. Those that do would be most of a bundle, and say nothing.
	Unmet []v1.PodCondition `json:"unmetConditions,omitempty"`
}

func statusOf(pod *v1.Pod) podStatus {
	status := podStatus{Namespace: pod.Namespace, Name: pod.Name, Node: pod.Spec.NodeName, Phase: pod.Status.Phase}
	for _, condition := range pod.Status.Conditions {
		if condition.Status != v1.ConditionTrue {
			status.Unmet = append(status.Unmet, condition)
		}
	}
	return status
}

func (e *examiner) dumpObjects(ctx context.Context, b *bundle.Bundle, o doctor.Observation, pods []podStatus) {
	if o.Nodes == nil {
		b.Add("nodes.json", "", o.Paths[0].Err)
		return
	}
	for _, node := range o.Nodes {
		node.ManagedFields, node.Annotations = nil, nil
	}
	bundle.AddJSON(b, "nodes.json", o.Nodes, nil)
	bundle.AddJSON(b, "pods.json", pods, nil)
	events, err := e.client.Core.Events(metav1.NamespaceSystem).List(ctx, metav1.ListOptions{Limit: 5000})
	bundle.AddJSON(b, "events.json", events, err)
}

// dumpLogs takes first the instances that a roll has blamed, the control plane, and those that ail.
func (e *examiner) dumpLogs(ctx context.Context, b *bundle.Bundle, o doctor.Observation, most int) {
	instances := o.Fleet.Live(nil)
	if roll := e.State.Roll; roll != nil {
		for _, id := range roll.Blamed {
			if !slices.ContainsFunc(instances, func(i fleet.Instance) bool { return i.ID == id }) {
				instances = append(instances, fleet.Instance{ID: id, State: fleet.Gone})
			}
		}
	}
	rank := func(i fleet.Instance) int {
		return slices.Index([]bool{i.State != fleet.Running, i.ControlPlane, len(o.Reports[i.ID].Faults) > 0 || o.Nodes[i.ID] == nil, true}, true)
	}
	slices.SortStableFunc(instances, func(a, b fleet.Instance) int { return cmp.Compare(rank(a), rank(b)) })
	var reads errgroup.Group
	reads.SetLimit(parallelSteps)
	for _, i := range instances[:min(len(instances), most)] {
		reads.Go(func() error {
			e.dumpInstance(ctx, b, i.ID, o.Nodes[i.ID] != nil)
			return nil
		})
	}
	_ = reads.Wait()
}

func (e *examiner) dumpInstance(ctx context.Context, b *bundle.Bundle, id string, joined bool) {
	name := func(log string) string { return fmt.Sprintf("instances/%s/%s.log", id, log) }
	console, err := e.cloud.Console(ctx, id)
	b.Add(name(Console), console, err)
	saved, _ := e.savedLogs(ctx, id) // a healthy instance has none
	for n, component := range control.Components {
		text := saved.Tails[component]
		if joined {
			live, err := e.liveLog(ctx, id, component, dumpedLogSize)
			joined, text = err == nil || n > 0, cmp.Or(live, text) // every node has the first, so only one that is out of reach lacks it
		}
		if text != "" {
			b.Add(name(component), text, nil)
		}
	}
}
