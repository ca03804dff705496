package aws

import (
	"context"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	iamtypes "github.com/aws/aws-sdk-go-v2/service/iam/types"

	"github.com/prusik-k8s/prusik/internal/ahead"
	"github.com/prusik-k8s/prusik/internal/manifest"
	"github.com/prusik-k8s/prusik/internal/plan"
)

const (
	kindRole    = "IAM role"
	kindProfile = "instance profile"
	noEntity    = "NoSuchEntity"
)

var instanceRoles = []manifest.Role{manifest.RoleControlPlane, manifest.RoleNode, manifest.RoleBastion}

// roleName names a role's IAM role, instance profile and inline policy.
func (p *Provider) roleName(role manifest.Role) string {
	return shorten(role.PolicyKey()+"s."+p.name, 64)
}

// iamRole is what IAM has under one role's name.
type iamRole struct {
	of   manifest.Role
	name string
	// role and profile are nil if they do not exist.
	role     *iamtypes.Role
	profile  *iamtypes.InstanceProfile
	inline   map[string]policy
	attached []string
}

func (r iamRole) inProfile() bool {
	return r.profile != nil && slices.ContainsFunc(r.profile.Roles, func(in iamtypes.Role) bool { return aws.ToString(in.RoleName) == r.name })
}

func iamTagMap(list []iamtypes.Tag) map[string]string {
	all := map[string]string{}
	for _, tag := range list {
		all[aws.ToString(tag.Key)] = aws.ToString(tag.Value)
	}
	return all
}

func (p *Provider) readRole(ctx context.Context, of manifest.Role) (iamRole, error) {
	name := p.roleName(of)
	getProfile := ahead.Start(func() (*iam.GetInstanceProfileOutput, error) {
		return p.iam.GetInstanceProfile(ctx, &iam.GetInstanceProfileInput{InstanceProfileName: &name})
	})
	r, err := p.readNamedRole(ctx, name)
	if err != nil {
		return r, err
	}
	r.of = of
	profile, err := getProfile()
	if err == nil {
		r.profile = profile.InstanceProfile
	} else if !hasCode(err, noEntity) {
		return r, fmt.Errorf("reading %s %s: %w", kindProfile, r.name, err)
	}
	return r, nil
}

func (p *Provider) readNamedRole(ctx context.Context, name string) (iamRole, error) {
	r := iamRole{name: name, inline: map[string]policy{}}
	role, err := p.iam.GetRole(ctx, &iam.GetRoleInput{RoleName: &r.name})
	if err == nil {
		r.role, err = role.Role, p.readPolicies(ctx, &r)
	}
	if ignore(err, noEntity) != nil {
		return r, fmt.Errorf("reading %s %s: %w", kindRole, r.name, err)
	}
	return r, nil
}

func (p *Provider) readPolicies(ctx context.Context, r *iamRole) error {
	names, err := allPages(ctx, iam.NewListRolePoliciesPaginator(p.iam, &iam.ListRolePoliciesInput{RoleName: &r.name}),
		func(page *iam.ListRolePoliciesOutput) []string { return page.PolicyNames })
	if err != nil {
		return err
	}
	for _, name := range names {
		out, err := p.iam.GetRolePolicy(ctx, &iam.GetRolePolicyInput{RoleName: &r.name, PolicyName: &name})
		if err == nil {
			r.inline[name], err = parsePolicy(aws.ToString(out.PolicyDocument))
		}
		if ignore(err, noEntity) != nil {
			return fmt.Errorf("policy %s: %w", name, err)
		}
	}
	r.attached, err = allPages(ctx, iam.NewListAttachedRolePoliciesPaginator(p.iam, &iam.ListAttachedRolePoliciesInput{RoleName: &r.name}),
		func(page *iam.ListAttachedRolePoliciesOutput) (arns []string) {
			for _, attached := range page.AttachedPolicies {
				arns = append(arns, aws.ToString(attached.PolicyArn))
			}
			return arns
		})
	return err
}

// removeRole adds the removal of as much of a role and its profile as is the cluster's.
func (p *Provider) removeRole(pl *plan.Plan, r iamRole, needs ...*plan.Step) {
	if r.profile != nil && p.owns(iamTagMap(r.profile.Tags)) {
		needs = []*plan.Step{pl.Add(plan.Change{Action: plan.Delete, Kind: kindProfile, Name: r.name},
			func(ctx context.Context) error { return p.deleteProfile(ctx, r) }, needs...)}
	}
	if r.role != nil && p.owns(iamTagMap(r.role.Tags)) {
		pl.Add(plan.Change{Action: plan.Delete, Kind: kindRole, Name: r.name}, func(ctx context.Context) error { return p.deleteRole(ctx, r) }, needs...)
	}
}

func (p *Provider) deleteProfile(ctx context.Context, r iamRole) error {
	if err := p.emptyProfile(ctx, r); err != nil {
		return err
	}
	return onceUnused(ctx, func() error {
		return errOf(p.iam.DeleteInstanceProfile(ctx, &iam.DeleteInstanceProfileInput{InstanceProfileName: &r.name}))
	})
}

func (p *Provider) emptyProfile(ctx context.Context, r iamRole) error {
	for _, role := range r.profile.Roles {
		_, err := p.iam.RemoveRoleFromInstanceProfile(ctx, &iam.RemoveRoleFromInstanceProfileInput{InstanceProfileName: &r.name, RoleName: role.RoleName})
		if ignore(err, noEntity) != nil {
			return err
		}
	}
	return nil
}

func (p *Provider) deleteRole(ctx context.Context, r iamRole) error {
	for name := range r.inline {
		if err := p.putPolicy(ctx, r.name, name, nil); err != nil {
			return err
		}
	}
	for _, arn := range r.attached {
		if err := p.detachPolicy(ctx, r.name, arn); err != nil {
			return err
		}
	}
	return onceUnused(ctx, func() error {
		return errOf(p.iam.DeleteRole(ctx, &iam.DeleteRoleInput{RoleName: &r.name}))
	})
}

// onceUnused repeats a deletion until IAM has noticed that nothing refers to the entity any more.
func onceUnused(ctx context.Context, call func() error) error {
	return ignore(eventually(ctx, call, "DeleteConflict"), noEntity)
}

// putPolicy writes an inline policy, or deletes it if it has no statements.
func (p *Provider) putPolicy(ctx context.Context, role, name string, statements policy) error {
	if len(statements) == 0 {
		_, err := p.iam.DeleteRolePolicy(ctx, &iam.DeleteRolePolicyInput{RoleName: &role, PolicyName: &name})
		return ignore(err, noEntity)
	}
	return eventually(ctx, func() error {
		return errOf(p.iam.PutRolePolicy(ctx, &iam.PutRolePolicyInput{RoleName: &role, PolicyName: &name, PolicyDocument: new(statements.document())}))
	}, noEntity)
}

func (p *Provider) detachPolicy(ctx context.Context, role, arn string) error {
	_, err := p.iam.DetachRolePolicy(ctx, &iam.DetachRolePolicyInput{RoleName: &role, PolicyArn: &arn})
	return ignore(err, noEntity)
}
