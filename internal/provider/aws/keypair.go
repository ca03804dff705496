package aws

import (
	"context"
	"crypto/md5"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/prusik-k8s/prusik/internal/manifest"
	"github.com/prusik-k8s/prusik/internal/plan"
)

const kindKeyPair = "key pair"

// keyPair has no name if instances get no key, and no public key if it is the user's own.
type keyPair struct{ name, public string }

// keyPair names an imported key by its fingerprint, so that a new key is a new pair and old revisions keep theirs.
func (p *Provider) keyPair(set *manifest.Set) (keyPair, error) {
	if name := set.Cluster.Spec.SSHKeyName; name != nil || len(set.Credentials) == 0 {
		return keyPair{name: aws.ToString(name)}, nil
	}
	credential := set.Credentials[0]
	public := strings.TrimSpace(credential.Spec.PublicKey)
	if fields := strings.Fields(public); len(fields) >= 2 {
		if key, err := base64.StdEncoding.DecodeString(fields[1]); err == nil {
			fingerprint := strings.ReplaceAll(fmt.Sprintf("% x", md5.Sum(key)), " ", ":")
			return keyPair{"kubernetes." + p.name + "-" + fingerprint, public}, nil
		}
	}
	return keyPair{}, fmt.Errorf("SSHCredential %s does not hold a public key in OpenSSH's format", credential.Metadata.Name)
}

func (p *Provider) keyPairs(ctx context.Context, filters ...ec2types.Filter) ([]ec2types.KeyPairInfo, error) {
	out, err := p.ec2.DescribeKeyPairs(ctx, &ec2.DescribeKeyPairsInput{Filters: filters}) // It has no pages.
	if err != nil {
		return nil, fmt.Errorf("listing key pairs: %w", err)
	}
	return out.KeyPairs, nil
}

func (p *Provider) planKeyPairs(ctx context.Context, set *manifest.Set, prune bool) (additions, error) {
	want, err := p.keyPair(set)
	if err != nil {
		return nil, err
	}
	have, err := p.keyPairs(ctx, where("key-name", slices.DeleteFunc([]string{want.name, "kubernetes." + p.name + "-*"}, func(n string) bool { return n == "" })...))
	if err != nil {
		return nil, err
	}
	at := slices.IndexFunc(have, func(k ec2types.KeyPairInfo) bool { return aws.ToString(k.KeyName) == want.name })
	switch {
	case at < 0 && want.name != "" && want.public == "":
		return nil, fmt.Errorf("sshKeyName: %s has no key pair %s", p.region, want.name)
	case at >= 0 && want.public != "" && !p.owns(tagMap(have[at].Tags)):
		return nil, p.foreign(kindKeyPair, want.name)
	}
	return func(pl *plan.Plan) {
		if at < 0 && want.public != "" {
			pl.Add(plan.Change{Action: plan.Create, Kind: kindKeyPair, Name: want.name}, func(ctx context.Context) error { return p.importKeyPair(ctx, want) })
		}
		for n, key := range have {
			if prune && n != at && p.owns(tagMap(key.Tags)) {
				p.removeKeyPair(pl, key)
			}
		}
	}, nil
}

func (p *Provider) importKeyPair(ctx context.Context, key keyPair) error {
	_, err := p.ec2.ImportKeyPair(ctx, &ec2.ImportKeyPairInput{
		KeyName: &key.name, PublicKeyMaterial: []byte(key.public), TagSpecifications: tagged(ec2types.ResourceTypeKeyPair, p.tagsFor(key.name)),
	})
	return ignore(err, "InvalidKeyPair.Duplicate")
}

func (p *Provider) removeKeyPair(pl *plan.Plan, key ec2types.KeyPairInfo, needs ...*plan.Step) {
	pl.Add(plan.Change{Action: plan.Delete, Kind: kindKeyPair, Name: aws.ToString(key.KeyName)}, func(ctx context.Context) error {
		_, err := p.ec2.DeleteKeyPair(ctx, &ec2.DeleteKeyPairInput{KeyName: key.KeyName})
		return ignore(err, "InvalidKeyPair.NotFound")
	}, needs...)
}
