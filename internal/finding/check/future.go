package check

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	v1 "k8s.io/api/core/v1"
)

// berth is a node as it will be after a change.
type berth struct {
	group  string
	labels map[string]string
	taints []v1.Taint
	free   amounts
	// name is empty for a node that does not exist yet.
	name string
	// resized says that free is not what any node has now.
	resized bool
	// unplaced says that no node shows what labels the cloud gives it.
	unplaced bool
}

// future returns the nodes that there will be, and which of them takes the place of each present one.
func future(nodes []v1.Node, change Change) (all []*berth, successors map[string]*berth) {
	successors = map[string]*berth{}
	sizes := map[string]int{}
	for _, node := range nodes {
		fate := change.Nodes[node.Name]
		b := &berth{group: fate.Group, name: node.Name, labels: node.Labels, taints: node.Spec.Taints, free: amountsOf(node.Status.Allocatable)}
		if fate.Replaced {
			b = replacement(node, fate, change.Groups[fate.Group])
		} else if fate.Drained {
			continue
		}
		all, successors[node.Name] = append(all, b), b
		sizes[fate.Group]++
	}
	for _, name := range slices.Sorted(maps.Keys(change.Groups)) {
		g := change.Groups[name]
		for range g.Min - sizes[name] {
			all = append(all, &berth{group: name, labels: g.Labels, taints: taintsOf(g.Shape), free: allocatable(g.MachineType, g.Kubelet), unplaced: true})
		}
	}
	return all, successors
}

// replacement assumes that whatever labelled the old node labels the new one, unless that was a person.
func replacement(old v1.Node, fate Fate, g Group) *berth {
	b := &berth{group: fate.Group, labels: map[string]string{}, taints: taintsOf(g.Shape), free: amountsOf(old.Status.Allocatable)}
	maps.Copy(b.labels, old.Labels)
	for _, key := range slices.Concat(slices.Collect(maps.Keys(fate.Was.Labels)), labelledByHand(old)) {
		delete(b.labels, key)
	}
	b.labels[v1.LabelHostname] = "a new node"
	if g.MachineType != fate.Was.MachineType {
		b.labels[v1.LabelInstanceTypeStable] = g.MachineType
	}
	maps.Copy(b.labels, g.Labels)
	if b.resized = g.MachineType != fate.Was.MachineType || reservations(g.Kubelet) != reservations(fate.Was.Kubelet); b.resized {
		delete(b.free, v1.ResourceCPU)
		delete(b.free, v1.ResourceMemory)
		maps.Copy(b.free, allocatable(g.MachineType, g.Kubelet))
	}
	if most, err := strconv.ParseInt(strings.Join(g.Kubelet["max-pods"], ""), 10, 32); err == nil {
		b.free[v1.ResourcePods] = most * 1000
	}
	return b
}

func labelledByHand(node v1.Node) []string {
	var keys []string
	for _, entry := range node.ManagedFields {
		var fields struct {
			Metadata struct {
				Labels map[string]struct{} `json:"f:labels"`
			} `json:"f:metadata"`
		}
		if strings.HasPrefix(entry.Manager, "kubectl") && entry.FieldsV1 != nil && json.Unmarshal(entry.FieldsV1.GetRawBytes(), &fields) == nil {
			for key := range fields.Metadata.Labels {
				keys = append(keys, strings.TrimPrefix(key, "f:"))
			}
		}
	}
	return keys
}

func taintsOf(shape Shape) []v1.Taint {
	var taints []v1.Taint
	for _, t := range shape.Taints {
		taints = append(taints, v1.Taint{Key: t.Key, Value: t.Value, Effect: v1.TaintEffect(t.Effect)})
	}
	return taints
}
