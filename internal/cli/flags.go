package cli

import (
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/prusik-k8s/prusik/internal/cluster"
)

// adminLifetime is that of --admin without a value.
const adminLifetime = 18 * time.Hour

func yesFlag(cmd *cobra.Command, yes *bool) {
	cmd.Flags().BoolVarP(yes, "yes", "y", false, "do it; without this flag the command only previews")
}

func accessFlags(cmd *cobra.Command, access *cluster.Access) {
	cmd.Flags().StringVar(&access.Server, "api-server", "", "URL of the API, in place of the cluster's endpoint")
	cmd.Flags().BoolVar(&access.UseKubeconfig, "use-kubeconfig", false, "use the kubeconfig's context of the cluster's name, not a credential made from the store")
}

func adminFlag(cmd *cobra.Command, lifetime *time.Duration) {
	cmd.Flags().DurationVar(lifetime, "admin", 0, "export an admin credential with this lifetime")
	cmd.Flags().Lookup("admin").NoOptDefVal = adminLifetime.String()
}

func exportFlags(cmd *cobra.Command, export *cluster.Export) {
	adminFlag(cmd, &export.Admin)
	cmd.Flags().StringVar(&export.User, "user", "", "existing kubeconfig user for the context")
	cmd.Flags().BoolVar(&export.Internal, "internal", false, "use the API's internal name")
	cmd.MarkFlagsMutuallyExclusive("admin", "user")
}

// oldSpellings accepts the names that flags had in earlier releases of kops.
func oldSpellings(_ *pflag.FlagSet, name string) pflag.NormalizedName {
	switch name {
	case "ig", "instance-groups":
		name = "instance-group"
	case "role", "roles", "instance-group-role":
		name = "instance-group-roles"
	case "master-public-name":
		name = "api-public-name"
	case "vpc":
		name = "network-id"
	case "override":
		name = "set"
	}
	if rest, old := strings.CutPrefix(name, "master-"); old {
		name = "control-plane-" + rest
	}
	return pflag.NormalizedName(name)
}
