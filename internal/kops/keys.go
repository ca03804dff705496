package kops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/prusik-k8s/prusik/internal/pki"
)

// oldNames are those that keysets had before. The new name wins where a store has both.
var oldNames = map[string]string{pki.KubernetesCA: "ca", pki.ServiceAccount: "master"}

type keysetFile struct {
	Spec struct {
		PrimaryID string
		Keys      []struct {
			ID                              string
			PublicMaterial, PrivateMaterial []byte
			DistrustTimestamp               time.Time
		}
	}
}

// pieces gathers a keyset from its files: a bundle of private and one of public parts, and before 1.9 a file for each.
type pieces struct {
	primary string
	pairs   map[string]pki.Keypair
	// bundled says that there is a bundle, beside which loose files are only leftovers.
	bundled bool
}

// Keysets returns every keyset that has a pair which can sign.
func (c *Cluster) Keysets(ctx context.Context) (map[string]*pki.Keyset, error) {
	all := map[string]*pieces{}
	for _, bundles := range []bool{true, false} {
		for _, prefix := range []string{"pki/private/", "pki/issued/"} {
			err := c.each(ctx, prefix, func(file string, data []byte) error {
				name, base := path.Split(file)
				if name = strings.TrimSuffix(name, "/"); all[name] == nil {
					all[name] = &pieces{pairs: map[string]pki.Keypair{}}
				}
				if bundles != (base == "keyset.yaml") {
					return nil
				}
				return all[name].add(base, data)
			})
			if err != nil {
				return nil, err
			}
		}
	}
	for name, old := range oldNames {
		if all[name] == nil && all[old] != nil {
			all[name] = all[old]
			delete(all, old)
		}
	}
	sets := map[string]*pki.Keyset{}
	for name, p := range all {
		set, err := p.keyset(name)
		if err != nil && slices.Contains(pki.Used, name) {
			return nil, fmt.Errorf("keyset %s of %s: %w", name, c.Name, err)
		}
		if err == nil {
			sets[name] = set
		}
	}
	return sets, nil
}

func (p *pieces) add(file string, data []byte) error {
	switch id, kind, _ := strings.Cut(file, "."); {
	case kind == "yaml":
		var bundle keysetFile
		if err := yaml.Unmarshal(data, &bundle); err != nil {
			return err
		}
		p.primary, p.bundled = cmp.Or(p.primary, bundle.Spec.PrimaryID), true
		for _, key := range bundle.Spec.Keys {
			p.merge(key.ID, pki.Pair{Certificate: string(key.PublicMaterial), Key: string(key.PrivateMaterial)}, key.DistrustTimestamp)
		}
	case p.bundled && p.pairs[id].ID == "":
	case kind == "crt":
		p.merge(id, pki.Pair{Certificate: string(data)}, time.Time{})
	case kind == "key":
		p.merge(id, pki.Pair{Key: string(data)}, time.Time{})
	}
	return nil
}

func (p *pieces) merge(id string, more pki.Pair, distrusted time.Time) {
	had := p.pairs[id]
	p.pairs[id] = pki.Keypair{
		ID: id, Distrusted: cmp.Or(had.Distrusted, distrusted),
		Pair: pki.Pair{Certificate: cmp.Or(had.Certificate, more.Certificate), Key: cmp.Or(had.Key, more.Key)},
	}
}

func (p *pieces) keyset(name string) (*pki.Keyset, error) {
	// IDs are numbers of some thirty digits.
	ids := slices.SortedFunc(maps.Keys(p.pairs), func(a, b string) int { return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b)) })
	set := &pki.Keyset{}
	for _, id := range ids {
		if p.pairs[id].Pair == (pki.Pair{}) {
			continue
		}
		pair, err := pki.Adopt(name, p.pairs[id].Pair)
		if err != nil {
			return nil, fmt.Errorf("keypair %s: %w", id, err)
		}
		pair.ID, pair.Distrusted = id, p.pairs[id].Distrusted
		numeric := strings.Trim(id, "0123456789") == ""
		if set.Pairs = append(set.Pairs, pair); numeric && pair.Trusted() && pair.Key != "" && (set.Primary == "" || set.Primary != p.primary) {
			set.Primary = id
		}
	}
	if set.Primary == "" {
		return nil, errors.New("no trusted keypair has its private key")
	}
	return set, nil
}
