package join

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"time"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/prusik-k8s/prusik/internal/control"
	"github.com/prusik-k8s/prusik/internal/fleet"
	"github.com/prusik-k8s/prusik/internal/node/instance"
)

// register makes the caller's Node, with labels and taints that a kubelet may not give itself,
// and waits for its pod range. The kubelet then starts with a network and is ready at once.
func (s Server) register(ctx context.Context, caller fleet.Instance) (netip.Prefix, error) {
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	node, err := s.Nodes.Get(ctx, caller.ID, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		node, err = s.create(ctx, caller)
	}
	for err == nil && node.Spec.PodCIDR == "" {
		if !instance.Sleep(ctx, 100*time.Millisecond) {
			return netip.Prefix{}, errors.New("the controller manager has not given the node a pod range")
		}
		node, err = s.Nodes.Get(ctx, caller.ID, metav1.GetOptions{})
	}
	if err != nil {
		return netip.Prefix{}, fmt.Errorf("registering node %s: %w", caller.ID, err)
	}
	return netip.ParsePrefix(node.Spec.PodCIDR)
}

func (s Server) create(ctx context.Context, caller fleet.Instance) (*v1.Node, error) {
	orders, err := s.Orders(ctx)
	if err != nil {
		return nil, err
	}
	r, err := s.Revision(ctx, caller.Revision)
	if err != nil {
		return nil, err
	}
	if err := mayJoin(caller, r, orders); err != nil {
		return nil, err
	}
	node := &v1.Node{Spec: v1.NodeSpec{ProviderID: s.Cloud.ProviderID(caller)}}
	node.Name = caller.ID
	node.Labels = map[string]string{
		v1.LabelHostname: caller.ID, v1.LabelTopologyZone: caller.Zone,
		v1.LabelInstanceTypeStable: r.Machine.FirstType(), control.InstanceLabel: caller.ID,
	}
	maps.Copy(node.Labels, r.Labels)
	for _, t := range r.Taints {
		node.Spec.Taints = append(node.Spec.Taints, v1.Taint{Key: t.Key, Value: t.Value, Effect: v1.TaintEffect(t.Effect)})
	}
	if r.Kubernetes.Kubelet.Flags["cloud-provider"] != nil { // the kubelet would add it, if it made the Node
		node.Spec.Taints = append(node.Spec.Taints, v1.Taint{Key: control.UninitializedTaint, Value: "true", Effect: v1.TaintEffectNoSchedule})
	}
	if slices.Contains(orders.Joining, caller.ID) {
		// The label dates the taint, so that an agent with older orders leaves it alone.
		node.Labels[control.UnprovenTaint] = strconv.FormatUint(orders.Seq, 10)
		node.Spec.Taints = append(node.Spec.Taints, v1.Taint{Key: control.UnprovenTaint, Effect: v1.TaintEffectNoSchedule})
	}
	return s.Nodes.Create(ctx, node, metav1.CreateOptions{})
}
