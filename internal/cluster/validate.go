package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/pager"

	"github.com/prusik-k8s/prusik/internal/control"
	"github.com/prusik-k8s/prusik/internal/fleet"
	"github.com/prusik-k8s/prusik/internal/kube"
)

// Validation is a cluster's health, in kops's format.
type Validation struct {
	Failures []Failure    `json:"failures,omitempty"`
	Nodes    []NodeStatus `json:"nodes,omitempty"`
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
type Validator struct {
	cluster *Cluster
	client  *kube.Client
}

// Validator returns a validator. It fails only for what waiting would not cure.
func (c *Cluster) Validator(ctx context.Context, access Access) (Validator, error) {
	client, err := c.client(ctx, access)
	return Validator{cluster: c, client: client}, err
}

// Validate checks once. An error means that the cluster could not be looked at.
func (v Validator) Validate(ctx context.Context) (*Validation, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	f, err := v.cluster.Fleet(ctx)
	if err != nil {
		return nil, err
	}
	nodes := &v1.NodeList{}
	// By default the client would try for ten seconds before it said that the API is down.
	if err := v.client.Core.RESTClient().Get().Resource("nodes").MaxRetries(0).Do(ctx).Into(nodes); err != nil {
		return nil, errors.Join(fmt.Errorf("error listing nodes: %w", err), v.blameControlPlane(ctx, f))
	}
	result := &Validation{}
	v.checkGroups(result, f)
	if err := v.checkInstances(ctx, result, f, nodes.Items); err != nil {
		return nil, err
	}
	if err := v.checkPods(ctx, result); err != nil {
		return nil, fmt.Errorf("error listing pods: %w", err)
	}
	return result, nil
}

// blameControlPlane returns what the agents say is wrong, which the API cannot when it is down.
func (v Validator) blameControlPlane(ctx context.Context, f fleet.Fleet) error {
	members := f.Live(func(i fleet.Instance) bool { return i.ControlPlane && i.InGroup })
	reports, err := v.cluster.Files.Reports(ctx, members)
	errs := []error{err}
	for _, i := range members {
		if why := complaint(i, reports[i.ID]); why != "" {
			errs = append(errs, errors.New(i.ID+why))
		}
	}
	return errors.Join(errs...)
}

// complaint returns what is known to ail an instance, as the end of a sentence.
func complaint(i fleet.Instance, report control.Report) string {
	if i.State == fleet.Impaired {
		return ": it fails its reachability check"
	}
	return because(cmp.Or(report.Failure, report.Problem))
}

func because(why string) string {
	if why == "" {
		return ""
	}
	return ": " + why
}

func (v Validator) checkGroups(result *Validation, f fleet.Fleet) {
	for _, g := range v.cluster.Set.Groups {
		name := g.Name()
		if group, exists := f.Group(name); !exists {
			result.fail("InstanceGroup", name, "InstanceGroup %q is missing from the cloud provider", name)
		} else if have := len(f.Members(name)); have < group.Size {
			result.fail("InstanceGroup", name, "InstanceGroup %q did not have enough nodes %d vs %d%s", name, have, group.Size, because(group.Problem))
		}
	}
}

func (v Validator) checkInstances(ctx context.Context, result *Validation, f fleet.Fleet, list []v1.Node) error {
	nodes := make(map[string]*v1.Node, len(list))
	for n := range list {
		nodes[list[n].Name] = &list[n]
	}
	ready := func(i fleet.Instance) bool {
		return nodes[i.ID] != nil && kube.NodeUsable(nodes[i.ID])
	}
	members := f.Live(func(i fleet.Instance) bool { return i.InGroup && !i.Bastion })
	reports, err := v.cluster.Files.Reports(ctx, slices.DeleteFunc(slices.Clone(members), func(i fleet.Instance) bool { return ready(i) && !i.ControlPlane }))
	if err != nil {
		return err
	}
	for _, i := range members {
		role, why := "node", complaint(i, reports[i.ID])
		if i.ControlPlane {
			role = "control-plane"
		}
		switch {
		case nodes[i.ID] == nil:
			result.fail("Machine", i.ID, "machine %q has not yet joined cluster%s", i.ID, why)
			continue
		case !ready(i):
			result.fail("Node", i.ID, "node %q of role %q is not ready%s", i.ID, role, why)
		case i.ControlPlane && !reports[i.ID].API.Serving:
			result.fail("Node", i.ID, "control-plane node %q does not serve the API%s", i.ID, why)
		}
		status := string(kube.ReadyCondition(nodes[i.ID]).Status)
		result.Nodes = append(result.Nodes, NodeStatus{Name: i.ID, Zone: i.Zone, Role: role, Hostname: i.ID, Status: status})
	}
	return nil
}

// checkPods reads the pods a page at a time, and keeps only the failures.
func (v Validator) checkPods(ctx context.Context, result *Validation) error {
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return v.client.Core.Pods("").List(ctx, options)
	})
	dns := false
	err := pages.EachListItem(ctx, metav1.ListOptions{}, func(object runtime.Object) error {
		pod := object.(*v1.Pod)
		class, name := pod.Spec.PriorityClassName, pod.Namespace+"/"+pod.Name
		dns = dns || kube.IsDNS(pod)
		switch {
		case class != "system-cluster-critical" && class != "system-node-critical":
		case pod.Status.Phase == v1.PodSucceeded || pod.DeletionTimestamp != nil || kube.PodReady(pod):
		case pod.Status.Phase == v1.PodPending:
			result.fail("Pod", name, "%s pod %q is pending", class, pod.Name)
		case pod.Status.Phase == v1.PodUnknown:
			result.fail("Pod", name, "%s pod %q is unknown phase", class, pod.Name)
		default:
			result.fail("Pod", name, "%s pod %q is not ready (%s)", class, pod.Name, unreadyContainers(pod))
		}
		return nil
	})
	if !dns {
		result.fail("Pod", "kube-system/coredns", "the cluster's DNS has no pod yet")
	}
	return err
}

func unreadyContainers(pod *v1.Pod) string {
	var names []string
	for _, container := range pod.Status.ContainerStatuses {
		if !container.Ready {
			names = append(names, container.Name)
		}
	}
	return strings.Join(names, ",")
}
