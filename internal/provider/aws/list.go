package aws

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"golang.org/x/sync/errgroup"

	"github.com/prusik-k8s/prusik/internal/ahead"
	"github.com/prusik-k8s/prusik/internal/fleet"
	"github.com/prusik-k8s/prusik/internal/provider"
	"github.com/prusik-k8s/prusik/internal/provider/aws/tags"
)

// inventory is the cluster's machines in AWS's terms.
type inventory struct {
	groups    []scalingGroup
	instances []ec2types.Instance
	volumes   []ec2types.Volume
}

func (p *Provider) inventory(ctx context.Context, volumeFilters ...ec2types.Filter) (inventory, error) {
	var have inventory
	if p.UID == "" {
		return have, nil
	}
	readers, ctx := errgroup.WithContext(ctx)
	readers.Go(func() (err error) {
		// In this order, so that whatever a group launched before its pin was seen is seen too.
		if have.groups, err = p.ownGroups(ctx); err == nil {
			have.instances, err = p.instances(ctx)
		}
		return err
	})
	readers.Go(func() (err error) { have.volumes, err = p.volumes(ctx, volumeFilters...); return err })
	err := readers.Wait()
	slices.SortFunc(have.instances, func(a, b ec2types.Instance) int {
		return cmp.Or(aws.ToTime(a.LaunchTime).Compare(aws.ToTime(b.LaunchTime)), cmp.Compare(*a.InstanceId, *b.InstanceId))
	})
	return have, err
}

func (have inventory) live() []ec2types.Instance {
	return slices.DeleteFunc(slices.Clone(have.instances), gone)
}

// groupOf returns an instance's group, if that exists.
func (have inventory) groupOf(i ec2types.Instance) (scalingGroup, bool) {
	name := tags.Value(i.Tags, tags.Group)
	at := slices.IndexFunc(have.groups, func(g scalingGroup) bool { return g.instanceGroup() == name })
	if at < 0 {
		return scalingGroup{}, false
	}
	return have.groups[at], true
}

// List implements provider.Provider. A cluster at rest takes three calls, and then one for each hundred instances.
func (p *Provider) List(ctx context.Context) (fleet.Fleet, error) {
	placed := ahead.Start(func() (placedSubnets, error) { return p.ownSubnets(ctx) })
	have, err := p.inventory(ctx, where("tag-key", tags.Volume))
	subnets, subnetsErr := placed()
	if err := cmp.Or(err, subnetsErr); err != nil {
		return fleet.Fleet{}, err
	}
	have.groups = slices.DeleteFunc(have.groups, scalingGroup.deleting)
	if len(have.groups)+len(have.live())+len(have.volumes) == 0 {
		return fleet.Fleet{}, fmt.Errorf("%w: create it with `prusik update cluster %s --yes`", provider.ErrAbsent, p.name)
	}
	var f fleet.Fleet
	var seen health
	readers, reading := errgroup.WithContext(ctx)
	readers.Go(func() (err error) { f.Groups, err = inParallel(reading, have.groups, p.describeGroup); return err })
	readers.Go(func() (err error) { seen.statuses, err = p.statuses(reading, have); return err })
	readers.Go(func() (err error) { seen.balanced, err = p.balanced(reading, have); return err })
	readers.Go(func() (err error) { seen.reclaimed, err = p.reclaimed(reading, have); return err })
	if err := readers.Wait(); err != nil {
		return fleet.Fleet{}, err
	}
	held := map[string]string{}
	for _, v := range have.volumes {
		name := tags.Value(v.Tags, tags.Volume)
		f.Volumes, held[tags.Holder(v)] = append(f.Volumes, name), name
	}
	slices.Sort(f.Volumes)
	for _, described := range have.instances {
		i := seen.apply(tags.Instance(described))
		i.Subnet = subnets.name(aws.ToString(described.SubnetId))
		if stateOf(described) == ec2types.InstanceStateNameShuttingDown { // for a minute, and a roll would blame its silence on it
			i.State, i.InGroup = fleet.Gone, false
		}
		if i.Live() {
			i.Volume = held[i.ID]
		}
		f.Instances = append(f.Instances, i)
	}
	return f, nil
}

func (p *Provider) describeGroup(ctx context.Context, g scalingGroup) (fleet.Group, error) {
	sizes := g.bounds
	if a, underWay := g.admission(); underWay {
		sizes = a.bounds
	}
	group := fleet.Group{Name: g.instanceGroup(), Min: int(sizes.min), Max: int(sizes.max), Size: int(sizes.size)}
	subnets, err := p.ownSubnets(ctx)
	if err != nil {
		return group, err
	}
	for _, id := range g.subnets() {
		group.Subnets = append(group.Subnets, subnets.name(id))
	}
	slices.Sort(group.Subnets)
	if written := p.Set.Group(group.Name); written != nil { // AWS keeps no order.
		order := written.Spec.Subnets
		slices.SortStableFunc(group.Subnets, func(a, b string) int { return slices.Index(order, a) - slices.Index(order, b) })
	}
	if group.Revision, err = p.pinned(ctx, g); err == nil && g.members() < g.size {
		group.Problem, err = p.launchProblem(ctx, g)
	}
	return group, err
}

// name returns a subnet's name in the manifest, or its ID if it has none.
func (s placedSubnets) name(id string) string {
	for name, subnet := range s {
		if subnet.id == id {
			return name
		}
	}
	return id
}
