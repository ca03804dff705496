// Package check foresees what a change would run into. Its rules do no I/O of their own.
package check

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/prusik-k8s/prusik/internal/finding"
	"github.com/prusik-k8s/prusik/internal/manifest"
	"github.com/prusik-k8s/prusik/internal/release"
)

// Manifest returns what the manifest alone says against running a version.
func Manifest(set *manifest.Set, target release.Version) finding.List {
	return slices.Concat(balancer(set.Cluster, target), podNetwork(set.Cluster, target), controlPlaneSize(set), dnsRoom(set))
}

// Mistakes returns a finding for each mistake in an error from package manifest.
func Mistakes(err error) finding.List {
	var found finding.List
	if joined, ok := err.(interface{ Unwrap() []error }); ok { //nolint:errorlint // each part may hold mistakes of its own
		for _, part := range joined.Unwrap() {
			found = append(found, Mistakes(part)...)
		}
		return found
	}
	mistakes, _ := errors.AsType[manifest.Errors](err)
	for _, mistake := range mistakes {
		message := mistake.Message
		mistake.Message = ""
		found = append(found, finding.ManifestInvalid.Of(mistake.Error(), "%s", message))
	}
	if err != nil && found == nil {
		return finding.List{finding.ManifestInvalid.Of("manifest", "%v", err)}
	}
	return found
}

// Fields returns the fields that prusik would refuse, and those that it would ignore.
func Fields(set *manifest.Set) finding.List {
	var found finding.List
	var ignored []string
	for _, notice := range set.Unhonoured() {
		if notice.Refuse {
			found = append(found, finding.FieldUnsupported.Of(notice.Object+": "+notice.Path, "%s", notice.Reason))
		} else {
			ignored = append(ignored, notice.String())
		}
	}
	if ignored != nil {
		found = append(found, finding.FieldIgnored.Of(set.Cluster.Name(), "these fields are kept, and change nothing").Seen(ignored...))
	}
	return found
}

// Versions judges the step from one version to another.
func Versions(from, to release.Version) finding.List {
	const subject = "spec.kubernetesVersion"
	var found finding.List
	if err := to.Supported(); err != nil {
		found = append(found, finding.VersionUnsupported.Of(subject, "%v", err))
	}
	switch {
	case to.Compare(from) < 0:
		found = append(found, finding.Downgrade.Of(subject, "%s would be a downgrade from %s", to, from))
	case to.Minor > from.Minor+1:
		found = append(found, finding.VersionSkew.Of(subject, "%s to %s is %d minors, and a control plane moves one at a time", from, to, to.Minor-from.Minor).
			As(finding.Info).Fixed("prusik chains the rolls in one command. With kops, upgrade to each minor in turn."))
	}
	return found
}

func balancer(c *manifest.Cluster, target release.Version) finding.List {
	lb := c.Spec.API.LoadBalancer
	if lb == nil || lb.SSLCertificate == "" || c.Spec.CloudProvider != manifest.CloudAWS {
		return nil
	}
	f := finding.TLSEndsEarly.Of(manifest.Place(c, "spec.api.loadBalancer.sslCertificate"),
		"the load balancer ends TLS on port 443, so client certificates do not pass it and the API server answers them with 401 Unauthorized")
	if !target.Has(release.KopsBasicAuth) {
		f = f.Seen("A kubeconfig from kops got through with its basic-auth password, which kops turns off from Kubernetes 1.18.")
	}
	return finding.List{f.As(finding.Warning).Fixed("prusik makes a Network load balancer with a second listener, on port 8443, that passes TLS through. " +
		"Its rolls and `export kubeconfig --admin` use that one, and a roll that loses the operator's credential is undone. Port 443 stays for tokens.")}
}

// retiredNetworks gives the first Kubernetes minor that kops refuses each pod network for.
var retiredNetworks = map[string]int{"classic": 0, "romana": 19, "lyftvpc": 23, "weave": 23, "external": 26}

func podNetwork(c *manifest.Cluster, target release.Version) finding.List {
	network := c.Spec.Networking
	minor, retired := retiredNetworks[network]
	place := manifest.Place(c, "spec.networking."+network)
	switch {
	case network == "canal": // Calico still ships it, so it is no error
		return finding.List{finding.NetworkRetired.Of(place, "canal is retired: kops refuses it from Kubernetes 1.28, though prusik can run it from 1.29")}
	case !retired:
		return nil
	case target.Minor < minor:
		return finding.List{finding.NetworkRetired.Of(place, "%s is retired: no upgrade can take it to Kubernetes 1.%d", network, minor)}
	}
	return finding.List{finding.NetworkRetired.Of(place, "%s is retired, and does not run on Kubernetes %s", network, target).As(finding.Error)}
}

var (
	armType  = regexp.MustCompile(`^(a1|[a-z]+\d+g[a-z]*)(-flex)?\.`)
	armImage = regexp.MustCompile(`\b(arm64|aarch64)\b`)
	x86Image = regexp.MustCompile(`\b(amd64|x86_64)\b`)
	// nitroType matches the general families whose disks are NVMe, which Debian 8's images cannot boot from.
	nitroType = regexp.MustCompile(`^(t[3-9]|[cmr][5-9])`)
)

// ImageNames judges images by their names, where there is no cloud to ask.
func ImageNames(set *manifest.Set) finding.List {
	var found finding.List
	for _, g := range set.Groups {
		image, types := g.Spec.Image, strings.Split(strings.ReplaceAll(g.Spec.MachineType, " ", ""), ",")
		if policy := g.Spec.MixedInstancesPolicy; policy != nil && len(policy.Instances) > 0 {
			types = policy.Instances
		}
		for _, machineType := range types {
			if why := mismatch(image, machineType); why != "" && set.Cluster.Spec.CloudProvider == manifest.CloudAWS {
				found = append(found, finding.ImageMismatch.Of(manifest.Place(g, "spec.image"), "image %s %s", image, why))
				break
			}
		}
	}
	return found
}

func mismatch(image, machineType string) string {
	switch arm := armType.MatchString(machineType); {
	case arm && x86Image.MatchString(image):
		return fmt.Sprintf("is built for amd64, and machine type %s is arm64", machineType)
	case !arm && armImage.MatchString(image):
		return fmt.Sprintf("is built for arm64, and machine type %s is amd64", machineType)
	case strings.Contains(image, "jessie") && nitroType.MatchString(machineType):
		return fmt.Sprintf("is Debian 8, which cannot use the NVMe disks of machine type %s", machineType)
	}
	return ""
}
