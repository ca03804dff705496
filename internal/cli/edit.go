package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"

	"github.com/spf13/cobra"

	"github.com/prusik-k8s/prusik/internal/cluster"
	"github.com/prusik-k8s/prusik/internal/manifest"
)

var groupAliases = []string{"instancegroups", "ig"}

func editFlags(cmd *cobra.Command, set, unset *[]string) {
	cmd.Flags().StringArrayVar(set, "set", nil, "set a field, as in spec.kubernetesVersion=1.34.3")
	cmd.Flags().StringSliceVar(unset, "unset", nil, "remove a field")
}

func (a *app) editCommand() *cobra.Command {
	var set, unset []string
	editCluster := a.onCluster("cluster", "Edit a cluster's manifest", func(ctx context.Context, c *cluster.Cluster) error {
		return edit(ctx, a, c, c.Set.Cluster, set, unset)
	})
	editGroup := &cobra.Command{Use: "instancegroup NAME", Aliases: groupAliases, Short: "Edit an instance group", Args: cobra.ExactArgs(1)}
	editGroup.RunE = func(cmd *cobra.Command, args []string) error {
		c, err := a.open(cmd.Context(), nil)
		if err != nil {
			return err
		}
		g, err := c.Group(args[0])
		if err != nil {
			return err
		}
		return edit(cmd.Context(), a, c, g, set, unset)
	}
	editFlags(editCluster, &set, &unset)
	editFlags(editGroup, &set, &unset)
	return verb("edit", "Change an object in the state store", editCluster, editGroup)
}

type editable[T any] interface {
	manifest.Object
	Edit(set, unset []string) (T, error)
}

func edit[T editable[T]](ctx context.Context, a *app, c *cluster.Cluster, object T, set, unset []string) error {
	save := func(edited *manifest.Objects, err error) error {
		if err != nil {
			return err
		}
		if all := edited.All(); len(all) != 1 || all[0].Kind() != object.Kind() || all[0].Name() != object.Name() {
			return fmt.Errorf("the file must hold %s %s and nothing else", object.Kind(), object.Name())
		}
		if bytes.Equal(manifest.YAML(edited.All()...), manifest.YAML(object)) {
			fmt.Fprintln(a.errOut, "Edit cancelled, no changes made.")
			return nil
		}
		return c.Replace(ctx, edited, manifest.Replace)
	}
	if set == nil && unset == nil {
		return a.inEditor(object, save)
	}
	changed, err := object.Edit(set, unset)
	if err != nil {
		return err
	}
	edited := &manifest.Objects{}
	edited.Add(changed)
	return save(edited, nil)
}

// inEditor lets the user edit an object. If the result cannot be saved, the file is kept.
func (a *app) inEditor(object manifest.Object, save func(*manifest.Objects, error) error) error {
	file, err := os.CreateTemp("", "prusik-edit-*.yaml")
	if err != nil {
		return err
	}
	_, err = file.Write(manifest.YAML(object))
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	// The variable may hold arguments, as it may for git and kubectl.
	editor := exec.Command("/bin/sh", "-c", cmp.Or(os.Getenv("KUBE_EDITOR"), os.Getenv("EDITOR"), "vi")+` "$1"`, "sh", file.Name())
	editor.Stdin, editor.Stdout, editor.Stderr = a.in.Reader, a.out.Raw, a.errOut.Raw
	if err = editor.Run(); err != nil {
		err = fmt.Errorf("running the editor: %w; name one that is installed in EDITOR, or use --set", err)
	} else {
		err = save(a.decodeFiles([]string{file.Name()}))
	}
	if err != nil {
		return fmt.Errorf("%w\nYour edit is kept in %s", err, file.Name())
	}
	return os.Remove(file.Name())
}
