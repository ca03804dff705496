package cluster

import (
	"context"
	"fmt"

	"github.com/prusik-k8s/prusik/internal/provider/local"
)

// LoadImages offers the images in an archive to a local cluster's nodes, and returns their names.
func (c *Cluster) LoadImages(ctx context.Context, file string) ([]string, error) {
	if !c.local() {
		return nil, fmt.Errorf("cluster %s is not local: push the image to a registry that its nodes can reach", c.Name)
	}
	cloud, err := c.cloud(ctx)
	if err != nil {
		return nil, err
	}
	return cloud.(*local.Provider).LoadImages(file)
}
