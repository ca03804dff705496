package cli

import (
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/prusik-k8s/prusik/internal/cluster"
	"github.com/prusik-k8s/prusik/internal/control"
)

func (a *app) logsCommand() *cobra.Command {
	var access cluster.Access
	cmd := &cobra.Command{Use: "logs INSTANCE [COMPONENT]", Short: "Show an instance's console, or a component's log", Args: cobra.RangeArgs(1, 2)}
	cmd.Long = cmd.Short + ".\n\nComponents: " + strings.Join(control.Components, ", ") + "."
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c, err := a.open(cmd.Context(), nil)
		if err != nil {
			return err
		}
		text, err := c.Logs(cmd.Context(), access, args[0], append(args, cluster.Console)[1])
		if err == nil {
			_, err = io.WriteString(a.out, text)
		}
		return err
	}
	accessFlags(cmd, &access)
	return cmd
}
