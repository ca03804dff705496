package aws

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	iamtypes "github.com/aws/aws-sdk-go-v2/service/iam/types"

	"github.com/prusik-k8s/prusik/internal/ahead"
	"github.com/prusik-k8s/prusik/internal/manifest"
	"github.com/prusik-k8s/prusik/internal/plan"
)

// inlineLimit is IAM's on all of a role's inline policies together, in characters that are not white space.
const inlineLimit = 10240

func (p *Provider) planRoles(ctx context.Context, set *manifest.Set, prune bool) (additions, error) {
	g, err := p.grants(ctx, set)
	if err != nil {
		return nil, err
	}
	planAccounts := ahead.Start(func() (additions, error) { return p.planServiceAccounts(ctx, g, prune) })
	found, err := inParallel(ctx, instanceRoles, func(ctx context.Context, of manifest.Role) (additions, error) {
		have, err := p.readRole(ctx, of)
		used := slices.ContainsFunc(set.Groups, func(g *manifest.InstanceGroup) bool { return g.Spec.Role == of && g.Spec.IAM.Profile == "" })
		switch {
		case err != nil:
			return nil, err
		case used:
			return p.planRole(g, have, prune)
		case prune:
			return p.planUnusedRole(ctx, have)
		}
		return nil, nil
	})
	if err != nil {
		return nil, err
	}
	accounts, err := planAccounts()
	return inOrder(append(found, accounts)), err
}

// planUnusedRole spares a role while instances have it, as those of a group that is being deleted do.
func (p *Provider) planUnusedRole(ctx context.Context, have iamRole) (additions, error) {
	if have.profile != nil {
		all, err := p.instances(ctx)
		if err != nil {
			return nil, err
		}
		for _, i := range all {
			if !gone(i) && i.IamInstanceProfile != nil && aws.ToString(i.IamInstanceProfile.Arn) == aws.ToString(have.profile.Arn) {
				return nil, nil
			}
		}
	}
	return func(pl *plan.Plan) { p.removeRole(pl, have) }, nil
}

func (p *Provider) planRole(g grants, have iamRole, prune bool) (additions, error) {
	switch {
	case have.role != nil && !p.owns(iamTagMap(have.role.Tags)):
		return nil, p.foreign(kindRole, have.name)
	case have.profile != nil && !p.owns(iamTagMap(have.profile.Tags)):
		return nil, p.foreign(kindProfile, have.name)
	}
	var role, profile repairs
	p.compareRole(&role, g, have, g.trust(), prune)
	if err := p.compareInline(&role, g, have, prune); err != nil {
		return nil, err
	}
	p.compareAttached(&role, have, g.set.Cluster.Spec.ExternalPolicies[have.of.PolicyKey()], prune)
	p.compareProfile(&profile, g.set, have)
	return func(pl *plan.Plan) {
		profile.step(pl, kindProfile, have.name, have.profile != nil, role.step(pl, kindRole, have.name, have.role != nil))
	}, nil
}

// step adds the repairs, if there are any, to a plan as one step.
func (r repairs) step(pl *plan.Plan, kind, name string, exists bool, needs ...*plan.Step) *plan.Step {
	if len(r.calls) == 0 {
		return nil
	}
	change := plan.Change{Action: plan.Modify, Kind: kind, Name: name, Details: r.details}
	if !exists {
		change.Action, change.Details = plan.Create, r.details[1:] // The first is the creation itself.
	}
	return pl.Add(change, r.mend, needs...)
}

// missingTags returns the cluster's tags that an entity lacks, and their keys.
func (p *Provider) missingTags(set *manifest.Set, name string, have []iamtypes.Tag) (missing []iamtypes.Tag, keys []string) {
	want, present := p.tagsIn(set, name), iamTagMap(have)
	for _, key := range slices.Sorted(maps.Keys(want)) {
		if value, ok := present[key]; !ok || value != want[key] {
			missing, keys = append(missing, iamtypes.Tag{Key: &key, Value: new(want[key])}), append(keys, key)
		}
	}
	return missing, keys
}

func (p *Provider) compareRole(r *repairs, g grants, have iamRole, trust policy, prune bool) {
	boundary := g.set.Cluster.Spec.IAM.PermissionsBoundary
	if have.role == nil {
		r.add("creating it", func(ctx context.Context) error {
			all, _ := p.missingTags(g.set, have.name, nil)
			_, err := p.iam.CreateRole(ctx, &iam.CreateRoleInput{
				RoleName: &have.name, AssumeRolePolicyDocument: new(trust.document()), PermissionsBoundary: optional(boundary), Tags: all,
			})
			return ignore(err, "EntityAlreadyExists")
		})
		return
	}
	if missing, keys := p.missingTags(g.set, have.name, have.role.Tags); len(missing) > 0 {
		r.add("tags "+strings.Join(keys, ","), func(ctx context.Context) error {
			return errOf(p.iam.TagRole(ctx, &iam.TagRoleInput{RoleName: &have.name, Tags: missing}))
		})
	}
	if trusted, err := parsePolicy(aws.ToString(have.role.AssumeRolePolicyDocument)); err != nil || len(trust.minus(trusted))+len(trusted.minus(trust)) > 0 {
		r.add("trust policy", func(ctx context.Context) error {
			return errOf(p.iam.UpdateAssumeRolePolicy(ctx, &iam.UpdateAssumeRolePolicyInput{RoleName: &have.name, PolicyDocument: new(trust.document())}))
		})
	}
	var bound string
	if have.role.PermissionsBoundary != nil {
		bound = aws.ToString(have.role.PermissionsBoundary.PermissionsBoundaryArn)
	}
	// A new boundary can only take permissions away, so it waits like any removal.
	if bound != boundary && (prune || boundary == "") {
		r.add(fmt.Sprintf("permissionsBoundary %s -> %s", cmp.Or(bound, "(none)"), cmp.Or(boundary, "(none)")),
			func(ctx context.Context) error { return p.bound(ctx, have.name, boundary) })
	}
}

func (p *Provider) bound(ctx context.Context, role, boundary string) error {
	if boundary == "" {
		_, err := p.iam.DeleteRolePermissionsBoundary(ctx, &iam.DeleteRolePermissionsBoundaryInput{RoleName: &role})
		return ignore(err, noEntity)
	}
	return errOf(p.iam.PutRolePermissionsBoundary(ctx, &iam.PutRolePermissionsBoundaryInput{RoleName: &role, PermissionsBoundary: &boundary}))
}

// compareInline looks after the role's own policy and the manifest's additional one. Any others are left alone.
func (p *Provider) compareInline(r *repairs, g grants, have iamRole, prune bool) error {
	var additional policy
	if text := g.set.Cluster.Spec.AdditionalPolicies[have.of.PolicyKey()]; strings.TrimSpace(text) != "" {
		if err := json.Unmarshal([]byte(text), &additional); err != nil {
			return fmt.Errorf("additionalPolicies.%s is not a JSON array of statements: %w", have.of.PolicyKey(), err)
		}
	}
	return p.comparePolicies(r, have, map[string]policy{have.name: g.policy(have.of), "additional." + have.name: additional}, prune)
}

func (p *Provider) comparePolicies(r *repairs, have iamRole, wanted map[string]policy, prune bool) error {
	size := 0
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		old, want := have.inline[name], wanted[name]
		if !prune {
			want = want.keeping(old)
		}
		if len(want) > 0 {
			size += len(strings.ReplaceAll(want.document(), " ", ""))
		}
		if detail := policyChange(name, old, want); detail != "" {
			r.add(detail, func(ctx context.Context) error { return p.putPolicy(ctx, have.name, name, want) })
		}
	}
	if size > inlineLimit {
		return fmt.Errorf("the policies of %s %s would take %d characters and IAM allows %d: move some to managed policies, in externalPolicies or policyARNs",
			kindRole, have.name, size, inlineLimit)
	}
	return nil
}

// policyChange describes the difference between two policies, or returns "" if there is none.
func policyChange(name string, old, want policy) string {
	added, removed := want.minus(old), old.minus(want)
	detail := "policy " + name
	switch {
	case len(added)+len(removed) == 0:
		return ""
	case len(old) == 0:
		return detail
	case len(added) > 0:
		detail += " +" + added.summary()
	}
	if len(removed) > 0 {
		detail += " -" + removed.summary()
	}
	return detail
}

func (p *Provider) compareAttached(r *repairs, have iamRole, want []string, prune bool) {
	for _, arn := range without(want, have.attached) {
		r.add("attach "+arn, func(ctx context.Context) error {
			// A role that is not known yet and a policy that does not exist get the same code.
			return repeat(ctx, consistencyLimit, func() error {
				return errOf(p.iam.AttachRolePolicy(ctx, &iam.AttachRolePolicyInput{RoleName: &have.name, PolicyArn: &arn}))
			}, func(err error) bool { return hasCode(err, noEntity) && !strings.Contains(err.Error(), arn) })
		})
	}
	if prune {
		for _, arn := range without(have.attached, want) {
			r.add("detach "+arn, func(ctx context.Context) error { return p.detachPolicy(ctx, have.name, arn) })
		}
	}
}

func (p *Provider) compareProfile(r *repairs, set *manifest.Set, have iamRole) {
	if have.profile == nil {
		r.add("creating it", func(ctx context.Context) error {
			all, _ := p.missingTags(set, have.name, nil)
			_, err := p.iam.CreateInstanceProfile(ctx, &iam.CreateInstanceProfileInput{InstanceProfileName: &have.name, Tags: all})
			return ignore(err, "EntityAlreadyExists")
		})
	} else if missing, keys := p.missingTags(set, have.name, have.profile.Tags); len(missing) > 0 {
		r.add("tags "+strings.Join(keys, ","), func(ctx context.Context) error {
			return errOf(p.iam.TagInstanceProfile(ctx, &iam.TagInstanceProfileInput{InstanceProfileName: &have.name, Tags: missing}))
		})
	}
	if have.inProfile() {
		return
	}
	r.add("role "+have.name, func(ctx context.Context) error {
		if have.profile != nil {
			if err := p.emptyProfile(ctx, have); err != nil {
				return err
			}
		}
		// A profile holds one role, so after a lost reply the retry exceeds that limit.
		return ignore(eventually(ctx, func() error {
			return errOf(p.iam.AddRoleToInstanceProfile(ctx, &iam.AddRoleToInstanceProfileInput{InstanceProfileName: &have.name, RoleName: &have.name}))
		}, noEntity), "LimitExceeded")
	})
}
