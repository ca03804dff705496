package main

import (
	"context"
	"log"
	"path/filepath"
	"slices"
	"strings"

	"github.com/prusik-k8s/prusik/internal/asset"
)

const (
	kubectlVersion = "1.34.3"
	corednsVersion = "1.8.4"
)

var kubernetesPrograms = []string{
	asset.KubeAPIServer, asset.KubeControllerManager, asset.KubeScheduler, asset.Kubelet, asset.KubeProxy,
}

// A condaPackage holds programs that are each an asset of the package's version.
type condaPackage struct {
	name, version string
	programs      []string
}

// kubernetes-server brings kubelet and kube-proxy with it, in kubernetes-node.
var condaPackages = []condaPackage{
	{"coredns", corednsVersion, []string{asset.CoreDNS}},
	{"kubernetes-client", kubectlVersion, []string{asset.Kubectl}},
	{"kubernetes-server", "1.34.3", kubernetesPrograms},
	{"kubernetes-server", "1.33.4", kubernetesPrograms},
	{"kubernetes-server", "1.32.3", kubernetesPrograms},
	{"kubernetes-server", "1.18.8", kubernetesPrograms},
	{"kubernetes-server", "1.17.5", kubernetesPrograms},
}

func (s *setup) fromConda(ctx context.Context) error {
	for _, p := range condaPackages {
		missing := slices.DeleteFunc(slices.Clone(p.programs), func(name string) bool {
			_, ok := s.cache.Lookup(name, p.version, arch)
			return ok
		})
		if len(missing) == 0 || !onPath("micromamba") {
			continue
		}
		env := filepath.Join(s.scratch, p.name+"-"+p.version)
		if err := s.createEnv(ctx, env, p.name+"=="+p.version); err != nil {
			return err
		}
		for _, name := range missing {
			if err := s.adopt(name, p.version, filepath.Join(env, "bin", name)); err != nil {
				return err
			}
		}
	}
	return nil
}

// createEnv keeps micromamba's own cache in the scratch folder, or it would hold a second copy
// of some gigabytes.
func (s *setup) createEnv(ctx context.Context, dir, spec string) error {
	log.Printf("installing conda-forge's %s", strings.Replace(spec, "==", " ", 1))
	return s.command(ctx, "micromamba", "create", "--yes", "--quiet", "--root-prefix", filepath.Join(s.scratch, "mamba"),
		"--prefix", dir, "--override-channels", "--channel", "conda-forge", spec)
}
