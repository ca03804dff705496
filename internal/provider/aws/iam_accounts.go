package aws

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/prusik-k8s/prusik/internal/blob"
	"github.com/prusik-k8s/prusik/internal/manifest"
	"github.com/prusik-k8s/prusik/internal/plan"
	"github.com/prusik-k8s/prusik/internal/store"
)

// identitiesFile is in the cluster's part of the state store.
const identitiesFile = "aws-identities.json"

// identities names what has been made for service accounts. Neither IAM nor S3 can be searched by tag,
// so each name is written down before its use, to be found again once the manifest has dropped it.
type identities struct {
	Stores    []string `json:"stores"`
	Providers []string `json:"providers"`
	Roles     []string `json:"roles"`
}

func (i identities) without(other identities) identities {
	return identities{without(i.Stores, other.Stores), without(i.Providers, other.Providers), without(i.Roles, other.Roles)}
}

func (p *Provider) readIdentities(ctx context.Context) (made identities, err error) {
	made, err = store.ProviderFile[identities](p.Files, identitiesFile).Read(ctx)
	if errors.Is(err, blob.ErrNotFound) {
		return made, nil
	}
	return made, err
}

func (p *Provider) accountRoleName(account manifest.ServiceAccountPermission) string {
	return shorten(fmt.Sprintf("%s.%s.sa.%s", account.Name, strings.ReplaceAll(account.Namespace, "*", "wildcard"), p.name), 64)
}

func (p *Provider) wantedIdentities(g grants) (want identities) {
	spec := g.set.Cluster.Spec
	if store := spec.ServiceAccountIssuerDiscovery.DiscoveryStore; store != "" {
		bucket, folder := spec.ServiceAccountIssuerDiscovery.Location()
		want.Stores = []string{"s3://" + path.Join(bucket, folder)} // one spelling, or a respelled store would be removed
	}
	if spec.ServiceAccountIssuerDiscovery.EnableAWSOIDCProvider {
		want.Providers = []string{g.oidcProvider()}
	}
	for _, account := range spec.IAM.ServiceAccountExternalPermissions {
		want.Roles = append(want.Roles, p.accountRoleName(account))
	}
	return want
}

// planServiceAccounts publishes the tokens' keys, has IAM trust them, and gives service accounts their roles, in that order.
func (p *Provider) planServiceAccounts(ctx context.Context, g grants, prune bool) (additions, error) {
	made, err := p.readIdentities(ctx)
	if err != nil {
		return nil, err
	}
	want := p.wantedIdentities(g)
	var removals additions
	if prune {
		if removals, err = p.removeIdentities(ctx, made.without(want), nil); err != nil {
			return nil, err
		}
	}
	var store, provider repairs
	var published, trusted bool
	if want.Stores != nil {
		store, published, err = p.compareDiscovery(ctx, g.set.Cluster.Spec)
	}
	if err == nil && want.Providers != nil {
		provider, trusted, err = p.compareOIDC(ctx, g, prune)
	}
	if err != nil {
		return nil, err
	}
	roles, err := inParallel(ctx, g.set.Cluster.Spec.IAM.ServiceAccountExternalPermissions,
		func(ctx context.Context, account manifest.ServiceAccountPermission) (accountRole, error) {
			return p.compareAccountRole(ctx, g, account, prune)
		})
	return inOrder([]additions{func(pl *plan.Plan) {
		first := []*plan.Step{p.recordIdentities(pl, made, want.without(made))}
		if want.Stores != nil {
			first = append(first, store.step(pl, kindDiscovery, want.Stores[0], published, first...))
			first = append(first, provider.step(pl, kindOIDC, g.issuer(), trusted, first...))
		}
		for _, role := range roles {
			role.step(pl, kindRole, role.have.name, role.have.role != nil, first...)
		}
	}, removals}), err
}

func (p *Provider) recordIdentities(pl *plan.Plan, made, fresh identities) *plan.Step {
	if len(fresh.Stores)+len(fresh.Providers)+len(fresh.Roles) == 0 {
		return nil
	}
	all := identities{slices.Concat(made.Stores, fresh.Stores), slices.Concat(made.Providers, fresh.Providers), slices.Concat(made.Roles, fresh.Roles)}
	return pl.Add(plan.Change{Kind: "file", Name: identitiesFile}, func(ctx context.Context) error {
		return errOf(blob.Write(ctx, p.Files.Bucket, identitiesFile, marshal(all), blob.Any))
	})
}

// accountRole is a service account's role and what it lacks.
type accountRole struct {
	have iamRole
	repairs
}

func (p *Provider) compareAccountRole(ctx context.Context, g grants, account manifest.ServiceAccountPermission, prune bool) (r accountRole, err error) {
	if r.have, err = p.readNamedRole(ctx, p.accountRoleName(account)); err != nil {
		return r, err
	}
	if r.have.role != nil && !p.owns(iamTagMap(r.have.role.Tags)) {
		return r, p.foreign(kindRole, r.have.name)
	}
	var inline policy
	if text := account.AWS.InlinePolicy; text != "" {
		if err := json.Unmarshal([]byte(text), &inline); err != nil {
			return r, fmt.Errorf("the inlinePolicy of %s: %w", account.Name, err)
		}
	}
	trust := statement{"Effect": "Allow", "Action": "sts:AssumeRoleWithWebIdentity", "Principal": map[string]string{"Federated": g.oidcProvider()}}.
		when("StringLike", g.issuer()+":sub", "system:serviceaccount:"+account.Namespace+":"+account.Name)
	p.compareRole(&r.repairs, g, r.have, policy{trust}, prune)
	err = p.comparePolicies(&r.repairs, r.have, map[string]policy{r.have.name: inline}, prune)
	p.compareAttached(&r.repairs, r.have, account.AWS.PolicyARNs, prune)
	return r, err
}

// removeIdentities removes those that still exist and are the cluster's.
func (p *Provider) removeIdentities(ctx context.Context, doomed identities, after []*plan.Step) (additions, error) {
	roles, roleErr := inParallel(ctx, doomed.Roles, func(ctx context.Context, name string) (additions, error) {
		have, err := p.readNamedRole(ctx, name)
		return func(pl *plan.Plan) { p.removeRole(pl, have, after...) }, err
	})
	providers, providerErr := inParallel(ctx, doomed.Providers, func(ctx context.Context, arn string) (additions, error) { return p.removeOIDC(ctx, arn, after) })
	stores, storeErr := inParallel(ctx, doomed.Stores, func(ctx context.Context, at string) (additions, error) { return p.removeDiscovery(ctx, at, after) })
	return inOrder(slices.Concat(roles, providers, stores)), errors.Join(roleErr, providerErr, storeErr)
}
