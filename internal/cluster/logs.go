package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/prusik-k8s/prusik/internal/blob"
	"github.com/prusik-k8s/prusik/internal/control"
	"github.com/prusik-k8s/prusik/internal/fleet"
)

// Console is the log that the cloud keeps, also of an instance that never booted.
const Console = "console"

// logSize is how much of the end of a log is read from a running node.
const logSize = 4 << 20

// Logs returns one of an instance's logs. Unless it is the console, it comes through the API
// or, failing that, from the copy that an ailing instance saves in the store.
func (c *Cluster) Logs(ctx context.Context, access Access, instance, component string) (string, error) {
	if component != Console && !slices.Contains(control.Components, component) {
		return "", fmt.Errorf("there is no log %q: choose %s, %s", component, Console, strings.Join(control.Components, ", "))
	}
	if strings.Contains(instance, "/") || blob.CheckKey(instance) != nil {
		return "", fmt.Errorf("%q is not an instance: `prusik get instances` lists them", instance)
	}
	e, err := c.examiner(ctx, access)
	if err != nil {
		return "", err
	}
	if component == Console {
		text, err := e.cloud.Console(ctx, instance)
		if err != nil {
			return "", fmt.Errorf("instance %s has no console (`prusik get instances` lists them): %w", instance, err)
		}
		return text, nil
	}
	text, liveErr := e.liveLog(ctx, instance, component, logSize)
	if liveErr == nil {
		return text, nil
	}
	saved, err := c.savedLogs(ctx, instance)
	text, has := saved.Tails[component]
	switch {
	case errors.Is(err, blob.ErrNotFound):
		return "", fmt.Errorf("instance %s has saved no logs, and the API does not give that of %s (`prusik logs %[1]s` shows its console): %[3]w", instance, component, liveErr)
	case err != nil:
		return "", err
	case !has:
		return "", fmt.Errorf("instance %s has saved only the logs of %s, and the API does not give that of %s: %w",
			instance, strings.Join(slices.Sorted(maps.Keys(saved.Tails)), ", "), component, liveErr)
	}
	c.Warn(fmt.Sprintf("The node cannot be reached. This is the end of the log as it was saved at %s.", saved.Saved.UTC().Format(time.RFC3339)))
	return text, nil
}

func (e *examiner) liveLog(ctx context.Context, instance, component string, size int) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	text, err := e.client.NodeLog(ctx, instance, component, size)
	if err != nil {
		return "", err
	}
	return string(text), nil
}

// savedLogs tries both roles, since the cloud may have forgotten the instance.
func (c *Cluster) savedLogs(ctx context.Context, instance string) (control.Logs, error) {
	logs, err := c.Files.Logs(fleet.Instance{ID: instance, ControlPlane: true}).Read(ctx)
	if errors.Is(err, blob.ErrNotFound) {
		return c.Files.Logs(fleet.Instance{ID: instance}).Read(ctx)
	}
	return logs, err
}
