package revision

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"sigs.k8s.io/yaml"
)

const (
	encryptionFile = ConfigDir + "/encryption.yaml"
	plainText      = "identity"
)

// ciphers returns, by resource, the keys with which a node's API server reads. It writes with the first.
func (n Node) ciphers() map[string][]string {
	var config struct {
		Resources []struct {
			Resources []string
			Providers []map[string]struct {
				Name string
				Keys []json.RawMessage
			}
		}
	}
	for _, f := range n.Custom.Files {
		if f.Path == encryptionFile {
			_ = yaml.Unmarshal(f.Content, &config) // what does not parse fails the self-test
		}
	}
	ciphers := map[string][]string{}
	for _, entry := range config.Resources {
		var keys []string
		for _, provider := range entry.Providers {
			for kind, settings := range provider {
				if len(settings.Keys) == 0 {
					keys = append(keys, kind+settings.Name)
				}
				for _, key := range settings.Keys {
					keys = append(keys, kind+string(key))
				}
			}
		}
		for _, resource := range entry.Resources {
			ciphers[resource] = slices.Concat(ciphers[resource], keys)
		}
	}
	return ciphers
}

// checkEncryption sees that old and new API servers can each read what the other writes.
// They serve side by side, and after a rollback the old ones have all that the new ones wrote.
func checkEncryption(from, next Node) error {
	was, now := from.ciphers(), next.ciphers()
	keys := func(ciphers map[string][]string, resource string) []string {
		if len(ciphers[resource]) == 0 {
			return []string{plainText}
		}
		return ciphers[resource]
	}
	for _, resource := range slices.Concat(slices.Sorted(maps.Keys(was)), slices.Sorted(maps.Keys(now))) {
		switch old, wanted := keys(was, resource), keys(now, resource); {
		case !slices.Contains(old, wanted[0]):
			return fmt.Errorf("the new API servers would write %s with a key that the old ones lack", resource)
		case !slices.Contains(wanted, old[0]):
			return fmt.Errorf("the old API servers write %s with a key, or in plain text, that the new ones could not read", resource)
		}
	}
	return nil
}
