package cli

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/prusik-k8s/prusik/internal/cluster"
	"github.com/prusik-k8s/prusik/internal/control"
)

func (a *app) dumpCommand() *cobra.Command {
	var dir string
	var most uint16
	var access cluster.Access
	cmd := a.onCluster("dump", "Write a support bundle, without secrets", func(ctx context.Context, c *cluster.Cluster) error {
		b, err := c.Dump(ctx, access, int(most))
		if err != nil {
			return err
		}
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return err
		}
		now := time.Now()
		name := c.Name + "-" + now.UTC().Format(control.BackupTimeLayout)
		file, err := os.OpenFile(filepath.Join(dir, name+".tar.gz"), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return err
		}
		if err := errors.Join(b.Write(file, name, now), file.Close()); err != nil {
			return errors.Join(err, os.Remove(file.Name()))
		}
		a.say(file.Name())
		return nil
	})
	cmd.Flags().StringVar(&dir, "dir", ".", "folder to write the bundle to")
	cmd.Flags().Uint16Var(&most, "max-nodes", 50, "most instances to take logs from; the control plane and those that ail come first")
	accessFlags(cmd, &access)
	idleFlags(cmd, noEffect, "logs come without SSH", "private-key= ssh-user=")
	idleFlags(cmd, noEffect, "the bundle always has nodes, pods and events", "k8s-resources")
	return cmd
}
