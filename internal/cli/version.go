package cli

import (
	"github.com/spf13/cobra"
)

// version is set by the linker.
var version = "0.0.0-dev"

func (a *app) versionCommand() *cobra.Command {
	var short bool
	cmd := &cobra.Command{Use: "version", Short: "Print the version", Args: cobra.NoArgs, Run: func(*cobra.Command, []string) {
		if short {
			a.say(version)
		} else {
			a.say("Client version: " + version)
		}
	}}
	cmd.Flags().BoolVar(&short, "short", false, "print the number alone")
	return cmd
}
