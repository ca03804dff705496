package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"github.com/prusik-k8s/prusik/internal/asset"
)

// Both are pinned: the tests depend on moto's faults, and a newer linter finds new things.
const (
	motoSpec = "moto==5.1.22"
	lintSpec = "golangci-lint==2.12.2"
)

func (s *setup) installTools(ctx context.Context, dir string, lint bool) error {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	if err := s.linkKubectl(ctx, filepath.Join(dir, "kubectl")); err != nil {
		return fmt.Errorf("linking kubectl: %w", err)
	}
	if err := s.installTool(ctx, filepath.Join(dir, "moto"), motoSpec); err != nil || !lint {
		return err
	}
	return s.installTool(ctx, filepath.Join(dir, "lint"), lintSpec)
}

func (s *setup) linkKubectl(ctx context.Context, link string) error {
	a, err := s.cache.Resolve(ctx, asset.Kubectl, kubectlVersion, arch)
	if err != nil {
		return err
	}
	return renameio.Symlink(filepath.Join(s.cache.Path(a), asset.Kubectl), link)
}

// installTool makes env a conda environment with spec. An environment cannot be built aside
// and renamed, so a stamp, written last, tells a whole one from an interrupted one.
func (s *setup) installTool(ctx context.Context, env, spec string) error {
	stamp := filepath.Join(env, ".installed")
	if installed, _ := os.ReadFile(stamp); string(installed) == spec {
		return nil
	}
	if !onPath("micromamba") {
		log.Printf("micromamba is not on PATH, so %s is not installed in %s", spec, env)
		return nil
	}
	if err := s.createEnv(ctx, env, spec); err != nil {
		return err
	}
	return os.WriteFile(stamp, []byte(spec), 0o644)
}
