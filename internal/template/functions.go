package template

import (
	"errors"
	"fmt"
	"strings"
	"text/template"

	"github.com/Masterminds/semver/v3"
	"github.com/Masterminds/sprig/v3"
	"sigs.k8s.io/yaml"

	"github.com/prusik-k8s/prusik/internal/release"
)

// functions returns sprig's, with kops's on top.
func (r Renderer) functions(t *template.Template) template.FuncMap {
	all := sprig.TxtFuncMap()
	all["indent"] = indent
	all["include"] = (&includer{t: t}).include
	all["ToYaml"], all["toYaml"] = toYAML, toYAML
	all["ChannelRecommendedKubernetesUpgradeVersion"] = r.recommendedUpgrade
	all["ChannelRecommendedKopsKubernetesVersion"] = r.recommendedVersion
	all["ChannelRecommendedImage"] = r.recommendedImage
	if r.Offline {
		all["getHostByName"] = func(string) (string, error) { return "", errors.New("PRUSIK_OFFLINE=1 forbids looking up names") }
	}
	limitCounts(all)
	return all
}

// indent differs from sprig's as kops's does: the first line and empty lines stay as they are.
func indent(spaces int, text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		if i > 0 && line != "" {
			lines[i] = strings.Repeat(" ", spaces) + line
		}
	}
	return strings.Join(lines, "\n")
}

func toYAML(value any) (string, error) {
	text, err := yaml.Marshal(value)
	return strings.TrimSuffix(string(text), "\n"), err
}

// maxDepth is beyond any real nesting of snippets, and well short of overflowing the stack.
const maxDepth = 100

var errTooDeep = errors.New("snippets include each other without end")

type includer struct {
	t     *template.Template
	depth int
}

func (i *includer) include(name string, values any) (string, error) {
	if i.t.Lookup(name) == nil {
		return "", fmt.Errorf("there is no snippet %q; a snippet has the name of its file, in a folder given with --snippets", name)
	}
	if i.depth == maxDepth {
		return "", errTooDeep
	}
	var out output
	i.depth++
	err := i.t.ExecuteTemplate(&out, name, values)
	i.depth--
	if errors.Is(err, errTooDeep) {
		return "", errTooDeep // without a hundred places
	}
	return out.String(), err
}

// recommendedUpgrade returns what the channel recommends to those who run a version, but nothing older.
func (r Renderer) recommendedUpgrade(version string) (string, error) {
	from, err := parseVersion(version)
	if err != nil {
		return "", err
	}
	c, err := r.Channel()
	if err != nil {
		return "", err
	}
	to, ok := c.Recommended(from)
	if !ok {
		return "", fmt.Errorf("the channel recommends no version for %s", from)
	}
	if to.Compare(from) < 0 {
		to = from
	}
	return to.String(), nil
}

func (r Renderer) recommendedVersion() (string, error) {
	c, err := r.Channel()
	if err != nil {
		return "", err
	}
	v, ok := c.Default()
	if !ok {
		return "", errors.New("the channel recommends no version for a new cluster")
	}
	return v.String(), nil
}

func (r Renderer) recommendedImage(provider, version, arch string) (string, error) {
	v, err := parseVersion(version)
	if err != nil {
		return "", err
	}
	c, err := r.Channel()
	if err != nil {
		return "", err
	}
	image := c.Image(provider, v, arch)
	if image == "" {
		return "", fmt.Errorf("the channel has no %s image for %s on %s", arch, v, provider)
	}
	return image, nil
}

// parseVersion also takes a bare minor, such as 1.34.
func parseVersion(text string) (release.Version, error) {
	v, err := semver.NewVersion(text)
	if err != nil || v.Major() != 1 {
		return release.Version{}, fmt.Errorf("%q is not a Kubernetes version such as 1.34.3", text)
	}
	return release.Version{Minor: int(v.Minor()), Patch: int(v.Patch())}, nil
}
