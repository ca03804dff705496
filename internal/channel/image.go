package channel

import (
	"regexp"
	"slices"
	"strings"

	"github.com/prusik-k8s/prusik/internal/manifest"
	"github.com/prusik-k8s/prusik/internal/release"
)

// Image returns the image for a provider, a release and an architecture such as amd64, or "".
func (c *Channel) Image(provider string, v release.Version, arch string) string {
	for _, image := range c.Images {
		if image.ProviderID == provider && (image.ArchitectureID == "" || image.ArchitectureID == arch) && image.KubernetesVersion.holds(v) {
			return image.Name
		}
	}
	return ""
}

var (
	// stockImage matches what kops's channels have recommended. Any other image was chosen by the user.
	stockImage = regexp.MustCompile(`^(kope\.io/k8s-|099720109477/ubuntu/images/hvm-ssd(-gp3)?/ubuntu-(focal-20|jammy-22|noble-24)\.04-)`)
	// graviton matches AWS's Arm machine types, which have a g right after the generation.
	graviton = regexp.MustCompile(`^(a1|[a-z]+\d+g[a-z]*)\.`)
)

// ImageFor returns the image that a group should have at a release: the channel's if the group has none or a stock
// one, and otherwise the group's own.
func (c *Channel) ImageFor(cluster *manifest.Cluster, group *manifest.InstanceGroup, v release.Version) string {
	own := group.Spec.Image
	if cluster.Spec.CloudProvider != manifest.CloudAWS || own != "" && !stockImage.MatchString(own) {
		return own
	}
	arch := "amd64"
	if strings.Contains(own, "-arm64-") || own == "" && graviton.MatchString(group.Spec.MachineType) {
		arch = "arm64"
	}
	image := c.Image(manifest.CloudAWS, v, arch)
	if image == "" || stockImage.MatchString(image) && slices.ContainsFunc(cluster.Spec.Subnets, inOtherPartition) {
		return own
	}
	return image
}

// inOtherPartition reports whether a subnet is in China or GovCloud, where the owners of stock images have no account.
func inOtherPartition(subnet manifest.Subnet) bool {
	return strings.HasPrefix(subnet.Zone, "cn-") || strings.HasPrefix(subnet.Zone, "us-gov-")
}
