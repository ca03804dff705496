package rig

import (
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"github.com/prusik-k8s/prusik/internal/asset"
)

// copyCache gives the test a cache of its own, so that a stand-in never reaches a user's cluster.
func (r *Rig) copyCache() error {
	source, err := asset.DefaultDir()
	if err != nil {
		return err
	}
	cache := asset.Cache{Dir: r.path("cache")}
	for _, part := range []string{"assets", "index"} {
		if err := linkTree(filepath.Join(source, part), filepath.Join(cache.Dir, part)); err != nil {
			return err
		}
	}
	r.t.Setenv("PRUSIK_CACHE", cache.Dir)
	// The kubelet only looks for the program, until a pod names an image in ECR.
	const provider = "ecr-credential-provider"
	_, err = cache.Add(provider, "0.0.0", runtime.GOARCH, func(dir string) error {
		return os.WriteFile(filepath.Join(dir, provider), []byte("#!/bin/sh\nexit 1\n"), 0o755)
	})
	return err
}

func linkTree(from, to string) error {
	return fs.WalkDir(os.DirFS(from), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir():
			return os.MkdirAll(filepath.Join(to, name), 0o755)
		}
		return os.Link(filepath.Join(from, name), filepath.Join(to, name))
	})
}
