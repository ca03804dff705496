package aws

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"golang.org/x/sync/errgroup"

	"github.com/prusik-k8s/prusik/internal/plan"
	"github.com/prusik-k8s/prusik/internal/provider/aws/tags"
)

// planComputeDestroy adds the removal of groups, instances, volumes, templates, key pairs and roles to a plan.
// It returns the steps after which no instance is left to hold on to the network.
func (p *Provider) planComputeDestroy(ctx context.Context, pl *plan.Plan) (instancesGone []*plan.Step, err error) {
	if p.UID == "" {
		return nil, nil
	}
	var (
		have      inventory
		templates []ec2types.LaunchTemplate
		keys      []ec2types.KeyPairInfo
		roles     []iamRole
		made      identities
	)
	readers, reading := errgroup.WithContext(ctx)
	readers.Go(func() (err error) { have, err = p.inventory(reading); return err })
	readers.Go(func() (err error) { templates, err = p.templates(reading, p.mine()...); return err })
	readers.Go(func() (err error) { keys, err = p.keyPairs(reading, p.mine()...); return err })
	readers.Go(func() (err error) { roles, err = inParallel(reading, instanceRoles, p.readRole); return err })
	readers.Go(func() (err error) { made, err = p.readIdentities(reading); return err })
	if err := readers.Wait(); err != nil {
		return nil, err
	}

	instancesGone = p.removeInstances(pl, have)
	p.removeVolumes(pl, have.volumes, instancesGone)
	for _, template := range templates {
		pl.Add(plan.Change{Action: plan.Delete, Kind: kindTemplate, Name: aws.ToString(template.LaunchTemplateName)},
			func(ctx context.Context) error { return p.deleteTemplate(ctx, template) }, instancesGone...)
	}
	for _, key := range keys {
		p.removeKeyPair(pl, key, instancesGone...)
	}
	for _, role := range roles {
		p.removeRole(pl, role, instancesGone...)
	}
	removals, err := p.removeIdentities(ctx, made, instancesGone)
	if err != nil {
		return nil, err
	}
	removals(pl)
	return instancesGone, nil
}

func (p *Provider) removeInstances(pl *plan.Plan, have inventory) []*plan.Step {
	var groupsGone []*plan.Step
	for _, g := range have.groups {
		groupsGone = append(groupsGone, pl.Add(plan.Change{Action: plan.Delete, Kind: kindGroup, Name: g.name()},
			func(ctx context.Context) error { return p.deleteGroup(ctx, g) }))
	}
	live := have.live()
	if len(groupsGone)+len(live) == 0 {
		return nil
	}
	change := plan.Change{Kind: "instances", Name: p.name, Details: []string{fmt.Sprintf("%d in all", len(live))}}
	if len(live) > 0 {
		change.Action = plan.Delete
	}
	return []*plan.Step{pl.Add(change, p.terminateAll, groupsGone...)}
}

// terminateAll lists anew, since a group may have launched more before it went.
func (p *Provider) terminateAll(ctx context.Context) error {
	return repeat(ctx, p.Pace().Timeout, func() error {
		all, err := p.instances(ctx)
		live := slices.DeleteFunc(all, gone)
		if err != nil || len(live) == 0 {
			return err
		}
		var ids []string
		for _, i := range live {
			if stateOf(i) != ec2types.InstanceStateNameShuttingDown {
				ids = append(ids, *i.InstanceId)
			}
		}
		for some := range slices.Chunk(ids, 200) {
			if err := p.terminate(ctx, some...); err != nil {
				return err
			}
		}
		return fmt.Errorf("%s: %w", *live[0].InstanceId, errStillThere)
	}, stillThere)
}

// removeVolumes leaves out the disks that go with their instances.
func (p *Provider) removeVolumes(pl *plan.Plan, volumes []ec2types.Volume, instancesGone []*plan.Step) {
	for _, v := range volumes {
		if slices.ContainsFunc(v.Attachments, func(a ec2types.VolumeAttachment) bool { return aws.ToBool(a.DeleteOnTermination) }) {
			continue
		}
		change := plan.Change{Action: plan.Delete, Kind: "volume", Name: cmp.Or(tags.Value(v.Tags, "Name"), *v.VolumeId), Details: []string{*v.VolumeId}}
		pl.Add(change, func(ctx context.Context) error {
			return eventually(ctx, func() error { return p.deleteVolume(ctx, v) }, "VolumeInUse")
		}, instancesGone...)
	}
}
