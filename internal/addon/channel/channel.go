// Package channel reads the user's own add-ons, which spec.addons locates.
package channel

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/yaml"

	"github.com/prusik-k8s/prusik/internal/addon"
	"github.com/prusik-k8s/prusik/internal/asset"
	"github.com/prusik-k8s/prusik/internal/blob/s3"
	"github.com/prusik-k8s/prusik/internal/finding"
	"github.com/prusik-k8s/prusik/internal/input"
	"github.com/prusik-k8s/prusik/internal/release"
)

// index is a file of kind Addons.
type index struct {
	APIVersion string         `json:"apiVersion"`
	Kind       string         `json:"kind"`
	Metadata   map[string]any `json:"metadata"`
	Spec       struct {
		Addons []entry `json:"addons"`
	} `json:"spec"`
}

// entry offers one release of an add-on.
type entry struct {
	Name               string `json:"name"`
	Manifest           string `json:"manifest"`
	Version            string `json:"version"`
	KubernetesVersion  string `json:"kubernetesVersion"`
	NeedsRollingUpdate string `json:"needsRollingUpdate"`
	NeedsPKI           bool   `json:"needsPKI"`

	// By these kops tells what has changed and what to remove. A revision's content says both.
	ID           any `json:"id"`
	ManifestHash any `json:"manifestHash"`
	Namespace    any `json:"namespace"`
	Selector     any `json:"selector"`
	Prune        any `json:"prune"`
}

// Reader reads add-ons for one version of Kubernetes.
type Reader struct {
	Cache   *asset.Cache
	Version release.Version
}

// Read returns the objects of the channel at a location, or those of the file there if it is no channel.
func (r Reader) Read(ctx context.Context, location string) (addon.Objects, error) {
	base, err := url.Parse(location)
	if path.IsAbs(location) {
		base, err = &url.URL{Scheme: "file", Path: location}, nil
	}
	if err != nil {
		return nil, err
	}
	text, err := r.fetch(ctx, base)
	if err != nil {
		return nil, err
	}
	var head struct{ Kind string }
	if _ = yaml.Unmarshal(text, &head); head.Kind != "Addons" { // decoding the objects reports bad YAML
		name := path.Base(base.Path)
		return objectsOf(base, text, entry{Name: strings.TrimSuffix(name, path.Ext(name))})
	}
	entries, err := choose(text, r.Version)
	if err != nil {
		return nil, finding.ManifestInvalid.Errorf("%s: %w", base.Redacted(), err)
	}
	var all addon.Objects
	for _, e := range entries {
		objects, err := r.readEntry(ctx, base, e)
		if err != nil {
			return nil, fmt.Errorf("add-on %s: %w", e.Name, err)
		}
		all = append(all, objects...)
	}
	return all, nil
}

func (r Reader) readEntry(ctx context.Context, base *url.URL, e entry) (addon.Objects, error) {
	location, err := base.Parse(e.Manifest)
	if err != nil {
		return nil, err
	}
	// Whoever serves a channel must not get to read with the operator's rights.
	if web := strings.HasPrefix(location.Scheme, "http"); !web && location.Scheme != base.Scheme && base.Scheme != "file" {
		return nil, finding.ManifestInvalid.Errorf("a channel at %s cannot name %s", base.Redacted(), location.Redacted())
	}
	text, err := r.fetch(ctx, location)
	if err != nil {
		return nil, err
	}
	return objectsOf(location, text, e)
}

func objectsOf(location *url.URL, text []byte, e entry) (addon.Objects, error) {
	objects, err := addon.Decode(string(text))
	switch {
	case err != nil:
	case len(objects) == 0:
		err = errors.New("it holds no objects")
	case len(validation.IsValidLabelValue(e.Name)) > 0:
		err = fmt.Errorf("%q cannot name an add-on: use up to 63 letters, digits, dots, dashes and underscores", e.Name)
	default:
		err = objects.Claim(e.Name, e.NeedsRollingUpdate != "")
	}
	if err != nil {
		return nil, finding.ManifestInvalid.Errorf("%s: %w", location.Redacted(), err)
	}
	return objects, nil
}

func (r Reader) fetch(ctx context.Context, location *url.URL) (text []byte, err error) {
	switch location.Scheme {
	case "file":
		if text, err = input.File(location.Path, input.MaxAddon); err != nil {
			return nil, err
		}
	case "s3":
		text, err = readS3(ctx, location)
	default:
		text, err = r.Cache.Download(ctx, location.String())
	}
	if err = cmp.Or(err, finding.ManifestInvalid.Wrap(input.CheckYAML(text))); err != nil {
		return nil, fmt.Errorf("reading %s: %w", location.Redacted(), err)
	}
	return text, nil
}

func readS3(ctx context.Context, location *url.URL) ([]byte, error) {
	bucket, err := s3.Open(ctx, location.Host, "")
	if err != nil {
		return nil, err
	}
	body, _, err := bucket.Get(ctx, strings.TrimPrefix(location.Path, "/"))
	if err != nil {
		return nil, err
	}
	defer body.Close()
	return input.Text(body, input.MaxAddon)
}

// choose returns for each add-on the entry that suits Kubernetes and has the highest version, or else comes last.
func choose(text []byte, kubernetes release.Version) ([]entry, error) {
	var channel index
	if err := yaml.UnmarshalStrict(text, &channel); err != nil {
		return nil, err
	}
	var chosen []entry
	for n, e := range channel.Spec.Addons {
		name, _ := channel.Metadata["name"].(string)
		e.Name = cmp.Or(e.Name, name)
		suits, err := e.suits(kubernetes)
		if err != nil {
			return nil, fmt.Errorf("spec.addons[%d]: %w", n, err)
		}
		switch rival := slices.IndexFunc(chosen, func(c entry) bool { return c.Name == e.Name }); {
		case !suits:
		case rival < 0:
			chosen = append(chosen, e)
		case !e.olderThan(chosen[rival]):
			chosen[rival] = e
		}
	}
	return chosen, nil
}

func (e entry) suits(kubernetes release.Version) (bool, error) {
	switch {
	case e.Name == "" || e.Manifest == "":
		return false, errors.New("name and manifest are required")
	case e.NeedsPKI:
		return false, errors.New("needsPKI is not supported")
	case e.NeedsRollingUpdate != "" && e.NeedsRollingUpdate != "all" && e.NeedsRollingUpdate != "worker":
		return false, fmt.Errorf("needsRollingUpdate takes all or worker, not %q", e.NeedsRollingUpdate)
	case e.KubernetesVersion == "":
		return true, nil
	}
	versions, err := semver.NewConstraint(e.KubernetesVersion)
	if err != nil {
		return false, fmt.Errorf("kubernetesVersion: %w", err)
	}
	return versions.Check(semver.MustParse(kubernetes.String())), nil
}

func (e entry) olderThan(other entry) bool {
	own, ownErr := semver.NewVersion(e.Version)
	others, otherErr := semver.NewVersion(other.Version)
	return ownErr == nil && otherErr == nil && own.LessThan(others)
}
