package cluster

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime"
	"time"

	"github.com/prusik-k8s/prusik/internal/asset"
	"github.com/prusik-k8s/prusik/internal/finding/check"
	"github.com/prusik-k8s/prusik/internal/release"
)

// openBinary returns a version's program for this machine, fetching it if the cache lacks it.
func openBinary(ctx context.Context, cache *asset.Cache, program string, v release.Version) (check.Binary, error) {
	if runtime.GOOS != "linux" {
		return nil, errors.New(program + " runs on Linux only")
	}
	a, err := cache.Resolve(ctx, program, v.String(), runtime.GOARCH)
	if err != nil {
		return nil, err
	}
	path := filepath.Join(cache.Path(a), program)
	// A binary that does not run here must not be taken for one that refuses every flag.
	if _, err := exec.LookPath(path); err != nil {
		return nil, fmt.Errorf("%s cannot run here: %w", a, err)
	}
	return func(args ...string) (string, bool) {
		ctx, cancel := context.WithTimeout(ctx, time.Minute)
		defer cancel()
		cmd := exec.CommandContext(ctx, path, args...)
		cmd.Env = []string{} // it gets none of the operator's credentials
		output, err := cmd.CombinedOutput()
		if len(output) == 0 && err != nil {
			return err.Error(), false
		}
		return string(output), err == nil
	}, nil
}
