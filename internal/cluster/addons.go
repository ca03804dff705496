package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/prusik-k8s/prusik/internal/addon"
	"github.com/prusik-k8s/prusik/internal/addon/channel"
	"github.com/prusik-k8s/prusik/internal/addon/upstream"
	"github.com/prusik-k8s/prusik/internal/manifest"
	"github.com/prusik-k8s/prusik/internal/plan"
	"github.com/prusik-k8s/prusik/internal/provider/aws"
	"github.com/prusik-k8s/prusik/internal/release"
)

func (c *Cluster) forAddons(set *manifest.Set, version release.Version) upstream.Cluster {
	return upstream.Cluster{Set: set, Version: version, ScalingGroup: func(group string) string { return aws.GroupName(c.Name, group, manifest.RoleNode) }}
}

// upstreamAddons renders the add-ons that come from their makers' releases and from spec.addons, as YAML documents.
func (c *Cluster) upstreamAddons(ctx context.Context, set *manifest.Set, version release.Version) (string, error) {
	objects, err := upstream.Render(ctx, c.cache, c.forAddons(set, version))
	if err != nil {
		return "", err
	}
	for n, own := range set.Cluster.Spec.Addons {
		more, err := channel.Reader{Cache: c.cache, Version: version}.Read(ctx, own.Manifest)
		if err != nil {
			return "", fmt.Errorf("spec.addons[%d]: %w", n, err)
		}
		objects = append(objects, more...)
	}
	return objects.Encode()
}

// planAddons names the add-ons and the objects that differ from those staged before. For a new cluster that is all but the built-in ones.
func (u *Update) planAddons(ctx context.Context, c *Cluster, before string) error {
	if before == u.staged.Revision.Addons {
		return nil
	}
	old, oldErr := c.addonObjects(ctx, before)
	next, nextErr := addon.Decode(u.staged.Addons.Objects)
	if err := errors.Join(oldErr, nextErr); err != nil {
		return err
	}
	action, changes := plan.Stage, addon.Diff(old, next)
	if before == "" {
		action = plan.Create
		delete(changes, addon.BuiltIn)
	} else if len(changes) == 0 {
		u.add(action, "add-ons", "in another order")
	}
	for _, name := range slices.Sorted(maps.Keys(changes)) {
		u.add(action, "add-on", name, changes[name]...)
	}
	return nil
}

// addonObjects reads stored add-ons. An empty ID stands for none.
func (c *Cluster) addonObjects(ctx context.Context, id string) (addon.Objects, error) {
	if id == "" {
		return nil, nil
	}
	stored, err := c.Files.Addons(id).Read(ctx)
	if err != nil {
		return nil, err
	}
	return addon.Decode(stored.Objects)
}

// addonProblem judges only the pods that the roll brings, since the others may have been broken before it.
func (w *world) addonProblem() string {
	roll := w.cluster.State.Rolling()
	if roll == nil || roll.Goal.From.Addons == roll.Goal.To.Addons {
		return ""
	}
	sides := [2]string{roll.Goal.From.Addons, roll.Goal.To.Addons}
	if _, known := w.newPods[sides]; !known {
		old, oldErr := w.cluster.addonObjects(w.ctx, sides[0])
		next, nextErr := w.cluster.addonObjects(w.ctx, sides[1])
		if err := errors.Join(oldErr, nextErr); err != nil {
			return err.Error()
		}
		w.newPods = map[[2]string][]string{sides: addon.NewPods(old, next)}
	}
	return w.view.AddonProblem(w.newPods[sides])
}
