package cluster

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"sigs.k8s.io/yaml"

	"github.com/prusik-k8s/prusik/internal/blob"
	"github.com/prusik-k8s/prusik/internal/input"
	"github.com/prusik-k8s/prusik/internal/manifest"
	"github.com/prusik-k8s/prusik/internal/revision"
)

// Secrets returns the cluster's, by name.
func (c *Cluster) Secrets(ctx context.Context) (map[string][]byte, error) {
	if c.kops != nil {
		return c.kops.Secrets(ctx)
	}
	secrets, err := c.Files.Secrets().Read(ctx)
	if errors.Is(err, blob.ErrNotFound) {
		return nil, nil
	}
	return secrets, err
}

// PutSecret stores a secret. Unless forced, it replaces none.
func (c *Cluster) PutSecret(ctx context.Context, name string, content []byte, force bool) error {
	var object map[string]any
	if input.CheckYAML(content) != nil || yaml.Unmarshal(content, &object) != nil || object == nil { // the parser's message would quote the secret
		return fmt.Errorf("the file for secret %s holds no JSON or YAML object", name)
	}
	if slip, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(content, new(any))); ok && name == revision.DockerConfig {
		return fmt.Errorf("secret %s must be JSON for the kubelet to read it: correct line %d", name, 1+bytes.Count(content[:slip.Offset-1], []byte("\n")))
	}
	return c.changeSecrets(ctx, func(secrets map[string][]byte) error {
		if _, exists := secrets[name]; exists && !force {
			return fmt.Errorf("secret %s exists: add --force to replace it", name)
		}
		secrets[name] = content
		return nil
	})
}

// DeleteSecrets removes all of the secrets or none.
func (c *Cluster) DeleteSecrets(ctx context.Context, names []string) error {
	return c.changeSecrets(ctx, func(secrets map[string][]byte) error {
		for _, name := range names {
			if _, exists := secrets[name]; !exists {
				return fmt.Errorf("cluster %s has no secret %q: `prusik get secrets --name %[1]s` lists them", c.Name, name)
			}
			if name == revision.EncryptionConfig && c.Set.Cluster.Spec.EncryptionConfig {
				return errors.New("spec.encryptionConfig is set, and without this secret the cluster's Secrets could not be read")
			}
			delete(secrets, name)
		}
		return nil
	})
}

func (c *Cluster) changeSecrets(ctx context.Context, change func(map[string][]byte) error) error {
	secrets, version, err := c.Files.Secrets().Get(ctx)
	if errors.Is(err, blob.ErrNotFound) || err == nil && secrets == nil {
		secrets, err = map[string][]byte{}, nil
	}
	if err == nil {
		err = change(secrets)
	}
	if err == nil {
		_, err = c.Files.Secrets().Put(ctx, secrets, version)
	}
	return err
}

// PutSSHKey replaces the cluster's public key.
func (c *Cluster) PutSSHKey(ctx context.Context, publicKey string) error {
	objects, err := manifest.Credential(c.Name, publicKey)
	if err != nil {
		return err
	}
	c.Set = &manifest.Set{Cluster: c.Set.Cluster, Groups: c.Set.Groups}
	return c.Replace(ctx, objects, manifest.Create)
}

// DeleteSSHKey removes it.
func (c *Cluster) DeleteSSHKey(ctx context.Context) error {
	if len(c.Set.Credentials) == 0 {
		return fmt.Errorf("cluster %s has no SSH public key", c.Name)
	}
	return c.put(ctx, &manifest.Set{Cluster: c.Set.Cluster, Groups: c.Set.Groups})
}
