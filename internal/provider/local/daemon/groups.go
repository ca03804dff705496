package daemon

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/prusik-k8s/prusik/internal/fleet"
	"github.com/prusik-k8s/prusik/internal/provider/local/api"
)

// keepAtSize replaces the instances that have died.
func (c *cloud) keepAtSize(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(500 * time.Millisecond):
		}
		c.mu.Lock()
		for n := range c.state.Groups {
			g := &c.state.Groups[n]
			if g.Problem = ""; len(c.members(g.Name)) >= g.Size {
				continue
			}
			if err := c.fill(*g); err != nil {
				g.Problem = err.Error()
			}
			c.saveOrLog()
		}
		c.mu.Unlock()
	}
}

// fill launches what a group lacks, each in the subnet that has fewest.
func (c *cloud) fill(g fleet.Group) error {
	for members := c.members(g.Name); len(members) < g.Size; members = c.members(g.Name) {
		population := map[string]int{}
		for _, i := range members {
			population[i.Subnet]++
		}
		subnet := slices.MinFunc(g.Subnets, func(a, b string) int { return population[a] - population[b] })
		if err := c.launch(fleet.Launch{Group: g.Name, Revision: g.Revision, Subnet: subnet}); err != nil {
			return err
		}
	}
	return nil
}

func (c *cloud) members(group string) []*fleet.Instance {
	var members []*fleet.Instance
	for _, i := range c.state.Instances {
		if i.Group == group && i.InGroup {
			members = append(members, i)
		}
	}
	return members
}

func (c *cloud) group(name string) (*fleet.Group, error) {
	at := slices.IndexFunc(c.state.Groups, func(g fleet.Group) bool { return g.Name == name })
	if at < 0 {
		return nil, fmt.Errorf("there is no group %s", name)
	}
	return &c.state.Groups[at], nil
}

func (c *cloud) putGroup(g fleet.Group) error {
	if len(g.Subnets) == 0 {
		return fmt.Errorf("group %s has no subnet", g.Name)
	}
	if members := len(c.members(g.Name)); members > g.Max {
		return fmt.Errorf("group %s has %d instances, which is more than %d", g.Name, members, g.Max)
	}
	g.Size = g.Min
	if old, err := c.group(g.Name); err == nil {
		g.Size = min(max(old.Size, g.Min), g.Max)
		*old = g
	} else {
		c.state.Groups = append(c.state.Groups, g)
	}
	return c.fill(g)
}

func (c *cloud) deleteGroup(name string) error {
	if members := len(c.members(name)); members > 0 {
		return fmt.Errorf("group %s still has %d instances", name, members)
	}
	c.state.Groups = slices.DeleteFunc(c.state.Groups, func(g fleet.Group) bool { return g.Name == name })
	return nil
}

func (c *cloud) pin(p api.Pinning) error {
	g, err := c.group(p.Group)
	if err == nil {
		g.Revision = p.Revision
	}
	return err
}

func (c *cloud) admit(s api.Swap) error {
	newcomer, old := c.running[s.New], c.running[s.Old]
	if newcomer == nil || newcomer.killed {
		return fmt.Errorf("instance %s is not running", s.New)
	}
	if newcomer.InGroup {
		return nil
	}
	g, err := c.group(newcomer.Group)
	switch {
	case err != nil:
		return err
	case s.Old == "" && len(c.members(g.Name)) >= g.Size:
		return fmt.Errorf("group %s has no free place", g.Name)
	case s.Old == "":
	case old == nil || !old.InGroup || old.Group != g.Name:
		return fmt.Errorf("instance %s is not in group %s", s.Old, g.Name)
	default:
		old.InGroup = false
	}
	newcomer.InGroup = true
	c.shareCPUs()
	return nil
}

func (c *cloud) shrink(id string) error {
	if r := c.running[id]; r != nil && r.InGroup {
		g, err := c.group(r.Group)
		if err != nil {
			return err
		}
		r.InGroup = false
		g.Size--
		g.Min = min(g.Min, g.Size)
	}
	return c.terminate(id)
}
