package cluster

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	v1 "k8s.io/api/core/v1"

	"github.com/prusik-k8s/prusik/internal/control"
	"github.com/prusik-k8s/prusik/internal/finding"
	"github.com/prusik-k8s/prusik/internal/finding/doctor"
	"github.com/prusik-k8s/prusik/internal/fleet"
	"github.com/prusik-k8s/prusik/internal/kube"
)

// Validation is a cluster's health in kops's format, and the diagnosis behind it.
type Validation struct {
	Failures []Failure    `json:"failures,omitempty"`
	Nodes    []NodeStatus `json:"nodes,omitempty"`
	Findings finding.List `json:"findings,omitempty"`
	// APIError is why nodes could not be listed.
	APIError error `json:"-"`

	observed doctor.Observation
}

// Failure is one thing that is wrong.
type Failure struct {
	Kind    string `json:"type"`
	Name    string `json:"name"`
	Message string `json:"message"`
}

// NodeStatus is one node.
type NodeStatus struct {
	Name     string `json:"name"`
	Zone     string `json:"zone,omitempty"`
	Role     string `json:"role"`
	Hostname string `json:"hostname"`
	Status   string `json:"status"`
}

func (v *Validation) fail(kind, name, format string, args ...any) {
	v.Failures = append(v.Failures, Failure{Kind: kind, Name: name, Message: fmt.Sprintf(format, args...)})
}

// Validator checks a cluster, as often as it is asked to.
type Validator struct{ examiner *examiner }

// Validator returns a validator. It fails only for what waiting would not cure.
func (c *Cluster) Validator(ctx context.Context, access Access) (Validator, error) {
	e, err := c.examiner(ctx, access)
	return Validator{e}, err
}

// Validate checks once. A cluster is valid only if the doctor, too, would find no error in it.
func (v Validator) Validate(ctx context.Context) (*Validation, error) {
	o, err := v.examiner.observe(ctx)
	if err != nil {
		return nil, err
	}
	result := &Validation{observed: o, Findings: doctor.Diagnose(o)}
	if o.Nodes == nil {
		result.APIError = fmt.Errorf("error listing nodes: %w", o.Paths[0].Err)
		result.fail("API", o.Paths[0].URL, "%v", result.APIError)
		return result, nil
	}
	v.checkGroups(result, o.Fleet)
	result.checkInstances(o)
	for _, pod := range o.Pods {
		result.fail("Pod", pod.Name, "%s", pod.Why)
	}
	if result.Failures == nil {
		for _, f := range result.Findings.Errors() {
			result.fail("Cluster", f.Subject, "%s: %s", f.Code, f.Message)
		}
	}
	return result, nil
}

// Explain adds to a validation's findings what consoles say, which is too costly to read at every attempt.
func (v Validator) Explain(ctx context.Context, result *Validation) {
	result.Findings = v.examiner.diagnose(ctx, result.observed)
}

// complaint returns what is known to ail an instance, as the end of a sentence.
func complaint(i fleet.Instance, report control.Report) string {
	if i.State == fleet.Impaired {
		return ": it fails its reachability check"
	}
	return because(cmp.Or(report.Failure, report.Problem()))
}

func because(why string) string {
	if why == "" {
		return ""
	}
	return ": " + why
}

func (v Validator) checkGroups(result *Validation, f fleet.Fleet) {
	for _, g := range v.examiner.Set.Groups {
		name := g.Name()
		if group, exists := f.Group(name); !exists {
			result.fail("InstanceGroup", name, "InstanceGroup %q is missing from the cloud provider", name)
		} else if have := len(f.Members(name)); have < group.Size {
			result.fail("InstanceGroup", name, "InstanceGroup %q did not have enough nodes %d vs %d%s", name, have, group.Size, because(group.Problem))
		}
	}
}

func (v *Validation) checkInstances(o doctor.Observation) {
	for _, i := range o.Members() {
		node, role, why := o.Nodes[i.ID], "node", complaint(i, o.Reports[i.ID])
		if i.ControlPlane {
			role = "control-plane"
		}
		switch {
		case node == nil:
			v.fail("Machine", i.ID, "machine %q has not yet joined cluster%s", i.ID, why)
			continue
		case !kube.NodeUsable(node) && !o.Held: // that may take pods, which are held
			v.fail("Node", i.ID, "node %q of role %q is not ready%s", i.ID, role, why)
		case i.ControlPlane && !o.Reports[i.ID].API.Serving:
			v.fail("Node", i.ID, "control-plane node %q does not serve the API%s", i.ID, why)
		}
		v.Nodes = append(v.Nodes, NodeStatus{Name: i.ID, Zone: i.Zone, Role: role, Hostname: i.ID, Status: string(kube.ReadyCondition(node).Status)})
	}
}

// podFailure says in kops's words what is wrong with a pod.
func podFailure(pod *v1.Pod) string {
	var unready []string
	for _, container := range pod.Status.ContainerStatuses {
		if !container.Ready {
			unready = append(unready, container.Name)
		}
	}
	state := "not ready (" + strings.Join(unready, ",") + ")"
	switch pod.Status.Phase {
	case v1.PodPending:
		state = "pending"
	case v1.PodUnknown:
		state = "unknown phase"
	}
	return fmt.Sprintf("%s pod %q is %s", pod.Spec.PriorityClassName, pod.Name, state)
}
