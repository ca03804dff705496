// Package channel reads kops's channels: lists of the Kubernetes releases and machine images that are recommended.
package channel

import (
	"errors"
	"fmt"

	"github.com/Masterminds/semver/v3"
	"sigs.k8s.io/yaml"

	"github.com/prusik-k8s/prusik/internal/input"
	"github.com/prusik-k8s/prusik/internal/release"
)

// Channel holds what prusik uses of a channel. In each list, the first entry that matches counts.
type Channel struct {
	Images []struct {
		Name, ProviderID, ArchitectureID string
		KubernetesVersion                versionRange
	}
	KubernetesVersions []struct {
		Range              versionRange
		RecommendedVersion string
	}
	KopsVersions []struct {
		Range             versionRange
		KubernetesVersion string
	}
}

// Parse reads a channel's YAML.
func Parse(data []byte) (*Channel, error) {
	if err := input.CheckYAML(data); err != nil {
		return nil, err
	}
	var file struct{ Spec Channel }
	if err := yaml.Unmarshal(data, &file); err != nil {
		return nil, err
	}
	if len(file.Spec.Images)+len(file.Spec.KubernetesVersions)+len(file.Spec.KopsVersions) == 0 {
		return nil, errors.New("it has no spec.kubernetesVersions, spec.kopsVersions or spec.images")
	}
	return &file.Spec, nil
}

// A versionRange, such as ">=1.27.0 <1.32.0", holds every version if it is left out.
type versionRange struct{ test *semver.Constraints }

func (r *versionRange) UnmarshalText(text []byte) (err error) {
	if len(text) == 0 {
		return nil
	}
	if r.test, err = semver.NewConstraint(string(text)); err != nil {
		return fmt.Errorf("%q is not a range such as \">=1.33.0 <1.35.0\"", text)
	}
	return nil
}

func (r versionRange) holds(v release.Version) bool {
	return r.test == nil || r.test.Check(semver.New(1, uint64(v.Minor), uint64(v.Patch), "", ""))
}

// Recommended returns the release that those who run v should be on. A pre-release counts as none.
func (c *Channel) Recommended(v release.Version) (release.Version, bool) {
	for _, entry := range c.KubernetesVersions {
		if entry.Range.holds(v) {
			recommended, err := release.Parse(entry.RecommendedVersion)
			return recommended, err == nil
		}
	}
	return release.Version{}, false
}

// Upgrade returns the recommended patch of the next minor that prusik runs, or else that of from's own minor, or else from.
func (c *Channel) Upgrade(from release.Version) release.Version {
	for _, start := range []release.Version{{Minor: max(from.Minor+1, release.Oldest)}, from} {
		if v, ok := c.Recommended(start); ok && v.Minor == start.Minor && v.Compare(from) > 0 && v.Supported() == nil {
			return v
		}
	}
	return from
}

// Default returns the release for a new cluster. Channels give it by release of kops, which is numbered as the newest
// Kubernetes that it runs, so prusik asks by the newest that it runs itself.
func (c *Channel) Default() (release.Version, bool) {
	for _, entry := range c.KopsVersions {
		if entry.Range.holds(release.Version{Minor: release.Newest}) {
			v, err := release.Parse(entry.KubernetesVersion)
			return v, err == nil
		}
	}
	return release.Version{}, false
}
