package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/prusik-k8s/prusik/internal/cluster"
	"github.com/prusik-k8s/prusik/internal/manifest"
	"github.com/prusik-k8s/prusik/internal/store"
)

func (a *app) rehearseCommand() *cobra.Command {
	var version string
	cmd := fromFiles("rehearse", "Run an upgrade on a throwaway local twin. The real cluster is not touched", func(ctx context.Context, files []string) error {
		objects, decodeErr := a.decodeFiles(files)
		sets, err := manifest.Merge(nil, objects, manifest.Create, time.Now())
		if err := errors.Join(decodeErr, err); err != nil {
			return err
		}
		if len(sets) != 1 {
			return fmt.Errorf("the files hold %d clusters: rehearse one at a time", len(sets))
		}
		set := sets[objects.ClusterNames()[0]]
		return a.rehearse(ctx, set, set, version)
	})
	stored := a.onAnyCluster("cluster", "Rehearse the way from what runs to the stored manifest", func(ctx context.Context, c *cluster.Cluster) error {
		running, err := c.Running(ctx)
		if err != nil {
			return err
		}
		return a.rehearse(ctx, running, c.Set, version)
	})
	cmd.PersistentFlags().StringVar(&version, "kubernetes-version", "", "version to upgrade to (default: the manifest's if anything is edited, else the next minor)")
	a.waiveFlag(cmd)
	a.waiveFlag(stored)
	a.streamFlag(cmd)
	a.streamFlag(stored)
	cmd.AddCommand(stored)
	return cmd
}

func (a *app) rehearse(ctx context.Context, running, wanted *manifest.Set, version string) error {
	began := time.Now()
	r, err := cluster.PlanRehearsal(running, wanted, version)
	if err != nil {
		return err
	}
	what := fmt.Sprintf("%s from %s to %s", wanted.Cluster.Name(), r.From.Cluster.Spec.KubernetesVersion, r.To.Cluster.Spec.KubernetesVersion)
	a.prose("Rehearsing %s, on a local twin of %d nodes.\n\nNot mirrored:", what, len(r.To.Groups))
	for _, line := range r.Omitted {
		a.out.Hang("  ", line)
	}
	a.say("")
	open := func(s *store.Store, name string) (*cluster.Cluster, error) { return a.openIn(ctx, s, name) }
	err = r.Run(ctx, open, func(twin *cluster.Cluster) error {
		a.sayf("The twin is ready after %s.\n", time.Since(began).Round(100*time.Millisecond))
		return twin.Locked(ctx, "rehearse", func() error {
			if _, err := twin.Update(ctx, cluster.Access{}, func(*cluster.Update) {}); err != nil {
				return err
			}
			if err := a.roll(ctx, twin, cluster.RollOptions{}); err != nil {
				if exit, stopped := errors.AsType[exitError](err); stopped { // its ways on are for a cluster that stays
					return errors.New(exit.why)
				}
				return err
			}
			return twin.AwaitValid(ctx, time.Minute)
		})
	})
	if err != nil {
		return fmt.Errorf("the rehearsal of %s has failed: %w", what, err)
	}
	a.prose("\nThe rehearsal of %s has passed after %s, and the twin is gone.", what, time.Since(began).Round(time.Second))
	return nil
}
