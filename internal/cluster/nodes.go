package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/prusik-k8s/prusik/internal/fleet"
	"github.com/prusik-k8s/prusik/internal/revision"
)

// nodes reads node revisions, each once, from any number of goroutines.
type nodes struct {
	c    *Cluster
	read *sync.Map
}

func (c *Cluster) nodes(known ...revision.Bundle) nodes {
	n := nodes{c: c, read: new(sync.Map)}
	for _, b := range known {
		for id, node := range b.Nodes {
			n.read.Store(id, node)
		}
	}
	return n
}

func (n nodes) get(ctx context.Context, id string) (revision.Node, error) {
	if node, ok := n.read.Load(id); ok {
		return node.(revision.Node), nil
	}
	node, err := n.c.Files.Node(id).Read(ctx)
	if err == nil {
		n.read.Store(id, node)
	}
	return node, err
}

// diff says how two node revisions differ.
func (n nodes) diff(ctx context.Context, from, to string) ([]string, error) {
	if from == to {
		return nil, nil
	}
	old, oldErr := n.get(ctx, from)
	next, nextErr := n.get(ctx, to)
	return revision.Diff(old, next), errors.Join(oldErr, nextErr)
}

// machines describes what instances were launched from, by node revision.
func (n nodes) machines(ctx context.Context, instances []fleet.Instance) map[string]string {
	machines := map[string]string{}
	for _, i := range instances {
		node, _ := n.get(ctx, i.Revision) // the finding stands without it
		image := cmp.Or(node.Machine.Image, "(the default)")
		if ec2 := node.Machine.EC2; ec2 != nil && ec2.ImageID != image {
			image += " (" + ec2.ImageID + ")"
		}
		machines[i.Revision] = fmt.Sprintf("image %s on machine type %s", image, node.Machine.Type)
	}
	return machines
}
