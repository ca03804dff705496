package store

import (
	"fmt"
	"strings"
)

// DamageError reports a file that is there and cannot be understood. It is never taken for an absent one.
type DamageError struct {
	Key   string
	Cause error
}

func (e DamageError) Error() string {
	return fmt.Sprintf("%s in the state store is damaged (%v), and was left as it is. %s", e.Key, e.Cause, remedy(e.Key))
}

// remedy says what to do. Only a file that holds nothing of its own may be removed.
func remedy(key string) string {
	const restore = "Put it back from a copy of the store, or from an earlier version in S3"
	switch below := func(prefix string) bool { return strings.HasPrefix(key, prefix) }; {
	case key == leaseKey:
		return "Make sure that no prusik is changing the cluster, and remove the file"
	case key == ordersKey:
		return "Remove it, and `prusik update cluster --yes` writes it again"
	case below(controlPlaneReports), below(workerReports):
		return "The instance's agent replaces it with its next report; if that does not come, remove it"
	case below(rolloutPrefix):
		return restore + "; or remove it, and lose that roll's history"
	case below(backupPrefix):
		return restore + "; or remove it, and use another backup"
	case below(manifestPrefix):
		return restore + "; or move it away, and `prusik create -f` all of the cluster's manifests again"
	}
	return restore + ". Do not remove it"
}
