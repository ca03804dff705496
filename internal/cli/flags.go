package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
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

func noNegativeTimes(flags *pflag.FlagSet) (err error) {
	flags.Visit(func(flag *pflag.Flag) {
		if d, _ := flags.GetDuration(flag.Name); d < 0 {
			err = errors.Join(err, fmt.Errorf("--%s cannot be %s", flag.Name, d))
		}
	})
	return err
}

// oldSpellings accepts the names that flags had in earlier releases of kops.
func oldSpellings(_ *pflag.FlagSet, name string) pflag.NormalizedName {
	return pflag.NormalizedName(cmp.Or(newSpelling(name), name))
}

// newSpelling returns today's name for an old one, or "".
func newSpelling(name string) string {
	switch name {
	case "ig", "instance-groups":
		return "instance-group"
	case "role", "roles", "instance-group-role":
		return "instance-group-roles"
	case "master-public-name":
		return "api-public-name"
	case "vpc":
		return "network-id"
	case "override":
		return "set"
	}
	if rest, old := strings.CutPrefix(name, "master-"); old {
		return "control-plane-" + rest
	}
	return ""
}

// renamed accepts the old names of a command's flags, with a note. current returns "" for a name that is not old.
func (a *app) renamed(current func(name string) string) func(*pflag.FlagSet, string) pflag.NormalizedName {
	noted := map[string]bool{}
	return func(flags *pflag.FlagSet, name string) pflag.NormalizedName {
		now := current(name)
		if now == "" || flags.Lookup(now) == nil {
			return pflag.NormalizedName(name)
		}
		if !noted[name] {
			a.notef("--%s is now --%s", name, now)
		}
		noted[name] = true
		return pflag.NormalizedName(now)
	}
}

// fromHome expands a leading ~/, which a shell leaves alone in --flag=~/path.
func fromHome(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, rest)
		}
	}
	return path
}

func allFromHome(paths []string) []string {
	expanded := make([]string, len(paths))
	for i, path := range paths {
		expanded[i] = fromHome(path)
	}
	return expanded
}
