// Package asset provides binaries by version and SHA-256: from the cache, a mirror or upstream.
package asset

import (
	"fmt"
	"regexp"
	"strings"
)

// The names of the assets that have upstream releases.
const (
	KubeAPIServer         = "kube-apiserver"
	KubeControllerManager = "kube-controller-manager"
	KubeScheduler         = "kube-scheduler"
	Kubelet               = "kubelet"
	KubeProxy             = "kube-proxy"
	Kubectl               = "kubectl"
	Containerd            = "containerd"
	Runc                  = "runc"
	CNIPlugins            = "cni-plugins"
	CoreDNS               = "coredns"
	ECRCredentialProvider = "ecr-credential-provider"
)

// Asset names one build of a program, or of a few that ship together. It is part of a
// revision's identity, so it says nothing about this machine or its mirror.
type Asset struct {
	Name string `json:"name"`
	// Version has no leading "v". Programs from AddProgram have neither it nor Arch.
	Version string `json:"version,omitempty"`
	// Arch is spelled as GOARCH is.
	Arch string `json:"arch,omitempty"`
	// SHA256 is the hash of the file at URL or, without a URL, of what was added to the cache.
	SHA256 string `json:"sha256"`
	// URL is the upstream release. It is empty for what was built here or taken from a package.
	URL string `json:"url,omitempty"`
}

// String returns the name and version, as in "kubelet 1.34.3".
func (a Asset) String() string {
	return strings.TrimSpace(a.Name + " " + a.Version)
}

var (
	wordPattern = regexp.MustCompile(`^[0-9A-Za-z][0-9A-Za-z.+_-]*$`)
	hashPattern = regexp.MustCompile(`^[0-9a-f]{64}$`)
)

// checkWords guards the paths and URLs that are made from a manifest's strings.
func checkWords(words ...string) error {
	for _, w := range words {
		if !wordPattern.MatchString(w) {
			return fmt.Errorf("%q is not a valid asset name, version or architecture", w)
		}
	}
	return nil
}
