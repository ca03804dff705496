package asset

import (
	"fmt"
	"path"
	"strings"
)

// DefaultVersion returns the upstream release of a program that is not part of Kubernetes
// and suits Kubernetes 1.kubernetesMinor, and "" for any other name.
func DefaultVersion(name string, kubernetesMinor int) string {
	switch name {
	case Containerd:
		switch {
		case kubernetesMinor < 26: // These kubelets may speak CRI v1alpha2, which containerd 2 lacks.
			return "1.6.33"
		case kubernetesMinor < 30: // containerd 2 is supported from Kubernetes 1.30.
			return "1.7.28"
		default:
			return "2.2.4"
		}
	case Runc:
		return "1.3.5"
	case CNIPlugins:
		return "1.6.2"
	case CoreDNS:
		return "1.12.1"
	case ECRCredentialProvider:
		return "1.31.7"
	}
	return ""
}

func isKubernetes(name string) bool {
	switch name {
	case KubeAPIServer, KubeControllerManager, KubeScheduler, Kubelet, KubeProxy, Kubectl:
		return true
	}
	return false
}

// upstream returns where a release and its checksum file are published.
func upstream(name, version, arch string) (file, sums string, err error) {
	github := func(repo string) string {
		return "https://github.com/" + repo + "/releases/download/v" + version + "/"
	}
	switch {
	case isKubernetes(name):
		file = fmt.Sprintf("https://dl.k8s.io/release/v%s/bin/linux/%s/%s", version, arch, name)
		return file, file + ".sha256", nil
	case name == Containerd: // The static build runs whatever the image's glibc.
		file = github("containerd/containerd") + fmt.Sprintf("containerd-static-%s-linux-%s.tar.gz", version, arch)
		return file, file + ".sha256sum", nil
	case name == Runc:
		release := github("opencontainers/runc")
		return release + "runc." + arch, release + "runc.sha256sum", nil
	case name == CNIPlugins:
		file = github("containernetworking/plugins") + fmt.Sprintf("cni-plugins-linux-%s-v%s.tgz", arch, version)
		return file, file + ".sha256", nil
	case name == CoreDNS:
		file = github("coredns/coredns") + fmt.Sprintf("coredns_%s_linux_%s.tgz", version, arch)
		return file, file + ".sha256", nil
	case name == ECRCredentialProvider:
		file = fmt.Sprintf("https://artifacts.k8s.io/binaries/cloud-provider-aws/v%s/linux/%s/%s-linux-%[2]s", version, arch, name)
		return file, file + ".sha256", nil
	}
	return "", "", fmt.Errorf("no upstream release is known for %q", name)
}

// findHash picks a file's hash from a checksum file: a bare hash, or sha256sum's output,
// which runc wraps in a PGP signature.
func findHash(sums, file string) (hash string, ok bool) {
	if bare := strings.TrimSpace(sums); hashPattern.MatchString(bare) {
		return bare, true
	}
	for line := range strings.Lines(sums) {
		f := strings.Fields(line)
		if len(f) == 2 && hashPattern.MatchString(f[0]) && path.Base(strings.TrimPrefix(f[1], "*")) == file {
			return f[0], true
		}
	}
	return "", false
}
