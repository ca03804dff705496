package node

import (
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/prusik-k8s/prusik/internal/asset"
	"github.com/prusik-k8s/prusik/internal/node/instance"
	"github.com/prusik-k8s/prusik/internal/revision"
	"github.com/prusik-k8s/prusik/internal/store"
)

// fetchAssets gets all at once what the cache lacks. The agent itself is running already.
func fetchAssets(ctx context.Context, i *instance.Instance, node revision.Node) error {
	cache := *i.Cache
	cache.Mirror = node.Cluster.Mirror
	var fetches errgroup.Group
	for _, a := range node.Assets()[1:] {
		fetches.Go(func() error {
			_, err := cache.Ensure(ctx, a)
			if err != nil && a.URL == "" {
				return importAsset(ctx, i, a)
			}
			return err
		})
	}
	return fetches.Wait()
}

// importAsset gets what was built on the operator's machine from the state store.
func importAsset(ctx context.Context, i *instance.Instance, a asset.Asset) error {
	archive, _, err := i.Store.Bucket.Get(ctx, store.AssetKey(a.SHA256))
	if err != nil {
		return fmt.Errorf("fetching %s from the state store: %w", a, err)
	}
	defer archive.Close()
	return i.Cache.Import(ctx, a, archive)
}
