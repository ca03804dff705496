package cli

import (
	"cmp"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"
)

// version is set by the linker.
var version string

// ownVersion falls back on the module's, which is what `go install` records.
func ownVersion() string {
	if version != "" {
		return version
	}
	if build, ok := debug.ReadBuildInfo(); ok && strings.HasPrefix(build.Main.Version, "v") {
		return build.Main.Version[1:]
	}
	return "0.0.0-dev"
}

func (a *app) versionCommand() *cobra.Command {
	var short, server bool
	cmd := &cobra.Command{Use: "version", Short: "Print the version", Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error {
		line := func(label, number string) {
			if !short {
				number = label + ": " + number
			}
			a.say(number)
		}
		if line("Client version", ownVersion()); !server {
			return nil
		}
		c, err := a.open(cmd.Context(), nil)
		if err == nil {
			line("Last applied server version", cmp.Or(c.State.AppliedBy, "none"))
		}
		return err
	}}
	cmd.Flags().BoolVar(&short, "short", false, "print the number alone")
	cmd.Flags().BoolVar(&server, "server", false, "also print the version that last updated the cluster")
	return cmd
}
