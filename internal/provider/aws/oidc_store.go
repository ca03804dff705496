package aws

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"strings"

	"github.com/prusik-k8s/prusik/internal/blob"
	"github.com/prusik-k8s/prusik/internal/blob/s3"
	"github.com/prusik-k8s/prusik/internal/manifest"
	"github.com/prusik-k8s/prusik/internal/plan"
)

const (
	kindDiscovery = "discovery store"
	// Verifiers find the configuration by the issuer's URL, and the keys by the configuration.
	configurationFile = ".well-known/openid-configuration"
	keysFile          = "openid/v1/jwks"
)

// keySet also says whose it is, since to overwrite another cluster's would lock all its pods out of AWS.
type keySet struct {
	Keys  []webKey `json:"keys"`
	Owner string   `json:"prusik.io/uid"`
}

// discoveryStore is what is published at one location.
type discoveryStore struct {
	bucket blob.Bucket
	folder string
	// files holds those that exist.
	files map[string][]byte
	ours  bool
}

func (p *Provider) readDiscovery(ctx context.Context, location string) (d discoveryStore, err error) {
	bucket, folder := manifest.ServiceAccountIssuerDiscovery{DiscoveryStore: location}.Location()
	d.folder, d.files = folder, map[string][]byte{}
	if d.bucket, err = s3.Open(ctx, bucket, ""); err != nil {
		return d, err
	}
	for _, name := range []string{keysFile, configurationFile} {
		if text, _, err := blob.Read(ctx, d.bucket, path.Join(folder, name)); err == nil {
			d.files[name] = text
		} else if !errors.Is(err, blob.ErrNotFound) {
			return d, fmt.Errorf("reading %s %s: %w", kindDiscovery, location, err)
		}
	}
	var published keySet
	d.ours = json.Unmarshal(d.files[keysFile], &published) == nil && p.UID != "" && published.Owner == p.UID
	return d, nil
}

// compareDiscovery returns what it takes to publish the cluster's keys, and whether any are published.
func (p *Provider) compareDiscovery(ctx context.Context, spec manifest.ClusterSpec) (r repairs, exists bool, err error) {
	settings := spec.ServiceAccountIssuerDiscovery
	if spec.Issuer() == settings.URL(p.region) {
		bucket, _ := settings.Location()
		if region, err := s3.Region(ctx, bucket); err != nil {
			return r, false, err
		} else if region != p.region {
			return r, false, fmt.Errorf("%s %s is not in the cluster's region: set kubeAPIServer.serviceAccountIssuer to %s",
				kindDiscovery, settings.DiscoveryStore, settings.URL(region))
		}
	}
	have, err := p.readDiscovery(ctx, settings.DiscoveryStore)
	if err != nil {
		return r, false, err
	}
	if len(have.files) > 0 && !have.ours {
		return r, false, fmt.Errorf("%s %s holds another cluster's keys: give each cluster a path of its own", kindDiscovery, settings.DiscoveryStore)
	}
	// A new cluster has no keys yet when it is planned.
	publish := func(ctx context.Context) error {
		want, err := p.discoveryFiles(ctx, spec.Issuer())
		for _, name := range []string{keysFile, configurationFile} {
			if err == nil {
				_, err = blob.Write(ctx, have.bucket, path.Join(have.folder, name), want[name], blob.Any)
			}
		}
		return err
	}
	if !have.ours {
		r.add("creating it", publish)
		r.details = append(r.details, "anyone must be able to read "+spec.Issuer()+"/"+keysFile)
		return r, false, nil
	}
	want, err := p.discoveryFiles(ctx, spec.Issuer())
	if err == nil && !maps.EqualFunc(want, have.files, bytes.Equal) {
		r.add("keys and issuer", publish)
	}
	return r, true, err
}

func (p *Provider) discoveryFiles(ctx context.Context, issuer string) (map[string][]byte, error) {
	keys, err := p.tokenKeys(ctx)
	return map[string][]byte{
		keysFile: marshal(keySet{keys, p.UID}),
		configurationFile: marshal(map[string]any{
			"issuer": issuer, "jwks_uri": strings.TrimSuffix(issuer, "/") + "/" + keysFile,
			"authorization_endpoint":   "urn:kubernetes:programmatic_authorization",
			"response_types_supported": []string{"id_token"}, "subject_types_supported": []string{"public"},
			"id_token_signing_alg_values_supported": []string{"RS256"}, "claims_supported": []string{"sub", "iss"},
		}),
	}, err
}

func (p *Provider) removeDiscovery(ctx context.Context, location string, after []*plan.Step) (additions, error) {
	have, err := p.readDiscovery(ctx, location)
	if errors.Is(err, s3.ErrNoBucket) {
		return nil, nil
	}
	if err != nil || !have.ours {
		return nil, err
	}
	return func(pl *plan.Plan) {
		pl.Add(plan.Change{Action: plan.Delete, Kind: kindDiscovery, Name: location}, func(ctx context.Context) error {
			if err := have.bucket.Delete(ctx, path.Join(have.folder, configurationFile)); err != nil {
				return err
			}
			return have.bucket.Delete(ctx, path.Join(have.folder, keysFile)) // last, since it says whose they are
		}, after...)
	}, nil
}
