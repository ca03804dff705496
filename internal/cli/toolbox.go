package cli

import (
	"github.com/spf13/cobra"

	"github.com/prusik-k8s/prusik/internal/manifest"
)

func (a *app) toolboxCommand() *cobra.Command {
	schema := &cobra.Command{Use: "schema", Short: "Print the JSON Schema of manifests, for editors", Args: cobra.NoArgs}
	schema.RunE = func(*cobra.Command, []string) error { return printData(a, asJSON, manifest.JSONSchema()) }
	return verb("toolbox", "Templates, the schema, the support bundle and local images", a.dumpCommand(), a.loadImageCommand(), a.templateCommand(), schema)
}
