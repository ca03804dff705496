package cluster

import (
	"context"
	"errors"

	"github.com/prusik-k8s/prusik/internal/blob"
	"github.com/prusik-k8s/prusik/internal/bundle"
	"github.com/prusik-k8s/prusik/internal/provider"
)

// knownSecrets returns the keys, the user's secrets, and the manifest's values that may be secret.
func (c *Cluster) knownSecrets(ctx context.Context) ([]string, error) {
	ring, ringErr := c.Files.Keys().Read(ctx)
	stored, err := c.Secrets(ctx)
	if err != nil || ringErr != nil && !errors.Is(ringErr, blob.ErrNotFound) {
		return nil, errors.Join(err, ringErr)
	}
	_, secrets := c.Set.Redact()
	for _, secret := range stored {
		secrets = append(secrets, string(secret))
	}
	return append(secrets, ring.Secrets()...), nil
}

// console returns an instance's console for quoting in a journal, a finding or an error. The user's scripts print there.
func (c *Cluster) console(ctx context.Context, cloud provider.Provider, instance string) (string, error) {
	text, err := cloud.Console(ctx, instance)
	if err != nil {
		return "", err
	}
	secrets, err := c.knownSecrets(ctx)
	if err != nil {
		return "", err
	}
	return bundle.Redactor(secrets)(text), nil
}
