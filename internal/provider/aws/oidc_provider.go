package aws

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/iam"

	"github.com/prusik-k8s/prusik/internal/plan"
)

const kindOIDC = "OIDC provider"

// issuer is the tokens' issuer as IAM writes it.
func (g grants) issuer() string { return strings.TrimPrefix(g.set.Cluster.Spec.Issuer(), "https://") }

func (g grants) oidcProvider() string {
	return fmt.Sprintf("arn:%s:iam::%s:oidc-provider/%s", g.partition, g.account, g.issuer())
}

// readOIDC returns nil if there is no such provider.
func (p *Provider) readOIDC(ctx context.Context, arn string) (*iam.GetOpenIDConnectProviderOutput, error) {
	have, err := p.iam.GetOpenIDConnectProvider(ctx, &iam.GetOpenIDConnectProviderInput{OpenIDConnectProviderArn: &arn})
	if ignore(err, noEntity) != nil {
		return nil, fmt.Errorf("reading %s %s: %w", kindOIDC, arn, err)
	}
	return have, nil
}

// compareOIDC returns what it takes for IAM to trust the cluster's tokens, and whether it knows their issuer.
func (p *Provider) compareOIDC(ctx context.Context, g grants, prune bool) (r repairs, exists bool, err error) {
	arn, spec := g.oidcProvider(), g.set.Cluster.Spec
	audiences := append([]string{"amazonaws.com", "sts.amazonaws.com"}, spec.ServiceAccountIssuerDiscovery.AdditionalAudiences...)
	audiences = slices.Compact(slices.Sorted(slices.Values(audiences)))
	have, err := p.readOIDC(ctx, arn)
	switch {
	case err != nil:
		return r, false, err
	case have == nil:
		r.add("creating it", func(ctx context.Context) error {
			all, _ := p.missingTags(g.set, p.name, nil)
			_, err := p.iam.CreateOpenIDConnectProvider(ctx, &iam.CreateOpenIDConnectProviderInput{Url: new(spec.Issuer()), ClientIDList: audiences, Tags: all})
			return ignore(err, "EntityAlreadyExists")
		})
		return r, false, nil
	case !p.owns(iamTagMap(have.Tags)):
		return r, true, p.foreign(kindOIDC, g.issuer())
	}
	for _, audience := range without(audiences, have.ClientIDList) {
		r.add("+ audience "+audience, func(ctx context.Context) error {
			return errOf(p.iam.AddClientIDToOpenIDConnectProvider(ctx, &iam.AddClientIDToOpenIDConnectProviderInput{OpenIDConnectProviderArn: &arn, ClientID: &audience}))
		})
	}
	for _, audience := range without(have.ClientIDList, audiences) {
		if prune {
			r.add("- audience "+audience, func(ctx context.Context) error {
				return errOf(p.iam.RemoveClientIDFromOpenIDConnectProvider(ctx, &iam.RemoveClientIDFromOpenIDConnectProviderInput{OpenIDConnectProviderArn: &arn, ClientID: &audience}))
			})
		}
	}
	return r, true, nil
}

func (p *Provider) removeOIDC(ctx context.Context, arn string, after []*plan.Step) (additions, error) {
	have, err := p.readOIDC(ctx, arn)
	if have == nil || !p.owns(iamTagMap(have.Tags)) {
		return nil, err
	}
	_, name, _ := strings.Cut(arn, "/")
	return func(pl *plan.Plan) {
		pl.Add(plan.Change{Action: plan.Delete, Kind: kindOIDC, Name: name}, func(ctx context.Context) error {
			return ignore(errOf(p.iam.DeleteOpenIDConnectProvider(ctx, &iam.DeleteOpenIDConnectProviderInput{OpenIDConnectProviderArn: &arn})), noEntity)
		}, after...)
	}, nil
}
