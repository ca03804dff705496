package cli

import "github.com/spf13/cobra"

func (a *app) toolboxCommand() *cobra.Command {
	return verb("toolbox", "Templates, the manifests' schema, and the support bundle", a.dumpCommand())
}
